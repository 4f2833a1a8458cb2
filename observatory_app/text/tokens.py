def estimate_tokens(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode())
    return (size + 3) // 4
