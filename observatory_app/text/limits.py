"""Every fixed limit on input. docs/operations.md lists them."""

BODY_BYTES = 32 * 1024 * 1024
BATCH_TURNS = 5_000
JSON_CONTAINERS = 500_000
JSON_VALUES = 2_000_000
# Pydantic's JSON parser sets these two limits. They are here so that error messages can name them.
NESTING_DEPTH = 200
NUMBER_DIGITS = 4_300

NAME_CHARS = 200
MESSAGE_CHARS = 100_000
PROMPT_CHARS = 4_000_000
COMMENT_CHARS = 10_000
SEARCH_CHARS = 1_000
SEARCHED_ARGUMENT_CHARS = 100_000

LIST_NAMES = 200
TURN_ENTRIES = 1_000
TURN_SCORES = 100
TURN_CALLS = 2_000
CALL_MESSAGES = 10_000
METADATA_KEYS = 50

# This is what the references to one turn's `shared` may stand for. A few bytes could otherwise fill the memory.
SHARED_ITEMS = 4_000_000
SHARED_BYTES = 4 * 2**30

# This is half of the server's threads.
EXPORTS_AT_ONCE = 8
# These are the requests that wait for the model to read a turn.
WAITS_AT_ONCE = 6

# These are the spans of one turn that are no steps, but show how the steps hang together.
TRACE_LINKS = 5_000
OTLP_ITEMS = 20_000
OTLP_FIELDS = 2_000_000

REPLAY_TURNS = 1_000
REPLAY_TEXTS = 20
REPLAY_TEXT_CHARS = 20_000
REPLAY_PROMPT_CHARS = 1_000_000
