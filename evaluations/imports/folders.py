"""Finding and reading the result folders of OSWorld and DeskCraft."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from evaluations.imports import limits
from evaluations.imports.errors import BadResultError, PointerError, quoted
from evaluations.imports.layouts import Layout, Names, is_trial
from evaluations.imports.log_rows import Row, count, moment, read_log
from evaluations.imports.report import Report
from evaluations.imports.sources import Source
from evaluations.packs.jsontext import JsonError, parse_json, parse_json_lines
from evaluations.text import decode

LOGS = ("traj.jsonl", "trajectory.jsonl", "traj.json")
_RESULTS = ("result.txt", "score.txt", "reward.txt", "result.json")
_TELLING_FILES = (*LOGS, "result.txt", "interaction_log.json", "task_instruction.jsonl")
_SCORE_FIELDS = ("score", "reward", "result", "success")
_ACTORS = {"person": "rater:unknown", "script": "script"}
_DATA = (".json", ".jsonl", ".txt")
_MOST_NAMED = 12


@dataclass(frozen=True)
class Message:
    text: str
    phase: int
    turn: int
    """How many decisions the agent had made."""
    at: datetime | None
    clarifies: bool
    actor: str


@dataclass
class Run:
    folder: str
    """Its log's path in the source, with a slash at the end unless it is empty."""
    agent: str
    domain: str
    key: str
    trial: str
    score: float | None = None
    crash: str = ""
    instruction: str = ""
    interactive: bool = False
    phase_count: int = 1
    first_screen: str = "initial_state.png"
    has_log: bool = False
    is_out_of_steps: bool = False
    ours: dict[str, Any] | None = None
    """What our own `osworld` export says of it. Its logs have every question and exact steps."""
    rows: list[Row] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    """The first is the instruction."""
    warnings: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    """Those that were read."""
    unknown_fields: set[str] = field(default_factory=set)

    @property
    def first_words(self) -> str:
        return self.instruction or (self.messages[0].text if self.messages else "")


def find_folders(source: Source) -> list[str]:
    named = [(path.removesuffix(name := path.rpartition("/")[2]), name) for path in source]
    found = {folder for folder, name in named if name in _TELLING_FILES}
    # A run that died in its setup leaves only a log, beside the folders of other tasks.
    domains = {_parent(folder) for folder in found if folder}
    logged = {folder for folder, name in named if name == "runtime.log" and folder}
    found |= {folder for folder in logged if _parent(folder) in domains}
    return sorted(found)


def split_results_and_summaries(
    source: Source, found: list[str]
) -> tuple[dict[str, str], list[str]]:
    """Each result's folder with that of its log, and the folders that only sum up others."""
    inner, known = defaultdict(list), set(found)
    for folder in found:
        outer = folder
        while outer:
            if (outer := _parent(outer)) in known:
                inner[outer].append(folder)
    results, summaries = {folder: folder for folder in found}, []
    for outer, (first, *rest) in inner.items():
        is_own = not rest and _parent(first) == outer and not is_trial(first[len(outer) : -1])
        if is_own and _first_of(source, outer, _RESULTS) and not _first_of(source, first, _RESULTS):
            results[outer] = outer if _first_of(source, outer, LOGS) else first
            results.pop(first, None)
        else:
            summaries.append(outer)
            results.pop(outer, None)
    return results, summaries


def read_run(source: Source, folder: str, log_folder: str, names: Names) -> Run:
    run = Run(log_folder, names.agent, names.domain, names.task, names.trial)
    for path, read, is_vital in (
        (_first_of(source, folder, ["deskcraft.json"]), _read_ours, False),
        (_first_of(source, folder, _RESULTS), _read_result, True),
        (_first_of(source, folder, ["task_instruction.jsonl"]), _read_instruction, False),
        (_first_of(source, folder, ["instruction.txt"]), _read_plain_instruction, False),
        (_first_of(source, log_folder, LOGS), _read_rows, False),
        (_first_of(source, folder, ["interaction_log.json"]), _read_messages, False),
    ):
        if not path:
            continue
        run.files.append(name := path.rpartition("/")[2])
        try:
            content = source.read(path, limits.MAX_LOG_BYTES)
        except PointerError as error:
            if is_vital:
                raise
            run.warnings.append(f"{error}. The score is imported without it.")
            continue
        try:
            read(run, content)
        except (BadResultError, JsonError, UnicodeError) as error:
            raise BadResultError(f"{name}: {error}") from None
    if run.score is None and not run.crash:
        run.warnings.append("It has no result, so it counts as an error.")
    phases = [each.phase or 1 for each in run.rows]
    run.phase_count = max([run.phase_count, *phases])
    if max([run.phase_count, *(each.phase for each in run.messages)]) > limits.MAX_PHASES:
        raise BadResultError(f"it has more than {limits.MAX_PHASES} phases")
    return run


def _first_of(source: Source, folder: str, names: Sequence[str]) -> str:
    return next((folder + name for name in names if folder + name in source), "")


