"""The stored packs: adding them, finding them and reading their files."""

import hashlib
import logging
import os
import posixpath
import secrets
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import IO, Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import IntegrityError, transaction
from django.db.models import OuterRef, Q, QuerySet, Subquery

from evaluations.guardrails.choice import TaskSafety
from evaluations.models import Pack, Task
from evaluations.packs import PackContents, PackError, TaskSpec, open_pack, parse_task, reader
from evaluations.packs.files import PackFiles, Progress, no_progress
from evaluations.packs.git import is_url
from evaluations.packs.listing import list_zip
from evaluations.packs.overlays import apply_overlay
from evaluations.packs.provenance import Provenance
from evaluations.packs.reader import (
    BUNDLED_FOLDER,
    list_upload,
    open_files,
    read_files,
    source_name,
)
from evaluations.packs.report import TaskReport
from evaluations.packs.task_files import named_files
from evaluations.text import storable

log = logging.getLogger(__name__)

STARTER = "starter"
MAX_NAME_LENGTH = 100
_Guard = Callable[[], None] | None
"""Called in the transaction that adds a version. If it raises, nothing is stored."""


def import_pack(
    source: Path | str, *, name: str | None = None, revision: str | None = None
) -> Pack:
    """Store what `open_pack` reads. Unchanged content gives the stored pack back."""
    with open_pack(source, revision) as contents:
        return _store(contents, _choose_name(name, source_name(source), contents))


def import_overlay(path: Path, base: Pack, *, name: str | None = None) -> Pack:
    """Store `base` with the files of a zip or a folder added, by default as its next version."""
    with open_files(path) as overlay:
        return _store_overlaid(base, overlay, name)


def import_upload(
    file: IO[bytes],
    filename: str,
    *,
    name: str | None = None,
    base: Pack | None = None,
    progress: Progress = no_progress,
    guard: _Guard = None,
) -> Pack:
    """`import_pack`, or with `base` `import_overlay`, for a file that is not on disk."""
    files = list_upload(file, filename)
    files.progress = progress
    if base:
        return _store_overlaid(base, files, name, guard)
    contents = read_files(files)
    return _store(contents, _choose_name(name, Path(filename).stem, contents), guard)


def amend(pack: Pack, overlay: IO[bytes]) -> None:
    """Change a version in place, which only a purge may. Its tasks change last."""
    with open_assets(pack) as files:
        contents = read_files(files.overlaid(list_zip(overlay, str(pack))), rooted=True)
        _save_archive(contents, archive := _archive_name(contents))
    row = Pack.objects.filter(pk=pack.pk)
    row.update(archive=archive)
    for path in (f"packs/{name}" for name in default_storage.listdir("packs")[1]):
        is_old = path == pack.archive or path.startswith(f"packs/{pack.content_hash}-")
        if is_old and not Pack.objects.filter(archive=path).exists():
            default_storage.delete(path)
    with transaction.atomic():
        row.update(content_hash=contents.content_hash)
        _update_tasks(pack, contents.tasks)


def set_trust(pack: Pack, trusted: bool) -> None:
    """For this version's checkers, domains and secrets. Only saving a solution passes it on."""
    Pack.objects.filter(pk=pack.pk).update(trusted=trusted)
    pack.trusted = trusted


def needing_trust(pack: Pack) -> int:
    """The tasks that only a lack of trust would keep from starting. Trust frees no blocked one."""
    return pack.tasks.filter(uses_pack_code=True, status=Task.Status.READY).count()


def reaching_out(tasks: QuerySet[Task]) -> dict[int, TaskSafety]:
    """The ready tasks that name domains or secrets, by their primary keys."""
    named = Q(definition__contains="allowed_domains") | Q(definition__contains="secrets")
    likely = tasks.filter(named, status=Task.Status.READY)
    safeties = {task.pk: load_task(task).safety for task in likely}
    return {pk: safety for pk, safety in safeties.items() if safety.domains or safety.secrets}


def asked_for(pack: Pack) -> tuple[list[str], list[str]]:
    """The domains and the secrets that trusting it would grant."""
    safeties = reaching_out(pack.tasks.all()).values()
    domains = {domain for each in safeties for domain in each.domains}
    return sorted(domains), sorted({secret for each in safeties for secret in each.secrets})


