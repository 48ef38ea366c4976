"""How much a pack may hold. `docs/reference/task-format.md` states these."""

MIB = 1024**2

MAX_FILES = 50_000
MAX_PACK_BYTES = 4096 * MIB
MAX_FILE_BYTES = 1024 * MIB
MAX_PATH_LENGTH = 250
MAX_EXPANSION = 100
"""How many times its own size a zip may unpack to, once past `FREE_EXPANSION_BYTES`."""
FREE_EXPANSION_BYTES = 64 * MIB

MAX_TASKS = 20_000
MAX_JSON_BYTES = 16 * MIB
MAX_BAD_LINES = 100
MAX_JSON_DEPTH = 64
MAX_SLEEP_SECONDS = 600
