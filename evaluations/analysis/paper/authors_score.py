"""The mean score, as the harness of DeskCraft and OSWorld and their `show_result.py` give it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple
from uuid import UUID

from evaluations.analysis.paper.records import Record
from evaluations.analysis.trial_rows import TrialRow
from evaluations.protocol.events import CheckFinished
from evaluations.sessions.trials import Standing

Scores = Mapping[UUID | None, float]
"""By the session that decides each trial. A trial that is left out is not here."""

_BROKEN = (Standing.BROKEN_BY_AGENT, Standing.UNEXPLAINED, Standing.TASK_FAULT)


class MeanScore(NamedTuple):
    mean: float | None
    tasks: int
    """Those that have a score."""
    scored: Sequence[TrialRow]
    left_out: int


def scores_of(trials: Sequence[TrialRow], records: Mapping[UUID, Record]) -> Scores:
    found = {}
    for trial in trials:
        record = records.get(trial.id) if trial.id else None
        score = authors_score(trial.standing, trial.credit, record.verdict if record else None)
        if score is not None:
            found[trial.id] = score
    return found


def mean_score(trials: Sequence[TrialRow], scores: Scores) -> MeanScore:
    """Their harness keeps one score for a task, so a task counts once, with its repeats' mean."""
    scored = [trial for trial in trials if trial.id in scores]
    by_task = defaultdict(list)
    for trial in scored:
        by_task[trial.task.identity].append(scores[trial.id])
    mean = fmean(map(fmean, by_task.values())) if by_task else None
    return MeanScore(mean, len(by_task), scored, len(trials) - len(scored))


def authors_score(
    standing: str | None, credit: float | None, verdict: CheckFinished | None
) -> float | None:
    """Their harness writes no score once anything raises, whoever is to blame."""
    if standing not in _BROKEN:
        return credit
    if verdict is None:
        return None
    # Their getters do not raise on work that is too large, unreadable or will not run.
    return _lenient_score(verdict) if verdict.score is None else verdict.score


def _lenient_score(verdict: CheckFinished) -> float | None:
    """It takes the metrics in order, and scores even a broken command's output."""
    decisive, scores = float(verdict.conjunction == "or"), []
    for item in verdict.items:
        score = item.lenient_score if item.score is None else item.score
        if score is None or score == decisive:
            return score
        scores.append(score)
    if not scores:
        return None
    return max(scores) if verdict.conjunction == "or" else fmean(scores)
