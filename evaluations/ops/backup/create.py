"""Making a backup, or bringing one up to date, while the installation runs."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.utils import timezone

from evaluations.models import Download, Pack, Session
from evaluations.ops.backup import databases, earlier_states
from evaluations.ops.backup.folder import (
    CHECKSUMS,
    DATABASES,
    FILES,
    HOME,
    MARKER,
    BackupRefusedError,
    Sums,
    database_name,
    digest_of,
    read_all_sums,
    read_sums,
    state_of,
    write,
    write_sums,
)
from evaluations.ops.backup.verification import Verdict
from evaluations.packs.files import Progress
from evaluations.sessions import stored_files
from evaluations.store.hashed_files import DIGEST, DOWNLOADS, EVIDENCE, HASHED_FOLDERS, digest_in
from evaluations.studies import purging, withdrawal_marks
from vmcontrol.files import locked

_STORED = (*HASHED_FOLDERS, "packs", DOWNLOADS.folder, withdrawal_marks.FOLDER)
_ORIGIN = "origin"
_PURGE_WAITS = "A purge has yet to finish, so the backup holds that work. Back up again afterwards"
_FROM_THE_HOME = ("secret_key", "recipes/*.toml")


def back_up(
    folder: Path, progress: Progress, *, forget: bool = False
) -> tuple[Verdict, list[earlier_states.State]]:
    """The backup in the folder stays whole until this one is, and is then an earlier state."""
    _claim(folder)
    try:
        with locked(folder, wait=False):
            verdict = _back_up(folder, progress)
            states = earlier_states.tend(folder, read_sums(folder), verdict.problems, forget=forget)
            _prune(folder, read_all_sums(folder))
            return verdict, states
    except BlockingIOError:
        raise BackupRefusedError(f"Another backup is being written to {folder}.") from None


def _claim(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        names = {path.name for path in folder.iterdir()} - {"lost+found"}
        if names and MARKER not in names:
            raise BackupRefusedError(f"{folder} holds other files. Name a new or empty folder.")
        (folder / MARKER).touch()
    except OSError as error:
        raise BackupRefusedError(f"{folder} cannot be written: {error.strerror}.") from None


def _back_up(folder: Path, progress: Progress) -> Verdict:
    before = read_sums(folder) if (folder / CHECKSUMS).exists() else {}
    verdict = Verdict(sessions=Session.objects.count())
    _require_same_installation(folder)
    if purging.unfinished().exists():
        verdict.problems.append(_PURGE_WAITS)
    # The database first: a file is stored before the row that names it.
    database = database_name(f"{timezone.now():%Y%m%dT%H%M%S.%fZ}")
    (folder / DATABASES).mkdir(mode=0o700, exist_ok=True)
    databases.save(folder / database)
    sums = {database: digest_of(folder / database) or "", **dict(_copy_home(folder))}
    withdrawal_marks.mark_all()
    # A mark outlasts its study, and storage that was lost.
    marks = f"{FILES}/{withdrawal_marks.FOLDER}/"
    sums |= {name: digest for name, digest in before.items() if name.startswith(marks)}
    paths = [path for each in _STORED for path in stored_files.listing(each)]
    for done, path in enumerate(paths):
        progress("Copying files", done, len(paths))
        name = f"{FILES}/{path}"
        is_sound = name in before and digest_in(path) in (None, before[name])
        is_there = is_sound and (folder / name).exists()
        # It may have been purged since it was listed.
        with suppress(FileNotFoundError):
            sums[name] = before[name] if is_there else _copy(path, folder / name)
            if digest_in(path) not in (None, sums[name]):
                verdict.problems.append(f"{path} does not match its hash")
    for name in _still_needed(folder, before.keys() - sums.keys()):
        sums[name] = before[name]
        verdict.problems.append(f"{name} is gone from storage. The backup keeps its own copy")
    if before:
        write_sums(folder, before, state_of(before))
    write_sums(folder, sums)
    write(folder / _ORIGIN, ["\n".join(_origin()).encode()])
    verdict.files = sum(name.startswith(FILES) for name in sums)
    return verdict


def _require_same_installation(folder: Path) -> None:
    """One that has lost its database and started afresh must not replace the only good copy."""
    known = set((folder / _ORIGIN).read_text().split()) if (folder / _ORIGIN).exists() else set()
    if known and known.isdisjoint(_origin()):
        raise BackupRefusedError(
            f"The backup in {folder} is another installation's, and would be replaced. "
            "Check DESKCRAFT_HOME and DATABASE_URL, or name another folder."
        )


def _origin() -> list[str]:
    """When its first accounts and packs were made. A restore keeps these."""
    accounts = User.objects.order_by("pk").values_list("date_joined", flat=True)[:5]
    packs = Pack.objects.order_by("pk").values_list("created_at", flat=True)[:5]
    return [each.isoformat() for each in (*accounts, *packs)]


def _copy(path: str, target: Path) -> str:
    with default_storage.open(path) as file:
        return write(target, file.chunks())


def _copy_home(folder: Path) -> Iterator[tuple[str, str]]:
    home = settings.DESKCRAFT_HOME
    for path in (each for pattern in _FROM_THE_HOME for each in home.glob(pattern)):
        name = f"{HOME}/{path.relative_to(home)}"
        yield name, write(folder / name, [path.read_bytes()])


def _still_needed(folder: Path, gone: set[str]) -> list[str]:
    """What was purged leaves the backup too. What was lost must not."""
    # A check may have fetched a download unchanged, so its digest alone does not keep one.
    traced = (name for name in gone if not name.startswith(f"{FILES}/{DOWNLOADS.folder}/"))
    digests = {name: digest_in(name.removeprefix(f"{FILES}/")) for name in traced}
    named = set(filter(None, digests.values()))
    named -= stored_files.unmentioned(named, Session.objects.all())
    # A check's outputs are named only by its transcript, which may be among the lost.
    for digest in list(named):
        with suppress(FileNotFoundError):
            evidence = folder / FILES / EVIDENCE.path(digest)
            named.update(DIGEST.findall(evidence.read_text(errors="replace")))
    downloads = Download.objects.exclude(digest="").values_list("digest", flat=True)
    paths = (*Pack.objects.values_list("archive", flat=True), *map(DOWNLOADS.path, downloads))
    kept = {f"{FILES}/{path}" for path in paths}
    return sorted(name for name in gone if digests.get(name) in named or name in kept)


def _prune(folder: Path, sums: Sums) -> None:
    for part in (DATABASES, FILES, HOME):
        for path in (folder / part).rglob("*"):
            if str(path.relative_to(folder)) not in sums and path.is_file():
                path.unlink()