def _parent(folder: str) -> str:
    """With its slash, unless it is the top."""
    return folder[: folder.rfind("/", 0, -1) + 1]


def _read_ours(run: Run, content: bytes) -> None:
    if isinstance(about := parse_json(content), dict):
        run.ours = about
        run.agent, run.domain, run.key = map(unquote, (run.agent, run.domain, run.key))


def _read_result(run: Run, content: bytes) -> None:
    if not (text := decode(content).strip()):
        return
    if text.startswith("{") and isinstance(fields := parse_json(content), dict):
        if not (name := next((each for each in _SCORE_FIELDS if each in fields), None)):
            raise BadResultError(f"it has none of the fields {', '.join(_SCORE_FIELDS)}")
        if fields[name] is None:
            return
        text = str(fields[name])
    with suppress(ValueError):
        # Some checkers return a bool, which upstream writes as it is.
        run.score = float({"true": "1", "false": "0"}.get(text.lower(), text))
    if run.score is None or not 0 <= run.score <= 1 + 1e-6:
        raise BadResultError(f"{quoted(text)} is not a score from 0 to 1")


def _read_instruction(run: Run, content: bytes) -> None:
    """Each attempt appends a value, some with no line break."""
    for value in parse_json_lines(content):
        if isinstance(value, JsonError):
            raise value
        if isinstance(value, dict):
            run.instruction = str(value.get("instruction") or "")
            run.interactive = value.get("interactive") is True
            run.phase_count = count(value.get("phases")) or 1


def _read_plain_instruction(run: Run, content: bytes) -> None:
    run.instruction = run.instruction or decode(content).strip()


def _read_rows(run: Run, content: bytes) -> None:
    log = read_log(decode(content), run.files[-1])
    run.rows, run.crash, run.has_log = log.rows, log.crash, log.is_understood
    run.instruction = run.instruction or log.instruction
    run.first_screen = log.first_screen or run.first_screen
    run.unknown_fields = log.unknown_fields
    run.warnings += log.warnings


def _read_messages(run: Run, content: bytes) -> None:
    entries = parse_json(content)
    if not isinstance(entries, list) or len(entries) > limits.MAX_LOG_ROWS:
        raise BadResultError(f"it is not a list of at most {limits.MAX_LOG_ROWS:,} messages")
    for number, entry in enumerate(entries, 1):
        if not (isinstance(entry, dict) and "user_message" in entry):
            raise BadResultError(f"entry {number} has no “user_message”")
        phase, turn = count(entry.get("phase")) or 1, count(entry.get("step")) or 0
        text = str(entry["user_message"] or "")
        at = moment(entry.get("timestamp"))
        phase += bool(run.ours and entry.get("phase_complete"))
        actor = _ACTORS.get(str(entry.get("made_by")), "model:simulator")
        run.messages.append(Message(text, phase, turn, at, entry.get("type") == "clarify", actor))
    run.interactive = run.interactive or bool(entries)


class Notes:
    """What was not understood in the folders. What many of them share is said once."""

    def __init__(self, source: Source, layout: Layout, summaries: list[str]) -> None:
        self._layout = layout
        self._places: dict[str, list[str]] = defaultdict(list)
        self._files = defaultdict(list)
        self._unread: Counter[str] = Counter()
        self._fields: Counter[str] = Counter()
        self._example: tuple[str, Run] | None = None
        for path in source:
            if path.endswith(_DATA):
                name = path.rpartition("/")[2]
                self._files[path.removesuffix(name)].append(name)
        for folder in summaries:
            inside = "It is left out as a summary, since there are results inside it."
            self._places[inside].append(folder.rstrip("/") or source.above[-1])

    def add(self, folder: str, place: str, run: Run) -> None:
        for warning in run.warnings:
            self._places[warning].append(place)
        self._unread.update(each for each in self._files[folder] if each not in run.files)
        self._fields.update(run.unknown_fields)
        if not self._example and (run.trial or not run.domain or self._layout.is_a_guess):
            self._example = place, run

    def tell(self, report: Report) -> None:
        if self._example:
            place, run = self._example
            parts = {"agent": run.agent, "domain": run.domain, "task": run.key, "trial": run.trial}
            read = ", ".join(f"{role} “{name}”" for role, name in parts.items() if name)
            wrong = "If that is wrong, give a layout, such as agent/domain/task/trial."
            report.warn(place, f"Read as {read}, and the others alike. {wrong}")
        if self._unread:
            report.warn("files", f"Not read: {_named(self._unread)}.")
        if self._fields:
            report.warn("logs", f"Fields that were not understood: {_named(self._fields)}.")
        for warning, (first, *rest) in self._places.items():
            report.warn(f"{first} and {len(rest):,} more" if rest else first, warning)


def _named(found: Counter[str]) -> str:
    names = sorted(found, key=lambda name: (-found[name], name))
    more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
    return ", ".join(name[:40] for name in names[:_MOST_NAMED]) + more
