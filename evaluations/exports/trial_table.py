"""`trials.csv`, from which a reader of any format gets the figures of the results."""

import io
import json
from collections import Counter
from collections.abc import Iterator
from uuid import UUID

from django.contrib.auth.models import User

from evaluations.analysis.success_rates import measured
from evaluations.analysis.trial_groups import Results, Scope
from evaluations.analysis.trial_rows import Fact
from evaluations.exports.episodes import Row
from evaluations.exports.formats import ABOUT
from evaluations.exports.partial_export import Draft
from evaluations.exports.selection import Selection
from evaluations.exports.splits import split_of
from evaluations.models import Session
from evaluations.text import write_csv

TRIALS_FILE = "trials.csv"
COLUMNS = {
    "trial": "Its id. Empty if it has not started",
    "session": "The attempt that decides it, which the measures below are of",
    "label": "Its row in the results: one agent version under one set of conditions",
    **{name: ABOUT[name] for name in ("agent", "agent_version", "conditions", "user_kind")},
    **{name: ABOUT[name] for name in ("study", "pack", "task", "task_version")},
    **{name: ABOUT[name] for name in ("domain", "difficulty")},
    "split": "The task's",
    "standing": "Such as `passed`, `taken_over`, `provider_fault` or `not_started`",
    "result": "`passed` or `failed`. Empty if it has none",
    "score": "By the latest check. 0 for a miss that no check decided",
    "rechecked": "A later check changed its outcome",
    "attempts": "Its sessions that have ended",
    "steps": "The agent's decisions. A measure that nobody counted is empty",
    "actions": "Those that reached the desktop",
    "working_seconds": "The agent's own time",
    **{name: ABOUT[name] for name in ("tokens", "total_cost", "usage_is_partial", "flags")},
}
_MEASURES = {
    "score": "score",
    "steps": "steps",
    "actions": "actions",
    "working_seconds": "seconds",
    "tokens": "tokens",
    "total_cost": "cost",
}


def write_trials(selection: Selection, viewer: User | None, draft: Draft) -> None:
    facts = Results(Scope(selection.studies, selection.agents, viewer=viewer)).trials
    trials = dict(Session.objects.values_list("id", "trial"))
    if selection.picks_sessions:
        picked = set(selection.matching(viewer=viewer).values_list("trial", flat=True))
        facts = [fact for fact in facts if fact.id and trials.get(fact.id) in picked]
    draft.tally.results = Counter(fact.result for fact in facts)

    def rows() -> Iterator[Iterator[object]]:
        for fact in sorted(facts, key=lambda each: (each.id is None, each.created_at)):
            draft.pulse()
            yield map(_row(fact, trials.get(fact.id) if fact.id else None).get, COLUMNS)

    # Excel takes a file for UTF-8 only by its mark.
    with draft.open(TRIALS_FILE) as file, io.TextIOWrapper(file, "utf-8-sig", newline="") as text:
        write_csv(text, [COLUMNS])
        write_csv(text, rows())


def _row(fact: Fact, trial: UUID | None) -> Row:
    pack, key = fact.task.identity
    measures = {column: _measure(fact, measure) for column, measure in _MEASURES.items()}
    return {
        "trial": trial,
        "session": fact.id,
        "label": fact.agent,
        "agent": fact.setup.agent,
        "agent_version": fact.setup.agent_version,
        "conditions": json.dumps(fact.setup.conditions),
        "user_kind": fact.user_kind,
        "study": fact.study,
        "pack": pack,
        "task": key,
        "task_version": fact.content,
        "domain": fact.task.domain,
        "difficulty": fact.task.level,
        "split": split_of(key),
        "standing": fact.standing,
        "result": fact.result,
        "rechecked": fact.rechecked,
        "attempts": len(fact.endings),
        "usage_is_partial": fact.usage_is_partial,
        "flags": " ".join(fact.flags),
    } | (measures if fact.id else {})


def _measure(fact: Fact, measure: str) -> float | None:
    return next((value for _, value in measured([fact], measure)), None)
