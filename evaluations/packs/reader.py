"""Opening a pack: a zip, a folder, one task file or a git repository."""

import hashlib
import io
import logging
import re
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import IO

from evaluations.packs import git, lfs
from evaluations.packs.checkers import find_checkers
from evaluations.packs.discovery import find_tasks
from evaluations.packs.errors import PackError
from evaluations.packs.files import Member, PackFiles
from evaluations.packs.layout import place_tasks
from evaluations.packs.limits import MAX_JSON_BYTES
from evaluations.packs.listing import list_commit, list_folder, list_task_file, list_zip
from evaluations.packs.paths import is_ignored
from evaluations.packs.provenance import Provenance
from evaluations.packs.recovery import recover
from evaluations.packs.report import TaskReport, hash_json, report_task
from evaluations.packs.settings import SETTINGS_FILE, pack_image
from evaluations.packs.task_files import TASK_SUFFIXES, Candidate, read_candidates
from evaluations.text import storable

log = logging.getLogger(__name__)

BUNDLED_FOLDER = Path(__file__).parent / "bundled"
STARTER_FOLDER = BUNDLED_FOLDER / "starter"


@dataclass(frozen=True)
class PackContents:
    files: PackFiles
    tasks: list[TaskReport]
    """In the order of their keys."""
    content_hash: str
    """Of the files and their paths, however they were packed."""
    provenance: Provenance = field(default_factory=Provenance)


@contextmanager
def open_pack(source: Path | str, revision: str | None = None) -> Iterator[PackContents]:
    """Raises `PackError` if the pack as a whole is refused. A bad task is only reported.

    A clone is read as it lies, unless `revision` names a commit. A string may be a git URL.
    """
    path, label = Path(source), storable(str(source))
    with ExitStack() as stack:
        if isinstance(source, str) and git.is_url(source):
            repository = stack.enter_context(git.open_url(source, revision))
            files = list_commit(repository, git.without_credentials(source), source_name(source))
            yield _read_repository(files, repository)
            return
        with _named_failures(path):
            folder = git.git_folder(path)
        if folder and (revision or folder == path):
            repository = stack.enter_context(git.open_clone(folder, revision, label))
            yield _read_repository(list_commit(repository, label, source_name(path)), repository)
        elif revision:
            raise PackError(f"{label}: not a git clone or URL, so it has no revisions")
        elif path.is_file() and path.suffix.lower() in TASK_SUFFIXES:
            with _named_failures(path):
                contents = _read_task_file(path, label)
            yield contents
        elif folder:
            yield _read_clone(path, folder, stack)
        else:
            yield read_files(stack.enter_context(open_files(path)))


def source_name(source: Path | str) -> str:
    """What a pack is called, unless it is given a name."""
    if isinstance(source, str) and git.is_url(source):
        address = git.without_credentials(source).rstrip("/").removesuffix("/.git")
        return re.split("[/:]", address)[-1].removesuffix(".git")
    path = Path(source)
    return storable(path.resolve().name if path.is_dir() else path.stem)


@contextmanager
def open_files(path: Path) -> Iterator[PackFiles]:
    """What a zip or a folder holds, whether or not there are tasks in it."""
    label = storable(str(path))
    with ExitStack() as stack:
        with _named_failures(path):
            if path.is_dir():
                files = list_folder(path, label)
            elif path.exists() and not path.is_file():
                raise PackError(f"{label}: not a zip, a folder or a task file")
            else:
                files = list_zip(stack.enter_context(path.open("rb")), label)
        yield files


def list_upload(file: IO[bytes], filename: str) -> PackFiles:
    """A zip or a file of tasks that is not on disk. It can be read while `file` is open."""
    label = storable(filename)
    if not label.lower().endswith(TASK_SUFFIXES):
        return list_zip(file, label)
    content = file.read(MAX_JSON_BYTES + 1)
    files = PackFiles(label)
    files.add(PurePosixPath(label).name, Member(len(content), lambda: io.BytesIO(content)))
    return files


def read_files(files: PackFiles, *, rooted: bool = False) -> PackContents:
    """With `rooted`, `files` are known to start at the pack's root."""
    root, tasks = _rooted_tasks(files, rooted)
    return _contents(files.beneath(root), tasks)


