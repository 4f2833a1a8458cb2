"""Every fixed limit on input. docs/operations.md lists them."""

BODY_BYTES = 32 * 1024 * 1024
BATCH_TURNS = 5_000
# Pydantic's JSON parser sets these two limits. They are here so that error messages can name them.
NESTING_DEPTH = 200
NUMBER_DIGITS = 4_300

NAME_CHARS = 200
MESSAGE_CHARS = 100_000
PROMPT_CHARS = 4_000_000
SEARCH_CHARS = 1_000

LIST_NAMES = 200
TURN_ENTRIES = 1_000
TURN_CALLS = 500
