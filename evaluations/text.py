"""Reading users' text, keeping it safe to store and to open, and writing sizes and counts."""

import codecs
import csv
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_NOT_PLAIN = re.compile("[\0-\x08\x0e-\x1f\ufeff]")
_UNICODE = (
    "utf-8",
    "utf-8-sig",
    *(f"utf-{n}{end}" for n in (16, 32) for end in ("", "-le", "-be")),
)


def decode(content: bytes, encodings: Sequence[str] = ("utf-8",), errors: str = "strict") -> str:
    """Read a user's file as any form of Unicode or one of `encodings`; in doubt, as the first."""
    return content.decode(encoding_of(content, encodings), errors)


def encoding_of(content: bytes, encodings: Sequence[str]) -> str:
    if _is_plain_utf8(content):
        return "utf-8"
    import chardet  # Slow to load, and every command loads this module.

    found = chardet.detect(
        content,
        include_encodings=[*_UNICODE, *encodings],
        no_match_encoding=encodings[0],
        max_bytes=sys.maxsize,
    )
    return codecs.lookup(found["encoding"] or encodings[0]).name


def _is_plain_utf8(content: bytes) -> bool:
    """With no byte order mark, and no control character that would hint at UTF-16 or UTF-32."""
    try:
        return not _NOT_PLAIN.search(content.decode())
    except UnicodeDecodeError:
        return False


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
