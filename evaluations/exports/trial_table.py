"""`trials.csv`, from which a reader of any format gets the figures of the results."""

import io
import json
from collections import Counter
from collections.abc import Iterator
from uuid import UUID

from django.contrib.auth.models import User

from evaluations.analysis.success_rates import measured
from evaluations.analysis.trial_groups import Results, Scope
from evaluations.analysis.trial_rows import TrialRow
from evaluations.exports.episodes import Row
from evaluations.exports.formats import ABOUT
from evaluations.exports.partial_export import PartialExport
from evaluations.exports.selection import Selection
from evaluations.exports.splits import split_of
from evaluations.models import Session
from evaluations.store.stale_summaries import refresh_derived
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


def write_trials(selection: Selection, viewer: User | None, draft: PartialExport) -> None:
    scope = Scope(
        selection.studies, selection.agents, viewer=viewer, pilots=bool(selection.sessions)
    )
    results = Results(scope)
    while refresh_derived(results.sessions, seconds=1):
        draft.pulse()
    trials = results.trials
    trial_ids = dict(Session.objects.values_list("id", "trial"))
    if selection.picks_sessions:
        picked = set(selection.matching(viewer=viewer).values_list("trial", flat=True))
        trials = [trial for trial in trials if trial.id and trial_ids.get(trial.id) in picked]
    draft.trials = trials
    draft.tally.results = Counter(trial.result for trial in trials)

    def rows() -> Iterator[Iterator[object]]:
        for trial in sorted(trials, key=lambda each: (each.id is None, each.created_at)):
            draft.pulse()
            yield map(_row(trial, trial_ids.get(trial.id) if trial.id else None).get, COLUMNS)

    # Excel takes a file for UTF-8 only by its mark.
    with draft.open(TRIALS_FILE) as file, io.TextIOWrapper(file, "utf-8-sig", newline="") as text:
        write_csv(text, [COLUMNS])
        write_csv(text, rows())


def _row(trial: TrialRow, trial_id: UUID | None) -> Row:
    pack, key = trial.task.identity
    measures = {column: _measure(trial, measure) for column, measure in _MEASURES.items()}
    return {
        "trial": trial_id,
        "session": trial.id,
        "label": trial.agent,
        "agent": trial.setup.agent,
        "agent_version": trial.setup.agent_version,
        "conditions": json.dumps(trial.setup.conditions),
        "user_kind": trial.user_kind,
        "study": trial.study,
        "pack": pack,
        "task": key,
        "task_version": trial.content,
        "domain": trial.task.domain,
        "difficulty": trial.task.level,
        "split": split_of(key),
        "standing": trial.standing,
        "result": trial.result,
        "rechecked": trial.rechecked,
        "attempts": len(trial.endings),
        "usage_is_partial": trial.usage_is_partial,
        "flags": " ".join(trial.flags),
    } | (measures if trial.id else {})


def _measure(trial: TrialRow, measure: str) -> float | None:
    return next((value for _, value in measured([trial], measure)), None)
