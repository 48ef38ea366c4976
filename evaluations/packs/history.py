"""Finding the last content of a file that a repository's tree no longer holds."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from evaluations.packs.git import FILE_MODES, Repository
from evaluations.packs.paths import pack_path


@dataclass(frozen=True)
class Version:
    path: str
    commit: str
    """A commit whose tree holds it."""
    blob: str


@dataclass(frozen=True)
class _Change:
    commit: str
    before: tuple[Version, ...]
    """What the commit's parents held."""
    after: Version | None


class History:
    """Of one commit. Other branches play no part."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._tree = {_spelt(path): blob for path, blob in repository.tree.items()}
        self._changes: dict[str, list[_Change]] = defaultdict(list)
        self._added: dict[str, list[Version]] = defaultdict(list)
        self._latest: dict[frozenset[str], list[str]] = {}
        for path, change in _read_changes(repository):
            self._changes[path].append(change)
            if change.after and not change.before:
                self._added[change.commit].append(change.after)

    def paths_ending(self, tail: str) -> list[str]:
        return sorted(path for path in self._changes if f"/{path}".endswith(f"/{tail}"))

    def last_versions(self, path: str) -> list[Version]:
        """What became of the file, through any moves. Several, if there is more than one answer."""
        found: list[Version] = []
        pending, seen = [path], {path}
        while pending:
            path = pending.pop()
            if path in self._tree:
                found.append(Version(path, self._repository.commit, self._tree[path]))
                continue
            for change in self._last_changes(path):
                for last in [change.after] if change.after else change.before:
                    moved, related = ([], []) if change.after else self._heirs(last, change.commit)
                    if not set(moved) - seen:
                        found.append(last)
                    pending += sorted({*moved, *related} - seen)
                    seen.update(pending)
        return found

    def _heirs(self, deleted: Version, commit: str) -> tuple[list[str], list[str]]:
        """Where the commit moved the file to, and failing that, where it may have."""
        name = posixpath.basename(deleted.path)
        copies = {each.path for each in self._added[commit] if each.blob == deleted.blob}
        namesakes = {each.path for each in self._added[commit] if each.path.endswith(f"/{name}")}
        if moved := copies & (namesakes | {name}):
            return sorted(moved), []
        return [], sorted(copies or namesakes)

    def _last_changes(self, path: str) -> list[_Change]:
        """One, unless branches changed the file side by side."""
        changes = self._changes.get(path, [])
        commits = frozenset(change.commit for change in changes)
        if len(commits) < 2:
            return changes
        if commits not in self._latest:
            self._latest[commits] = self._repository.run(
                "merge-base", "--independent", *commits
            ).split()
        return [change for change in changes if change.commit in self._latest[commits]]


def _read_changes(repository: Repository) -> Iterator[tuple[str, _Change]]:
    """Only trees are compared, so this works where blobs are missing."""
    options = ("--raw", "-c", "--root", "--no-renames", "--no-abbrev", "-z", "--format=%H %P")
    fields = iter(repository.run("log", *options, repository.commit, "--").split("\0"))
    commits: list[str] = []
    for field in map(str.strip, fields):
        if not field.startswith(":"):
            commits = field.split() or commits
            continue
        # A mode and a blob for each parent and then for the commit, and a status.
        words, path = field.lstrip(":").split(), _spelt(next(fields))
        sides = len(words) // 2
        holders = [*(commits[1:] or [""]), commits[0]]
        *before, after = (
            Version(path, commit, blob) if mode in FILE_MODES else None
            for commit, mode, blob in zip(holders, words[:sides], words[sides:-1], strict=True)
        )
        if after or any(before):
            yield path, _Change(commits[0], tuple(filter(None, before)), after)


def _spelt(path: str) -> str:
    try:
        return pack_path(path)
    except ValueError:  # No task can name it.
        return path
