"""The tasks in one file: a single one, a list of them, or JSON Lines."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath

from pydantic import JsonValue

from evaluations.packs import limits
from evaluations.packs.errors import InvalidTaskError
from evaluations.packs.jsontext import JsonError, find_line, parse_json, parse_json_lines
from evaluations.packs.settings import named_image
from evaluations.packs.tasks import TaskSpec, own_copy, parse_task

LINES_SUFFIXES = (".jsonl", ".ndjson")
TASK_SUFFIXES = (".json", *LINES_SUFFIXES)

_TASK_KEYS = {"evaluator", "instruction", "phases"}
_TASK_KEY_IN_TEXT = re.compile(rb"""\b(?:evaluator|instruction|phases)\W{0,3}:""")
_FIT_KEY = re.compile(r"[^/\\]{1,200}")


@dataclass(frozen=True)
class Candidate:
    """Something that may be a task."""

    path: str
    key: str
    data: JsonValue
    parsed: TaskSpec | InvalidTaskError
    has_task_keys: bool = True
    number: int = 0
    """Its place, from 1, in a file of several."""

    @property
    def place(self) -> str:
        return f"{self.path}, task {self.number}" if self.number else self.path

    @property
    def assets(self) -> list[str]:
        return self.parsed.assets if isinstance(self.parsed, TaskSpec) else []

    @property
    def files(self) -> list[str]:
        return named_files(self.parsed) if isinstance(self.parsed, TaskSpec) else []


def named_files(task: TaskSpec) -> list[str]:
    """All that the task may take from its pack, code aside."""
    return [*task.assets, *task.gold_files, *filter(None, map(own_copy, task.downloads()))]


def read_candidates(path: str, content: bytes) -> list[Candidate]:
    """Empty for well-formed JSON that is something else."""
    stem = PurePosixPath(path).stem
    try:
        entries = _entries(path, content)
    except JsonError as error:
        found = _TASK_KEY_IN_TEXT.search(content.replace(b"\0", b""))
        return [Candidate(path, stem, None, _parse(error), bool(found))]
    if len(entries) == 1:
        return [Candidate(path, stem, _data(entries[0]), _parse(entries[0], content))]
    ids = [_usable_id(entry) for entry in entries]
    uses = Counter(ids)
    return [
        Candidate(
            path,
            own_id if own_id and uses[own_id] == 1 else f"{own_id or stem[:200]}-{number}",
            _data(entry),
            _parse(entry),
            number=number,
        )
        for number, (entry, own_id) in enumerate(zip(entries, ids, strict=True), 1)
    ]


def _entries(path: str, content: bytes) -> list[JsonValue | JsonError]:
    entries: list[JsonValue | JsonError]
    try:
        data = parse_json(content)
    except JsonError:
        entries = _lines(path, content)
        if not entries:
            raise
    else:
        if isinstance(data, dict) and not _TASK_KEYS.isdisjoint(data):
            is_log = path.lower().endswith(LINES_SUFFIXES) and not _is_task(data)
            return [] if is_log else [data]
        listed = data.get("tasks") if isinstance(data, dict) else data
        entries = list(listed) if isinstance(listed, list) else []
    if not any(map(_is_task, entries)):
        return []
    if len(entries) > limits.MAX_TASKS:
        raise JsonError(f"a pack holds at most {limits.MAX_TASKS:,} tasks")
    return entries


def _lines(path: str, content: bytes) -> list[JsonValue | JsonError]:
    """Empty if the file is better taken for one broken value."""
    values = parse_json_lines(content)
    first = next(values, None)
    if not (_is_task(first) or path.lower().endswith(LINES_SUFFIXES)):
        return []
    entries = [first, *islice(values, limits.MAX_TASKS)]
    whole = sum(isinstance(entry, dict) for entry in entries)
    return entries if whole >= (1 if path.lower().endswith(LINES_SUFFIXES) else 2) else []


def _is_task(entry: JsonValue | JsonError) -> bool:
    return isinstance(entry, dict) and "evaluator" in entry


def _data(entry: JsonValue | JsonError) -> JsonValue:
    return None if isinstance(entry, JsonError) else entry


def _usable_id(entry: JsonValue | JsonError) -> str:
    value = entry.get("id") if isinstance(entry, dict) else None
    text = str(value).strip() if isinstance(value, str | int) else ""
    return text if text.isprintable() and _FIT_KEY.fullmatch(text) else ""


def _parse(entry: JsonValue | JsonError, content: bytes = b"") -> TaskSpec | InvalidTaskError:
    if isinstance(entry, JsonError):
        return InvalidTaskError("malformed_json", str(entry))
    try:
        # Not in `parse_task`, which must go on reading tasks stored when `image` meant nothing.
        if isinstance(entry, dict):
            named_image(entry)
        return parse_task(entry)
    except InvalidTaskError as error:
        line = error.unknown_type and find_line(content, "type", error.unknown_type)
        return InvalidTaskError(error.code, f"line {line}, {error}" if line else str(error))
