"""How much an import may hold. `docs/reference/import-formats.md` states these."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from evaluations.packs.limits import MIB

_T = TypeVar("_T")

MAX_FILES = 500_000
MAX_SESSIONS = 100_000
MAX_EXPANSION = 100
"""How many times its own size a zip may unpack to, once past `FREE_EXPANSION_BYTES`."""
FREE_EXPANSION_BYTES = 256 * MIB
MAX_UPLOAD_BYTES = 4096 * MIB

MAX_TABLE_BYTES = 32 * MIB
MAX_UNPACKED_WORKBOOK_BYTES = 128 * MIB
MAX_COLUMNS = 200
ROWS_BEFORE_HEADER = 50

MAX_LOG_BYTES = 64 * MIB
MAX_LOG_ROWS = 10_000
MAX_PHASES = 100
MAX_CODE_CHARACTERS = 500_000
MAX_IMAGE_BYTES = 32 * MIB
MAX_IMAGE_SIDE = 8192

MAX_LINE_BYTES = 256 * MIB
MAX_KEPT_FILE_BYTES = 256 * MIB


def in_parts(values: Sequence[_T], size: int = 500) -> Iterator[list[_T]]:
    """A query takes only so many values."""
    return (list(values[at : at + size]) for at in range(0, len(values), size))