def _rooted_tasks(files: PackFiles, rooted: bool) -> tuple[str, list[Candidate]]:
    root, tasks = find_tasks(files, rooted=rooted)
    if not tasks:
        raise PackError(
            f"{files.label}: no task found. A task is a .json file, outside any assets folder, "
            "with an evaluator and an instruction or phases."
        )
    return root, [replace(task, path=task.path.removeprefix(f"{root}/")) for task in tasks]


def _read_clone(path: Path, folder: Path, stack: ExitStack) -> PackContents:
    try:
        files = stack.enter_context(open_files(path))
    except PackError as error:  # A clone that was worked in can hold disks, links and the like.
        raise PackError(f"{error}. `--revision HEAD` reads only what is committed.") from None
    try:
        repository = stack.enter_context(git.open_clone(folder, None, files.label))
    except git.GitError as error:  # Such as a new repository, with no commit yet.
        log.warning("%s. It is read as a plain folder.", str(error).rstrip("."))
        return read_files(files)
    return _read_repository(files, repository, as_it_lies=True)


def _read_repository(
    files: PackFiles, repository: git.Repository, *, as_it_lies: bool = False
) -> PackContents:
    root, tasks = _rooted_tasks(files, rooted=False)
    files = files.beneath(root)
    prefix = f"{root}/" if root else ""
    committed = {
        unicodedata.normalize("NFC", storable(path)).removeprefix(prefix): blob
        for path, blob in repository.tree.items()
        if path.startswith(prefix) and not is_ignored(path)
    }
    gone = {path for path in committed if path not in files}
    edited = _edited(files, committed, repository) if as_it_lies else 0
    recovered, unrecovered = recover(files, tasks, repository, root)
    gone -= {each.path for each in recovered}
    held = repository.sizes(committed[path] for path in gone)
    deleted = sum(committed[path] in held for path in gone)
    provenance = Provenance(
        url=repository.url,
        commit=repository.commit,
        changed=edited + deleted,
        absent=len(gone) - deleted,
        recovered=tuple(recovered),
        unrecovered=tuple(unrecovered),
    )
    return replace(_contents(files, tasks), provenance=provenance)


def _edited(files: PackFiles, committed: dict[str, str], repository: git.Repository) -> int:
    """`git status` would run the clone's filters."""
    differing = [p for p in files if committed.get(p) != files.git_blob(p, repository.commit)]
    sizes = repository.sizes(committed[path] for path in differing if path in committed)

    def is_from_lfs(path: str) -> bool:
        if not 0 < sizes.get(committed.get(path, ""), 0) <= lfs.MAX_POINTER_BYTES:
            return False
        with repository.open(committed[path]) as file:
            sha256 = lfs.pointed_at(file.read())
        return sha256 is not None and sha256 == hashlib.sha256(files.read(path)).hexdigest()

    return sum(not is_from_lfs(path) for path in differing)


@contextmanager
def _named_failures(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PackError(f"{storable(str(error.filename or path))}: {error.strerror}") from None


def _read_task_file(path: Path, label: str) -> PackContents:
    name = PackFiles(label).checked_path(path.name)
    with path.open("rb") as file:
        tasks = read_candidates(name, file.read(MAX_JSON_BYTES + 1))
    if not tasks:
        raise PackError(f"{label}: not a task: it has no evaluator, instruction or phases")
    wanted = sorted({asset for task in tasks for asset in task.files})
    return _contents(list_task_file(path, wanted, label), tasks)


def _contents(files: PackFiles, tasks: list[Candidate]) -> PackContents:
    digests = files.digests()
    # A task of that name, or a file that a task uploads, is not the pack's settings.
    is_taken = any(SETTINGS_FILE in (task.path, *task.assets) for task in tasks)
    image = "" if is_taken else pack_image(files)
    checkers = find_checkers(files)
    reports = [
        report_task(placed, files, digests, image, checkers)
        for placed in place_tasks(tasks, files.root_name)
    ]
    return PackContents(files, sorted(reports, key=lambda each: each.key), hash_json(digests))
