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
from evaluations.imports import by_name, matching, reading, replacing, unused_files
from evaluations.imports.batch import Batch, Options
from evaluations.imports.errors import BadResultError, ImportRefusedError, quoted
from evaluations.imports.report import Progress, Report
from evaluations.models import Import, Study
from evaluations.text import storable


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
    return Origin(name, storable(str(whole)), partial(reading.read_path, path))


def in_file(file: IO[bytes], filename: str) -> Origin:
    name = by_name.name_after(PurePath(filename).stem)
    return Origin(name, storable(filename), partial(reading.read_file, file, filename))


def run_import(
    origin: Origin,
    options: Options,
    progress: Progress | None = None,
    *,
    dry_run: bool = False,
    before_storing: Callable[[Report], None] = lambda report: None,
    user: User | None = None,
) -> Report:
    """Raises `ImportRefusedError`, whose message is to follow the path.

    Nothing changes if no result is good, or if `before_storing` raises. That is called in the
    transaction that stores the results.
    """
    unused: set[str] = set()
    try:
        with unused_files.storing():
            while True:
                revision, earlier = by_name.revision(), _earlier(origin, options)
                with tempfile.TemporaryFile(dir=settings.DESKCRAFT_HOME) as spool:
                    batch = Batch(options, earlier, spool, progress, keeps_files=not dry_run)
                    batch.files |= unused
                    unused = batch.files
                    pairs = _prepare(origin, batch)
                    if dry_run or not pairs:
                        return batch.report
                    with by_name.locked():
                        # Or else another import has changed meanwhile, and this one is read again.
                        if by_name.revision() != revision:
                            continue
                        before_storing(batch.report)
                        freed = replacing.replace(batch, pairs, origin.source, user)
                    unused = freed
                    return batch.report
    finally:
        unused_files.free(unused)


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
