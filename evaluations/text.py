"""Text that is safe to store and to open in a spreadsheet, and sizes and counts in words."""

import csv
import re
from collections.abc import Iterable
from typing import TextIO

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str, replacement: str = "\ufffd") -> str:
    """Replace NUL and lone surrogates, which PostgreSQL and UTF-8 cannot hold."""
    return _UNSTORABLE.sub(replacement, text)


def megabytes(size: int) -> str:
    return f"{-(-size // 2**20):,} MiB"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def write_csv(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """Write rows so that no spreadsheet runs a cell as a formula."""
    # Quoted, or a program that splits on semicolons would find formulas inside a cell.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_inert(cell) for cell in row] for row in rows)


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
