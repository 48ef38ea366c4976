"""Telling a pack's tasks from its other JSON files, and finding its root."""

import posixpath
from pathlib import PurePosixPath

from evaluations.packs import checkers, limits
from evaluations.packs.errors import PackError
from evaluations.packs.files import PackFiles
from evaluations.packs.settings import SETTINGS_FILE, is_settings_file
from evaluations.packs.task_files import TASK_SUFFIXES, Candidate, read_candidates

_ROOT_MARKS = {SETTINGS_FILE, checkers.SCRIPT, f"{checkers.PACKAGE}/metrics/__init__.py"}


def find_tasks(files: PackFiles, *, rooted: bool = False) -> tuple[str, list[Candidate]]:
    """The pack's root within `files`, and its tasks. With `rooted`, nothing wraps the pack."""
    candidates: list[Candidate] = []
    for path in filter(may_be_task, files):
        candidates += read_candidates(path, files.read(path, limits.MAX_JSON_BYTES + 1))
        if len(candidates) > limits.MAX_TASKS:
            raise PackError(f"{files.label}: a pack holds at most {limits.MAX_TASKS:,} tasks")
    tasks = [candidate for candidate in candidates if candidate.has_task_keys]
    # A file too broken to tell is taken for a task if it lies beside tasks, or there are none.
    folders = {posixpath.dirname(task.path) for task in tasks}
    tasks += [
        other
        for other in candidates
        if not other.has_task_keys and not is_settings_file(other.path)
        if not folders or posixpath.dirname(other.path) in folders
    ]
    if not tasks:
        return "", []
    assets = {asset for task in tasks for asset in task.files}
    root = "" if rooted else _find_root(files, tasks, assets | _ROOT_MARKS)
    asset_paths = {posixpath.join(root, asset) for asset in assets}
    return root, [task for task in tasks if task.path not in asset_paths]


def may_be_task(path: str) -> bool:
    parts = path.split("/")
    hidden = any(part.startswith(".") for part in parts)
    return path.lower().endswith(TASK_SUFFIXES) and not hidden and "assets" not in parts[:-1]


def _find_root(files: PackFiles, tasks: list[Candidate], marks: set[str]) -> str:
    """Zips often wrap a pack in a folder. The root is where most of `marks` are found."""
    wrapper = posixpath.commonpath([posixpath.dirname(path) for path in files])
    above_tasks = PurePosixPath(posixpath.commonpath([posixpath.dirname(t.path) for t in tasks]))
    folders = ["/".join(folder.parts) for folder in (above_tasks, *above_tasks.parents)]
    return max(
        [wrapper, *folders],
        key=lambda folder: sum(posixpath.join(folder, mark) in files for mark in marks),
    )
