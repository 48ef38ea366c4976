"""What a task's place among its pack's folders says: its key, its domain and its system."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from pydantic import JsonValue

from evaluations.packs.task_files import Candidate

MAX_KEY_LENGTH = 255

_ON_WINDOWS = re.compile(r"""["']?[a-z]:\\|(?:powershell|cmd /c|cmd\.exe)\b""", re.IGNORECASE)
_NAMED_WINDOWS = re.compile(r"(?<![a-z])windows(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Placed:
    task: Candidate
    key: str
    domain: str
    needs_windows: bool
    duplicates: str = ""
    """The file in its own folder that already has a task of its name."""


def place_tasks(tasks: Sequence[Candidate], root_name: str) -> list[Placed]:
    """Of the tasks of one name, the first by path has it for its key. The rest add their folder."""
    own_folders, for_windows = _own_folders(tasks), _for_windows(tasks)
    names: set[str] = set()
    in_folder: dict[str, str] = {}
    placed = []
    for task in sorted(tasks, key=lambda task: task.path):
        folder = PurePosixPath(task.path).parent
        # No name holds a slash, so these keys are free.
        long_key = f"{str(folder)[-(MAX_KEY_LENGTH - len(task.key) - 1) :]}/{task.key}"
        key = long_key if task.key in names else task.key
        if duplicates := in_folder.get(long_key, ""):
            key = f"./{task.path[-240:]}#{task.number}" if task.number else f"./{task.path}"
        names.add(task.key)
        in_folder.setdefault(long_key, task.path)
        domain = (folder.parent if folder in own_folders else folder).name or root_name
        placed.append(
            Placed(task, key, domain, (task.path, task.number) in for_windows, duplicates)
        )
    return placed


def _own_folders(tasks: Sequence[Candidate]) -> set[PurePosixPath]:
    """Those that hold one task and are named for it, where most of their neighbours do so too."""
    folders = [PurePosixPath(task.path).parent for task in tasks]
    sizes = Counter(folders)
    named = {
        folder
        for task, folder in zip(tasks, folders, strict=True)
        if folder.name and sizes[folder] == 1
        if task.key in (folder.name, "task") or _id(task) == folder.name
    }
    neighbours = Counter(folder.parent for folder in sizes if folder.name)
    alike = Counter(folder.parent for folder in named)
    return {folder for folder in named if 2 * alike[folder.parent] > neighbours[folder.parent]}


def _id(task: Candidate) -> str:
    return str(task.data.get("id")) if isinstance(task.data, dict) else ""


def _for_windows(tasks: Sequence[Candidate]) -> set[tuple[str, int]]:
    """Those that show it, and all in a folder that is named for Windows, if most there show it."""
    shown = {
        (task.path, task.number)
        for task in tasks
        if isinstance(task.data, dict)
        if any(map(_ON_WINDOWS.match, _guest_words([*map(task.data.get, ("config", "evaluator"))])))
    }
    by_folder = defaultdict(set)
    for task in tasks:
        for folder in PurePosixPath(task.path).parents:
            if _NAMED_WINDOWS.search(folder.name):
                by_folder[folder].add((task.path, task.number))
    return shown.union(*(each for each in by_folder.values() if 2 * len(each & shown) > len(each)))


def _guest_words(data: JsonValue) -> Iterator[str]:
    """Each path on the desktop, and each command."""
    if isinstance(data, list):
        for item in data:
            yield from _guest_words(item)
    elif isinstance(data, dict):
        for name, value in data.items():
            if name in ("path", "command"):
                yield " ".join(map(str, value)) if isinstance(value, list) else str(value)
            elif name != "rules":
                yield from _guest_words(value)
