"""What reading a pack found out about each of its tasks."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Literal

from pydantic import JsonValue

from evaluations.packs.checkers import Checkers
from evaluations.packs.errors import Problem
from evaluations.packs.files import PackFiles
from evaluations.packs.layout import Placed
from evaluations.packs.lfs import pointer_in
from evaluations.packs.needs import find_needs
from evaluations.packs.settings import named_image
from evaluations.packs.tasks import TaskSpec
from evaluations.text import counted

Status = Literal["ready", "blocked", "invalid"]
STATUSES: tuple[Status, ...] = ("ready", "blocked", "invalid")

_TITLE_LENGTH = 100


@dataclass(frozen=True)
class TaskReport:
    key: str
    path: str
    id: str
    title: str
    domain: str
    difficulty: str
    scenario_type: str
    interactive: bool
    phases: int
    has_solution: bool
    uses_pack_code: bool
    status: Status
    needs: list[str]
    image: str
    downloads: list[str]
    problems: list[Problem]
    definition: dict[str, JsonValue]
    content_hash: str

    def as_json(self) -> dict[str, JsonValue]:
        fields = asdict(self)
        del fields["definition"], fields["content_hash"]
        for optional in ("image", "downloads", "scenario_type", "uses_pack_code"):
            if not fields[optional]:
                del fields[optional]
        return fields


def report_task(
    placed: Placed,
    files: PackFiles,
    digests: Mapping[str, str],
    pack_image: str,
    checkers: Checkers,
) -> TaskReport:
    task = placed.task
    definition = task.data if isinstance(task.data, dict) else {}
    spec = task.parsed if isinstance(task.parsed, TaskSpec) else None
    status, problems = _judge(placed, files, checkers)
    uses_pack_code = spec is not None and spec.needs_code(checkers)
    # Once trusted, a benchmark's package also scores the tasks that do not need it.
    inputs = [*task.files, *(checkers.paths if uses_pack_code or checkers.package else ())]
    first_instruction = spec.phases[0].instruction if spec else ""
    return TaskReport(
        key=placed.key,
        path=task.path,
        id=_text(definition, "id") or task.key,
        title=_one_line(_text(definition, "title") or first_instruction),
        domain=placed.domain,
        difficulty=_text(definition, "difficulty")[:50] or _difficulty_in_name(task.key),
        scenario_type=_text(definition, "scenario_type")[:100],
        interactive=spec.interactive if spec else False,
        phases=len(spec.phases) if spec else 0,
        has_solution=spec is not None and spec.solution is not None,
        uses_pack_code=uses_pack_code,
        status=status,
        needs=["windows"] if placed.needs_windows else find_needs(definition, files),
        image=(named_image(definition) or pack_image) if spec else "",
        downloads=spec.downloads(files) if spec else [],
        problems=problems,
        definition=definition,
        content_hash=hash_json([definition, {path: digests.get(path) for path in inputs}]),
    )


def summarize(statuses: Iterable[str]) -> str:
    """Such as `3 tasks: 2 ready, 1 invalid`."""
    counts = Counter(statuses)
    parts = ", ".join(f"{counts[status]} {status}" for status in STATUSES if counts[status])
    return f"{counted(counts.total(), 'task')}: {parts}"


def hash_json(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


def _judge(placed: Placed, files: PackFiles, checkers: Checkers) -> tuple[Status, list[Problem]]:
    task = placed.task
    if placed.duplicates:
        cause = f"{placed.duplicates} has the same name, which is a task's key; rename one"
        return "invalid", [Problem("duplicate_key", f"{task.place}: {cause}")]
    if not isinstance(task.parsed, TaskSpec):
        return "invalid", [Problem(task.parsed.code, f"{task.place}: {task.parsed}")]
    if placed.needs_windows:
        return "blocked", [Problem("needs_windows", "it needs Windows, and desktops run Linux")]
    problems = task.parsed.lacks(checkers, files) + [
        Problem("missing_asset", f"the pack lacks the file {asset}")
        for asset in task.assets
        if asset not in files
    ]
    problems += [
        Problem("lfs_pointer", f"{path} is only a Git LFS pointer; `git lfs pull` gets the file")
        for path in dict.fromkeys(task.files)
        if pointer_in(files, path)
    ]
    return "blocked" if problems else "ready", problems


def _text(definition: dict[str, JsonValue], key: str) -> str:
    value = definition.get(key)
    return str(value).strip() if isinstance(value, str | int) else ""


def _difficulty_in_name(stem: str) -> str:
    return stem[:2] if re.match(r"L[123]_", stem) else "unknown"


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    if len(line) <= _TITLE_LENGTH:
        return line
    # Cut at a space, unless the language does without them.
    return re.sub(r" \S{0,20}$", "", line[: _TITLE_LENGTH - 1]) + "…"
