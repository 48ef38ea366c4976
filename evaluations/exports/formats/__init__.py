"""One module a format, each with a `FORMAT`. One that has the native style has a `NATIVE` too."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module

from evaluations.exports.episodes import Episode, Row
from evaluations.exports.partial_export import PartialExport
from evaluations.protocol.turns import Decision, Turn

ABOUT = {
    "session": "The session's id",
    "study": "Its study, if it had one",
    "pack": "The task's pack",
    "task": "The task's key",
    "domain": "The task's domain",
    "difficulty": "The task's level",
    "agent": "The agent's name",
    "user_kind": "The user: `rater`, `script`, `model`, `mixed`, or `human` with no agent",
    "outcome": "How it ended: `passed`, `failed`, `cancelled` or `error`. Count `result` instead",
    "score": "The check's, from 0 to 1",
    "assisted": "A person drove the desktop, or it is a branch",
    "off_brief": "The rater asked for something that the check does not look for",
    "parent": "The session that a branch came from",
    "trial": "The trial that it is an attempt at. A branch, a practice and an audit have none",
    "standing": "What it means for its trial, such as `passed`, `taken_over` or `provider_fault`",
    "decides_trial": "It is the one attempt by which its trial is counted",
    "result": "Its trial's, `passed` or `failed`, on that attempt alone. Rates count these",
    "agent_version": "Tells apart agents of one name that differ in model, prompt, options or code",
    "conditions": "The rules, the kind of user and the limits, as JSON",
    "task_version": "The hash of the task as last checked. Two that differ are no repeats",
    "flags": "Findings by a rule, such as `loop` or `touched_check`, parted by spaces",
    "latest_outcome": "`outcome`, by the latest check",
    "latest_score": "`score`, by the latest check",
    "tokens": "The agent's and the simulated user's. Null if nobody counted them",
    "total_cost": "Of both, in US dollars. Null if it is unknown",
    "usage_is_partial": "Its tokens and cost are lower bounds",
}
"""The fields of `Episode.about`."""


@dataclass(frozen=True)
class Format:
    write: Callable[[Iterable[Episode], PartialExport], None]
    names: tuple[str, ...]
    """What it writes that must not meet a user's own files. A reader starts from the first."""
    unit: str
    reading: str
    """A code block's language, and on the next lines its text."""
    fields: Mapping[str, str]
    limits: tuple[str, ...]
    """The first says what it leaves out, and so explains why a session gave nothing."""
    order: tuple[str, ...] = ()
    """Columns to sort the sessions by, before their age."""
    keeps_practice: bool = False


def format_named(name: str, style: str = "neutral") -> Format:
    module = import_module(f"{__name__}.{name}")
    found: Format = module.NATIVE if style == "native" else module.FORMAT
    return found


BASIS = "Why it counts as good, if it does: `labelled` right, a person `took` it, or `passed`"
CORRECTED = "The user corrected the agent later in its turn or phase, so no pass vouches for it"


def verdicts_on(decision: Decision, episode: Episode) -> Row:
    return {
        "objection": decision.objection,
        "corrected": decision.corrected,
        "basis": episode.basis_of(decision),
    }


def labels_on(turn: Turn) -> list[Row]:
    return [{"label": each.label, "rater": each.rater, "made_by": "person"} for each in turn.labels]
