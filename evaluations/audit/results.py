"""How far a task came in its audit, and what is wrong with it: singly, and by domain."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from evaluations.audit.start import sessions_of, was_cut_short
from evaluations.models import Audit, Session, Task
from evaluations.packs.errors import Problem
from evaluations.protocol.events import CheckFinished, DesktopReady, SessionEnded, parse_event
from evaluations.sessions.planning import UNTRUSTED, UNTRUSTED_REACH

Progress = Literal["not_tried", "running", "refused", "done"]

SYSTEM_FAULT = "system_fault"

_LABELS = {
    "bad_step": "malformed step",
    "check_error": "check cannot run",
    "check_needs_shell": "check lacks a shell",
    "check_reports_error": "check reports an error",
    "check_syntax": "syntax error in a check",
    "missing_asset": "missing file",
    "missing_gold": "missing gold file",
    "online_library": "check needs an online library",
    "scores_untouched": "scores above 0 untouched",
    "solution_key": "unknown key in the solution",
    "step_needs_shell": "step lacks a shell",
    "step_syntax": "syntax error in a step",
}
_DOWNLOAD_STEP = re.compile(r"config step \d+ \(download\)")
# A checker that complains of missing work is doing its job. These are faults of its own.
_OWN_FAULT = re.compile(
    r"^.*(?:\b(?:ModuleNotFound|Import|Name|UnboundLocal|Syntax)Error\b|No module named"
    r"|command not found|: \d+: [^/\n:]+: not found"
    r"|is not defined|Bad substitution|: Syntax error).*$",
    re.MULTILINE,
)


@dataclass
class Result:
    task: Task
    progress: Progress = "not_tried"
    set_up: bool = False
    score: float | None = None
    """With nothing done. None if there was no verdict."""
    solution_score: float | None = None
    findings: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    refusal: str = ""
    reason: str = "not tried"
    """Why there is no verdict, in a few words that other tasks may share."""

    def as_json(self) -> dict[str, Any]:
        return {
            "key": self.task.key,
            "domain": self.task.domain,
            "status": self.task.status,
            **{name: value for name, value in vars(self).items() if name != "task"},
            "findings": [asdict(finding) for finding in self.findings],
        }


class Tally:
    def __init__(self, domain: str, results: Sequence[Result]) -> None:
        self.domain = domain
        self.tasks = len(results)
        self.ready = sum(result.task.status == Task.Status.READY for result in results)
        self.set_up = sum(result.set_up for result in results)
        self.verdict = sum(result.score is not None for result in results)
        self.reasons = dict(Counter(r.reason for r in results if r.score is None).most_common())
        """One for each task without a verdict, the commonest first."""

    @property
    def rest(self) -> str:
        return "; ".join(f"{reason} ({count})" for reason, count in self.reasons.items())


def by_domain(results: Sequence[Result]) -> list[Tally]:
    domains = defaultdict(list)
    for result in results:
        domains[result.task.domain].append(result)
    return [Tally(domain, domains[domain]) for domain in sorted(domains)]


def count_findings(results: Sequence[Result]) -> dict[str, int]:
    """How many tasks have each kind."""
    codes = (code for each in results for code in sorted({found.code for found in each.findings}))
    return dict(Counter(codes).most_common())


def label(code: str) -> str:
    return _LABELS.get(code, code.replace("_", " "))


def read_results(tasks: Sequence[Task]) -> list[Result]:
    stored = Audit.objects.select_related("untouched", "solved").filter(task__in=tasks)
    audits = {audit.task_id: audit for audit in stored}
    return [_read(task, audits.get(task.pk)) for task in tasks]


def _read(task: Task, audit: Audit | None) -> Result:
    result = Result(task, findings=[Problem(**problem) for problem in task.problems])
    if audit:
        result.findings += [Problem(**flaw) for flaw in audit.flaws]
    if task.problems:
        result.progress, result.reason = "refused", label(result.findings[0].code)
    elif audit and audit.refusal and not _was_trusted_since(task, audit):
        result.progress, result.reason = "refused", audit.refusal_label
        result.refusal = audit.refusal
    elif audit and audit.untouched:
        _read_sessions(result, audit, audit.untouched)
    return result


def _was_trusted_since(task: Task, audit: Audit) -> bool:
    return audit.refusal_label in (UNTRUSTED, UNTRUSTED_REACH) and task.pack.trusted


def _read_sessions(result: Result, audit: Audit, untouched: Session) -> None:
    sessions = sessions_of(audit)
    if any(session.stage != "ended" for session in sessions):
        result.progress, result.reason = "running", "still running"
        return
    if any(map(was_cut_short, sessions)):
        return
    ready, check, end = _key_events(untouched)
    result.progress, result.set_up, result.score = "done", ready is not None, end.score
    result.warnings = [warning for each in (ready, check) if each for warning in each.warnings]
    found = list(_untouched_findings(check, end))
    result.reason = label(found[0].code) if end.score is None else ""
    result.findings += found
    if audit.solved:
        _, _, solved = _key_events(audit.solved)
        result.solution_score = solved.score
        if solved.blame == "infrastructure":
            result.findings.append(Problem(SYSTEM_FAULT, solved.cause))
        elif solved.outcome != "passed" and (ready or solved.end_reason != "setup_failed"):
            cause = solved.cause or f"it scores {solved.score:g}"
            result.findings.append(Problem("solution_fails", f"the solution fails: {cause}"))


def _key_events(session: Session) -> tuple[DesktopReady | None, CheckFinished | None, SessionEnded]:
    rows = session.events.filter(kind__in=["desktop_ready", "check_finished", "session_ended"])
    events: dict[str, Any] = {row.kind: parse_event(json.loads(row.body)) for row in rows}
    return events.get("desktop_ready"), events.get("check_finished"), events["session_ended"]


def _untouched_findings(check: CheckFinished | None, end: SessionEnded) -> Iterator[Problem]:
    if end.score is None:
        stage = "check_error" if check else "setup_failed"
        if not check and _DOWNLOAD_STEP.match(end.cause):
            stage = "download_failed"
        yield Problem(SYSTEM_FAULT if end.blame == "infrastructure" else stage, end.cause)
        return
    if end.outcome == "passed":
        yield Problem("passes_untouched", "the check passes although nothing was done")
    elif end.score > 0:
        yield Problem("scores_untouched", f"it scores {end.score:.3g} although nothing was done")
    for item in check.items if check else ():
        if item.error:
            yield Problem("check_error", f"{item.metric} could not be evaluated: {item.error}")
        elif fault := _OWN_FAULT.search(f"{item.log}\n{item.actual or ''}"):
            yield Problem("check_reports_error", f"{item.metric}: {fault[0].strip()[:300]}")
    for warning in check.warnings if check and not any(i.error for i in check.items) else ():
        if fault := _OWN_FAULT.search(warning):
            yield Problem("check_reports_error", fault[0].strip()[:300])
