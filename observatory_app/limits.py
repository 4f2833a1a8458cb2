"""Every fixed limit on input. docs/operations.md lists them."""

BODY_BYTES = 32 * 1024 * 1024
BATCH_TURNS = 5_000
NESTING_DEPTH = 200  # set by pydantic's JSON parser
NUMBER_DIGITS = 4_300  # likewise

NAME_CHARS = 200
MESSAGE_CHARS = 100_000
PROMPT_CHARS = 4_000_000

LIST_NAMES = 200
TURN_ENTRIES = 1_000
TURN_CALLS = 500
