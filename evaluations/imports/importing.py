"""An import from start to end: read it, say what changes, and store it all or nothing of it."""

import shlex
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import IO

from django.conf import settings
from django.contrib.auth.models import User

from evaluations.exports.jsonl import SESSIONS_FILE
from evaluations.imports import (
    by_name,
    exported,
    folders,
    foreign_results,
    limits,
    matching,
    removal,
    replacing,
    sheets,
)
from evaluations.imports.batch import Batch, Options
from evaluations.imports.errors import BadResultError, ImportRefusedError, quoted
from evaluations.imports.report import Progress, Report
from evaluations.imports.sources import Source, list_folder, list_zip, refuse_pointer
from evaluations.models import Import, Study
from evaluations.store import event_files
from evaluations.store.stale_summaries import refresh_derived
from evaluations.text import megabytes, storable

_TABLES = (".csv", ".tsv", ".xlsx")
_FLAGGING_SECONDS = 5
"""The rest is left to the sweep, or to whoever asks for findings first."""
_NOTHING = f"it holds no result folder (with traj.jsonl or result.txt), {SESSIONS_FILE} or table"


@dataclass(frozen=True)
class Origin:
    name: str
    """The import's, unless it is given another."""
    source: str
    read: Callable[[Batch], None]


def at_path(path: Path) -> Origin:
    whole = path.resolve()
    whole = whole.parent if whole.name == SESSIONS_FILE else whole
    # By what the user called it, though that be a link.
    called = whole if path.name in ("", "..", SESSIONS_FILE) else path
    name = by_name.name_after(called.name if whole.is_dir() else called.stem)
    return Origin(name, storable(str(whole)), partial(_read_path, path))


def in_file(file: IO[bytes], filename: str) -> Origin:
    name = by_name.name_after(PurePath(filename).stem)
    return Origin(name, storable(filename), partial(_read_file, file, filename))


def run_import(
    origin: Origin,
    options: Options,
    progress: Progress | None = None,
    *,
    dry_run: bool = False,
    before_storing: Callable[[Report], None] = lambda report: None,
    guard: Callable[[], None] = lambda: None,
    user: User | None = None,
) -> Report:
    """Raises `ImportRefusedError`, whose message is to follow the path.

    Nothing changes if no result is good, or if `before_storing` or `guard` raises. `guard` is
    called in the transaction that stores the results.
    """
    unused: set[str] = set()
    try:
        with removal.storing_files():
            while True:
                revision, earlier = by_name.revision(), _earlier(origin, options)
                with tempfile.TemporaryFile(dir=settings.DESKCRAFT_HOME) as spool:
                    batch = Batch(options, earlier, spool, progress, keeps_files=not dry_run)
                    batch.files |= unused
                    unused = batch.files
                    pairs = _prepare(origin, batch)
                    if dry_run or not pairs:
                        return batch.report
                    before_storing(batch.report)
                    with by_name.locked():
                        # Or else another import has changed meanwhile, and this one is read again.
                        if by_name.revision() != revision:
                            continue
                        guard()
                        freed = replacing.replace(batch, pairs, origin.source, user)
                    unused = freed
                    refresh_derived(seconds=_FLAGGING_SECONDS)
                    return batch.report
    finally:
        removal.free_files(unused)


def _earlier(origin: Origin, options: Options) -> Import | None:
    found = Import.objects.filter(name=options.name or origin.name).first()
    if found or options.name or not PurePath(origin.source).is_absolute():
        return found
    return (
        Import.objects.filter(source=origin.source, removed=False).order_by("-imported_at").first()
    )


def _prepare(origin: Origin, batch: Batch) -> matching.Pairing | None:
    """None if no result is good."""
    report, earlier = batch.report, batch.earlier
    report.name = earlier.name if earlier else batch.options.name or origin.name
    report.replaces = earlier.imported_at.isoformat() if earlier and not earlier.removed else ""
    report.study = _study(batch)
    try:
        origin.read(batch)
    except BadResultError as error:
        raise ImportRefusedError(str(error)) from None
    if not (batch.results or report.already_stored):
        return None
    pairs = matching.pair(batch)
    if earlier and report.replaces and not batch.options.name:
        _refuse_accidental_replacement(origin, earlier, report)
    return pairs


def _study(batch: Batch) -> str:
    """An import stays in its study unless it is given another."""
    name, earlier = batch.options.study, batch.earlier
    if name and Study.objects.filter(name=name).exclude(deletion_tried_at=None).exists():
        raise ImportRefusedError(f"the study {name} is being deleted")
    kept = earlier.study if earlier and not earlier.removed else None
    return name or (kept.name if kept and not kept.deletion_tried_at else "")


def _refuse_accidental_replacement(origin: Origin, earlier: Import, report: Report) -> None:
    """Every harness calls its folder `results`, so a name alone must not cost anyone an import."""
    source = PurePath(origin.source)
    is_same_file = earlier.source in (origin.source, source.name)
    # An upload has no path, and its preview is confirmed.
    if (is_same_file and earlier.name == origin.name) or not source.is_absolute():
        return
    came = "this path" if is_same_file else earlier.source or "an earlier release"
    if report.changed or report.removed:
        raise ImportRefusedError(
            f"the import {quoted(earlier.name)} came from {came}, and this would change "
            f"{report.changed:,} of its sessions and remove {report.removed:,}. To replace it, "
            f"give --name {shlex.quote(earlier.name)}. To keep both, give another name"
        )
    keep = "To count both, give this one a name of its own."
    report.warn(earlier.name, f"This is taken for a copy of that import, from {came}. {keep}")


def _read_path(path: Path, batch: Batch) -> None:
    if path.is_dir():
        _read_source(list_folder(path), batch)
    elif path.suffix.lower() == ".jsonl" and path.name not in folders.LOGS and path.is_file():
        source = list_folder(path.parent, only=(path.name, *event_files.STORES))
        exported.read_exports(source, [path.name], batch)
    else:
        with _opened(path) as file:
            _read_file(file, path.name, batch)


def _read_file(file: IO[bytes], name: str, batch: Batch) -> None:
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