def bundled_names() -> list[str]:
    return sorted(folder.name for folder in BUNDLED_FOLDER.iterdir() if folder.is_dir())


def ensure_bundled(name: str) -> Pack:
    with open_pack(BUNDLED_FOLDER / name) as contents:
        pack = _store(contents, name)
    set_trust(pack, True)
    return pack


def ensure_starter() -> Pack:
    return ensure_bundled(STARTER)


def bring_up_to_date() -> None:
    """Store this release's bundled packs, and judge the others' tasks as this release would."""
    for name in bundled_names():
        try:
            ensure_bundled(name)
        except PackError as error:
            log.error("The bundled pack %s is damaged, and is left out: %s", name, error)
    for pack in latest_packs():
        judge_again(pack)


def find_pack(name: str) -> Pack | None:
    """The latest version of a bundled or stored pack."""
    if name in bundled_names():
        return ensure_bundled(name)
    if pack := _latest(storable(name)):
        judge_again(pack)
    return pack


def resolve_pack(name_or_path: str) -> Pack:
    """A stored pack's latest version, or else the pack at that path or URL, imported."""
    if pack := find_pack(name_or_path):
        return pack
    if is_url(name_or_path) or (name_or_path and os.path.lexists(name_or_path)):
        return import_pack(name_or_path)
    raise PackError(f"{name_or_path!r} is neither a path nor a stored pack. {list_names()}")


def list_names() -> str:
    names = {*bundled_names(), *latest_packs().values_list("name", flat=True)}
    return f"Stored packs: {', '.join(sorted(names))}."


def judge_again(pack: Pack) -> None:
    """A pack's files never change, but what a release can make of them does."""
    if pack.placeholder or pack.judged_by == _reader_version():
        return
    try:
        with open_assets(pack) as files:
            contents = read_files(files, rooted=True)
    except PackError as error:
        log.warning("%s keeps its tasks' statuses: %s", pack, error)
        return
    with transaction.atomic():
        stale = Pack.objects.filter(pk=pack.pk).exclude(judged_by=_reader_version())
        if stale.update(judged_by=_reader_version()):
            _update_tasks(pack, contents.tasks)
    pack.judged_by = _reader_version()


def latest_packs() -> QuerySet[Pack]:
    newest = Pack.objects.filter(name=OuterRef("name")).order_by("-version").values("pk")[:1]
    return Pack.objects.filter(pk=Subquery(newest), placeholder=False)


@contextmanager
def open_assets(pack: Pack) -> Iterator[PackFiles]:
    try:
        file = default_storage.open(pack.archive)
    except FileNotFoundError:
        raise PackError(f"{pack}: {pack.archive} is gone from storage; import it again") from None
    with file:
        files = list_zip(file, str(pack))
        # The zip lacks the root folder's name, which is the domain of the tasks that lie in it.
        near_root = pack.tasks.exclude(path__regex="/.*/").values_list("path", "domain")
        names = (domain for path, domain in near_root if posixpath.dirname(path) != domain)
        files.root_name = next(names, "")
        yield files


def load_task(task: Task) -> TaskSpec:
    if task.status == Task.Status.INVALID:
        raise PackError("; ".join(problem["message"] for problem in task.problems))
    return parse_task(task.definition)


def _choose_name(name: str | None, default: str, contents: PackContents) -> str:
    if name is None:
        name = " ".join(storable(default).split())[:MAX_NAME_LENGTH]
    name = name.strip()
    if not name or len(name) > MAX_NAME_LENGTH or "/" in name or not name.isprintable():
        rule = f"1 to {MAX_NAME_LENGTH} printable characters, and no slash"
        raise PackError(f"{name[:120]!r} cannot be a pack's name, which has {rule}")
    if name in bundled_names():
        with open_pack(BUNDLED_FOLDER / name) as bundled:
            if bundled.content_hash != contents.content_hash:
                raise PackError(f"{name!r} is a bundled pack's name; give this one another")
    return name


def _latest(name: str) -> Pack | None:
    return Pack.objects.filter(name=name, placeholder=False).order_by("-version").first()


