class ModelError(Exception):
    """Its message is stored and shown, so it is always our own words: an endpoint's may quote a prompt or the key."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code, self.message = code, message
