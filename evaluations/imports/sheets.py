"""A CSV file or a workbook as rows of cells."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import time, timedelta
from itertools import islice
from typing import TYPE_CHECKING, Any

from evaluations.imports import limits
from evaluations.imports.cells import Cell
from evaluations.imports.columns import header_strength
from evaluations.imports.errors import ImportRefusedError
from evaluations.imports.sources import unpacked_bytes
from evaluations.text import encoding_of, megabytes, storable

if TYPE_CHECKING:
    from _csv import Reader

_DELIMITERS = ",;\t|"
# Not Central European cp1250: with it, short Western tables are misread.
_EXCEL_ENCODINGS = {"cp1252": "Windows-1252", "gb18030": "GB18030"}
_WORD_PAST_ASCII = re.compile(r"[A-Za-z]{0,20}[^\0-\x7f][^\0-@[-`{-\x7f]{0,20}")
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_ROWS_IN_A_SHEET = 2**20
_WITHOUT_SECONDS = re.compile(r"h\]?:mm(;|$)", re.IGNORECASE)

Rows = list[tuple[int, list[Cell]]]
"""Those that are not empty, each with the number that a spreadsheet shows beside it."""


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: Rows
    delimiter: str = ""
    doubt: str = ""
    """Why its letters may have been misread."""


def read_text(content: bytes) -> list[Sheet]:
    if content.startswith(_OLD_EXCEL):
        raise ImportRefusedError("it is an .xls file, or has a password; save it as .xlsx or CSV")
    encoding = encoding_of(content, list(_EXCEL_ENCODINGS))
    text = content.decode(encoding, "replace")
    delimiter = max(_DELIMITERS, key=lambda each: _fit(text, each))
    if "\0" in text and _fit(text, delimiter) < 2:
        raise ImportRefusedError("it is not a table, a zip or an export")
    reader = _split(text, delimiter, strict=True)
    try:
        return [Sheet("", _filled(reader), delimiter, _doubt(text, encoding))]
    except csv.Error as error:
        raise ImportRefusedError(
            f"line {reader.line_num}: {error}; look for a quotation mark that is not closed"
        ) from None


def _doubt(text: str, encoding: str) -> str:
    if encoding not in _EXCEL_ENCODINGS or text.isascii():
        return ""
    examples = list(dict.fromkeys(each[0] for each in islice(_WORD_PAST_ASCII.finditer(text), 99)))
    return (
        "It is not Unicode, and its bytes fit several encodings, such as Windows-1250 and 1252. "
        f"It was read as {_EXCEL_ENCODINGS[encoding]}, which gives “{'”, “'.join(examples[:3])}”. "
        "If that is wrong, save it as UTF-8 and import it again."
    )


def read_workbook(content: bytes) -> list[Sheet]:
    if unpacked_bytes(zipfile.ZipFile(io.BytesIO(content))) > limits.MAX_UNPACKED_WORKBOOK_BYTES:
        limit = megabytes(limits.MAX_UNPACKED_WORKBOOK_BYTES)
        raise ImportRefusedError(f"the workbook unpacks to more than {limit}")
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(_sheets(content))
    except ImportRefusedError:
        raise
    except Exception as error:  # noqa: BLE001 (openpyxl lets its parsers' errors through)
        raise ImportRefusedError(f"the workbook is damaged: {error!s:.200}") from None


def _sheets(content: bytes) -> Iterator[Sheet]:
    import openpyxl  # Slow to load, and every process loads this module.
    from openpyxl.cell.read_only import EMPTY_CELL, ReadOnlyCell

    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            # Not the size that the sheet states, which some programs get wrong.
            rows = sheet.iter_rows(max_row=_ROWS_IN_A_SHEET, max_col=limits.MAX_COLUMNS + 1)
            shown = (
                [None if cell is EMPTY_CELL else _shown(cell) for cell in row]
                if ReadOnlyCell in map(type, row)
                else []
                for row in rows
            )
            yield Sheet(sheet.title, _filled(shown))


def _shown(cell: Any) -> object:
    """Excel stores a typed 1:05 as 65 minutes, but shows it, and saves it to CSV, as typed."""
    value = cell.value
    if isinstance(value, time | timedelta) and _WITHOUT_SECONDS.search(cell.number_format):
        return str(_cell(value)).rpartition(":")[0]
    # It stores 50% as 0.5. A sign in quotes or after a backslash is only a decoration.
    if type(value) in (int, float) and "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
        return f"{value * 100:.12g}%"
    return value


def _split(text: str, delimiter: str, *, strict: bool = False) -> "Reader":
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _fit(text: str, delimiter: str) -> int:
    rows = (row for row in _split(text[:200_000], delimiter) if any(row))
    try:
        return max(map(header_strength, islice(rows, limits.ROWS_BEFORE_HEADER + 1)), default=0)
    except csv.Error:
        return 0


def _filled(rows: Iterable[Sequence[object]]) -> Rows:
    filled: Rows = []
    for number, row in enumerate(rows, 1):
        if row.count(None) + row.count("") == len(row):
            continue
        cells = [_cell(each) for each in row]
        while cells and cells[-1] == "":
            cells.pop()
        if len(cells) > limits.MAX_COLUMNS:
            raise ImportRefusedError(f"row {number} has more than {limits.MAX_COLUMNS} columns")
        if len(filled) > limits.MAX_SESSIONS + limits.ROWS_BEFORE_HEADER:
            raise ImportRefusedError(f"it has more than {limits.MAX_SESSIONS:,} rows")
        if cells:
            filled.append((number, cells))
    return filled


def _cell(value: object) -> Cell:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case int():
            return str(value)
        case float():
            return value
        case time():
            return value.isoformat()
        case timedelta():
            minutes, seconds = divmod(value.total_seconds(), 60)
            return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
        case _:
            return storable(str(value)).strip().strip("\ufeff\u200b\x1a")