def _store_overlaid(base: Pack, overlay: PackFiles, name: str | None, guard: _Guard = None) -> Pack:
    judge_again(base)
    valid = base.tasks.exclude(status=Task.Status.INVALID)
    wanted = {asset for task in valid for asset in named_files(load_task(task))}
    with open_assets(base) as files:
        contents = apply_overlay(files, overlay, wanted, base.provenance)
        return _store(contents, _choose_name(name, base.name, contents), guard)


def _store(contents: PackContents, name: str, guard: _Guard = None) -> Pack:
    if all(task.status == "invalid" for task in contents.tasks):
        causes = "\n".join(task.problems[0].message for task in contents.tasks[:10])
        raise PackError(f"{contents.files.label}: none of its tasks is valid.\n{causes}")
    latest = _latest(name)
    if latest and latest.content_hash == contents.content_hash:
        if not default_storage.exists(latest.archive):
            _save_archive(contents, latest.archive)
        judge_again(latest)
        _note_provenance(latest, contents.provenance)
        return latest
    twin = Pack.objects.filter(content_hash=contents.content_hash).first()
    if twin and default_storage.exists(twin.archive):
        return _add_version(contents, name, twin.archive, guard)
    archive = _archive_name(contents)
    pack = None
    try:
        _save_archive(contents, archive)
        pack = _add_version(contents, name, archive, guard)
    finally:
        if pack is None or pack.archive != archive:
            default_storage.delete(archive)
    return pack


def _note_provenance(pack: Pack, found: Provenance) -> None:
    """Two commits can give the same files. Reports may have cited the first, so it stays."""
    known = pack.provenance
    is_closer = not known.commit or found.changed < known.changed
    if found.commit and (
        is_closer or (found.commit, found.changed) == (known.commit, known.changed)
    ):
        pack.source = found.model_copy(update={"url": found.url or known.url}).as_json()
        pack.save(update_fields=["source"])


def _archive_name(contents: PackContents) -> str:
    # The suffix keeps racing imports apart, so that the loser removes only its own file.
    return f"packs/{contents.content_hash}-{secrets.token_hex(4)}.zip"


def _save_archive(contents: PackContents, name: str) -> None:
    with tempfile.TemporaryFile() as file:
        contents.files.write_zip(file)
        default_storage.save(name, File(file))


def _add_version(contents: PackContents, name: str, archive: str, guard: _Guard) -> Pack:
    while True:
        latest = _latest(name)
        if latest and latest.content_hash == contents.content_hash:
            return latest
        version = latest.version + 1 if latest else 1
        try:
            with transaction.atomic():
                if guard:
                    guard()
                pack = Pack.objects.create(
                    name=name,
                    version=version,
                    content_hash=contents.content_hash,
                    archive=archive,
                    judged_by=_reader_version(),
                    source=contents.provenance.as_json(),
                )
                Task.objects.bulk_create(
                    (Task(pack=pack, **_fields(task)) for task in contents.tasks), 200
                )
        except IntegrityError:
            # Go round again only if another import took this version first.
            if not Pack.objects.filter(name=name, version=version).exists():
                raise
        else:
            return pack


def _update_tasks(pack: Pack, reports: list[TaskReport]) -> None:
    stored = dict(pack.tasks.values_list("key", "pk"))
    has_run = set(pack.tasks.filter(sessions__isnull=False).values_list("key", flat=True))
    for report in reports:
        fields = _fields(report) | {"language": ""}  # So that it is read again.
        if report.key in has_run:
            del fields["content_hash"]  # Its sessions pin it.
        if report.key in stored:
            Task.objects.filter(pk=stored.pop(report.key)).update(**fields)
        else:
            Task.objects.create(pack=pack, **fields)
    # Such as the one row of a file that an earlier reader could not read as a list of tasks.
    stale = Task.objects.filter(pk__in=stored.values(), status=Task.Status.INVALID)
    stale.filter(sessions=None, assignments=None).delete()


def _fields(task: TaskReport) -> dict[str, Any]:
    fields = asdict(task)
    del fields["id"]
    return fields


@cache
def _reader_version() -> str:
    """A hash of the code that judges tasks, so that no one has to remember to raise a number."""
    sources = sorted(Path(reader.__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
