"""Taking the files that tasks name, and that a pack lacks, from its repository's history.

A wrong gold file is a wrong score, so a file is taken only if there is one possible answer.
"""

import hashlib
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, partial

from evaluations.packs import lfs
from evaluations.packs.files import Member, PackFiles
from evaluations.packs.git import GitError, Repository
from evaluations.packs.history import History, Version
from evaluations.packs.provenance import Recovered, Unrecovered
from evaluations.packs.task_files import Candidate
from evaluations.packs.tasks import TaskSpec

SHORTEST_ID = 8
"""A folder with a shorter name, such as `12`, need not be the task's."""

_SHALLOW = "the clone is shallow; run `git fetch --unshallow` in it, or import the URL"
_PARTIAL = "this copy of the repository lacks its content; import the URL or a full clone"
_IN_LFS = "it is kept in Git LFS; run `git lfs fetch --all` in a clone, and import the clone"


class _UnrecoverableError(Exception):
    """The message says why, and what to do."""


def recover(
    files: PackFiles, tasks: Sequence[Candidate], repository: Repository, root: str
) -> tuple[list[Recovered], list[Unrecovered]]:
    """Adds to `files`, which start at the repository's folder `root`."""
    users = defaultdict(list)
    for task in tasks:
        if isinstance(task.parsed, TaskSpec):
            for path in (*task.parsed.assets, *task.parsed.gold_files):
                users[path].append(task.parsed)
    search = _Search(repository, root)
    recovered, unrecovered = [], []
    for path in sorted(users):
        try:
            if sha256 := lfs.pointer_in(files, path):
                files.replace(path, _from_lfs(repository, sha256))
            elif path not in files:
                version = search.find(path, users[path])
                files.add(path, _content(repository, version))
                recovered.append(Recovered(path=path, found_at=version.path, commit=version.commit))
        except _UnrecoverableError as error:
            unrecovered.append(Unrecovered(path=path, cause=str(error)))
    return recovered, unrecovered


class _Search:
    def __init__(self, repository: Repository, root: str) -> None:
        self._repository, self._root = repository, root

    def find(self, path: str, tasks: list[TaskSpec]) -> Version:
        own = posixpath.join(self._root, path)
        if blob := self._repository.tree.get(own):
            return Version(own, self._repository.commit, blob)
        # The part that was cut off might hold a rival to anything found here.
        if self._repository.is_shallow:
            raise _UnrecoverableError(_SHALLOW)
        if not (history := self._history):
            raise _UnrecoverableError(_PARTIAL)
        versions = history.last_versions(own)
        was_here = bool(versions)
        for tail in {tail for task in tasks if (tail := _from_id_on(path, task))}:
            for other in history.paths_ending(tail):
                versions += history.last_versions(other)
        name = posixpath.basename(path)
        versions = sorted(
            set(versions), key=lambda v: (not v.path.endswith(name), v.path, v.commit)
        )
        if not versions:
            raise _UnrecoverableError("the repository's history does not hold it")
        if len({version.blob for version in versions}) > 1:
            raise _UnrecoverableError(f"different files could be it: {_listed(versions)}")
        if any(self._may_be_an_input(path, task, versions, was_here) for task in tasks):
            raise _UnrecoverableError(f"{_listed(versions)} may be the task's input instead")
        return versions[0]

    def _may_be_an_input(
        self, path: str, task: TaskSpec, versions: list[Version], was_here: bool
    ) -> bool:
        """Taken for the gold file, the file that the task starts from would pass untouched."""
        if path not in task.gold_files or path in task.assets:
            return False
        inputs = {posixpath.join(self._root, asset) for asset in task.assets}
        if any(version.path in inputs for version in versions):
            return True
        return not was_here and posixpath.basename(path) in task.input_names

    @cached_property
    def _history(self) -> History | None:
        try:
            return History(self._repository)
        except GitError:  # A clone without the older commits' trees.
            return None


def _from_id_on(path: str, task: TaskSpec) -> str:
    """Such as `ID/gold.xlsx`, if the path has a folder that is named for the task."""
    task_id = task.cache_folder.partition("/")[2]
    _, found, rest = f"/{path}".partition(f"/{task_id}/")
    return f"{task_id}/{rest}" if found and len(task_id) >= SHORTEST_ID else ""


def _content(repository: Repository, version: Version) -> Member:
    size = repository.sizes([version.blob]).get(version.blob)
    if size is None:
        raise _UnrecoverableError(_PARTIAL)
    if size <= lfs.MAX_POINTER_BYTES:
        with repository.open(version.blob) as file:
            if sha256 := lfs.pointed_at(file.read()):
                return _from_lfs(repository, sha256)
    return Member(size, partial(repository.open, version.blob))


def _from_lfs(repository: Repository, sha256: str) -> Member:
    path = repository.lfs_object(sha256)
    if path.is_file():
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == sha256:
                return Member(path.stat().st_size, lambda: path.open("rb"))
    raise _UnrecoverableError(_IN_LFS)


def _listed(versions: list[Version]) -> str:
    named = ", ".join(f"{each.path} at {each.commit[:12]}" for each in versions[:4])
    return named + (f" and {len(versions) - 4} more" if versions[4:] else "")
