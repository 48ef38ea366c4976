"""Telling what a file or a folder holds, and reading it."""

from pathlib import Path
from typing import IO

from evaluations.exports.jsonl import SESSIONS_FILE
from evaluations.imports import exported, folders, foreign_results, limits, sheets
from evaluations.imports.batch import Batch
from evaluations.imports.errors import ImportRefusedError
from evaluations.imports.sources import Source, list_folder, list_zip, refuse_pointer
from evaluations.store import event_files
from evaluations.text import megabytes, storable

_TABLES = (".csv", ".tsv", ".xlsx")
_NOTHING = f"it holds no result folder (with traj.jsonl or result.txt), {SESSIONS_FILE} or table"


def read_path(path: Path, batch: Batch) -> None:
    if path.is_dir():
        _read_source(list_folder(path), batch)
    elif path.suffix.lower() == ".jsonl" and path.name not in folders.LOGS and path.is_file():
        source = list_folder(path.parent, only=(path.name, *event_files.STORES))
        exported.read_exports(source, [path.name], batch)
    else:
        with _opened(path) as file:
            read_file(file, path.name, batch)


def read_file(file: IO[bytes], name: str, batch: Batch) -> None:
    """A zip or a table."""
    file.seek(0)
    refuse_pointer(start := file.read(100), "it")
    if name.lower().endswith(".jsonl"):
        raise ImportRefusedError("it is only a part; give the folder that holds it, or its zip")
    if start[:4] in (b"PK\3\4", b"PK\5\6") and not _is_workbook(source := list_zip(file, name)):
        _read_source(source, batch)
    else:
        file.seek(0)
        _read_table(file.read(limits.MAX_TABLE_BYTES + 1), storable(name), batch)


def _opened(path: Path) -> IO[bytes]:
    if path.exists() and not path.is_file():
        raise ImportRefusedError("it is neither a file nor a folder")
    try:
        return path.open("rb")
    except OSError as error:
        raise ImportRefusedError(str(error.strerror)) from None


def _is_workbook(source: Source) -> bool:
    if "mimetype" in source and "content.xml" in source:
        raise ImportRefusedError("it is an OpenDocument file; save it as .xlsx or CSV")
    return "[Content_Types].xml" in source


def _read_source(source: Source, batch: Batch) -> None:
    for path, cause in source.unlisted.items():
        batch.report.warn(path, f"{cause.capitalize()}.")
    exports = [path for path in source if path.rpartition("/")[2] == SESSIONS_FILE]
    runs = folders.find_folders(source)
    if exports:
        exported.read_exports(source, exports, batch)
    if runs:
        foreign_results.read_folders(source, runs, batch)
    if exports or runs:
        return
    tables = [path for path in source if path.lower().endswith(_TABLES)]
    if len(tables) != 1:
        many = f"it holds {len(tables):,} tables; import one at a time"
        raise ImportRefusedError(many if tables else _NOTHING)
    _read_table(source.read(tables[0], limits.MAX_TABLE_BYTES), tables[0], batch)


def _read_table(content: bytes, name: str, batch: Batch) -> None:
    if len(content) > limits.MAX_TABLE_BYTES:
        raise ImportRefusedError(f"a table may have up to {megabytes(limits.MAX_TABLE_BYTES)}")
    read = sheets.read_workbook if content.startswith(b"PK\3\4") else sheets.read_text
    foreign_results.read_sheets(read(content), name, batch)
