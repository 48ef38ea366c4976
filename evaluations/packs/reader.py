"""Opening a pack: a zip, a folder or one task file."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO

from evaluations.packs.checkers import find_checkers
from evaluations.packs.discovery import find_tasks
from evaluations.packs.errors import PackError, Problem
from evaluations.packs.files import Member, PackFiles
from evaluations.packs.limits import MAX_JSON_BYTES
from evaluations.packs.listing import list_folder, list_task_file, list_zip
from evaluations.packs.report import TaskReport, hash_json, report_task
from evaluations.packs.settings import SETTINGS_FILE, pack_image
from evaluations.packs.task_files import TASK_SUFFIXES, Candidate, read_candidates
from evaluations.text import storable

BUNDLED_FOLDER = Path(__file__).parent / "bundled"
STARTER_FOLDER = BUNDLED_FOLDER / "starter"


@dataclass(frozen=True)
class PackContents:
    files: PackFiles
    tasks: list[TaskReport]
    """In the order of their keys."""
    content_hash: str
    """Of the files and their paths, however they were packed."""


@contextmanager
def open_pack(path: Path) -> Iterator[PackContents]:
    """Raises `PackError` if the pack as a whole is refused. A bad task is only reported."""
    if path.is_file() and path.suffix.lower() in TASK_SUFFIXES:
        with _named_failures(path):
            contents = _read_task_file(path, storable(str(path)))
        yield contents
    else:
        with open_files(path) as files:
            yield read_files(files)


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
    root, tasks = find_tasks(files, rooted=rooted)
    if not tasks:
        raise PackError(
            f"{files.label}: no task found. A task is a .json file, outside any assets folder, "
            "with an evaluator and an instruction or phases."
        )
    if root:
        tasks = [replace(task, path=task.path.removeprefix(f"{root}/")) for task in tasks]
    return _contents(files.beneath(root), tasks)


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
    by_key: dict[str, TaskReport] = {}
    for task in sorted(tasks, key=lambda task: task.path):
        report = report_task(task, files, digests, image, checkers)
        if first := by_key.get(report.key):
            report = _as_duplicate(report, task, first)
        by_key[report.key] = report
    return PackContents(files, [by_key[key] for key in sorted(by_key)], hash_json(digests))


def _as_duplicate(report: TaskReport, task: Candidate, first: TaskReport) -> TaskReport:
    cause = f"{task.place}: {first.path} has the same name, which is a task's key; rename one"
    problems = [Problem("duplicate_key", cause), *report.problems]
    # No file's name holds a slash, so this key is free.
    key = f"./{task.path[-240:]}#{task.number}" if task.number else f"./{task.path}"
    return replace(report, key=key, status="invalid", problems=problems)
