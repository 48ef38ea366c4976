"""One agent's trials in a study that drew the raters' tasks, and whether they are random."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from uuid import UUID

import numpy as np

from evaluations.analysis import prediction_powered
from evaluations.analysis.prediction_powered import Sample
from evaluations.analysis.statistics import Estimate
from evaluations.analysis.success_rates import with_result
from evaluations.analysis.trial_rows import TrialRow
from evaluations.models import Study
from evaluations.sessions.trials import Standing, attempts, trials_of
from evaluations.studies.rater_draw import (
    FEWEST_RATERS,
    FEWEST_TASKS,
    MOST_IN_DOUBT,
    RaterDraw,
    TaskName,
)
from evaluations.text import counted


class DrawnStudy:
    """What the rows of its trials do not tell."""

    def __init__(self, study: Study) -> None:
        self.study, self.draw = study, RaterDraw.model_validate(study.rater_draw)
        self.name = study.name
        self._retried: set[UUID] = set()
        self.restarted: set[UUID] = set()
        """The deciding sessions of trials that a rater left after the agent had begun."""
        for trial in trials_of(study.sessions.all()).values():
            if trial.is_tried_again:
                self._retried.add(trial.decider.id)
            if any(
                each.standing in (Standing.STOPPED, Standing.UNANSWERED) and each.uses_a_try
                for each in trial.attempts
            ):
                self.restarted.add(trial.decider.id)

    def planned(self, trial: TrialRow) -> bool:
        """Not a session or a run that somebody added by choice. An import cannot tell those."""
        if self.study.launched_at:
            return trial.planned_by == self.study.pk
        return trial.study == self.name

    def of_agent(self, real: list[TrialRow], simulated: list[TrialRow]) -> "DrawnTrials":
        return DrawnTrials(self, filter(self.planned, real), filter(self.planned, simulated))

    def is_open(self, trial: TrialRow) -> bool:
        waits = trial.standing == Standing.NOT_STARTED or trial.id in self._retried
        return trial.standing == Standing.RUNNING or (waits and self.study.state in Study.UNDER_WAY)

    @cached_property
    def refusal(self) -> str:
        study, draw = self.study, self.draw
        if (study.seed, study.rater_share) != (draw.seed, draw.share):
            return "The study’s seed or share was changed after the draw."
        if draw.replaces:
            return (
                f"The tasks were drawn again: the study {draw.replaces[0]} had drawn them "
                "with another seed, and was unfinished."
            )
        if not study.launched_at:
            own = attempts(study.sessions.exclude(user_kind="human"))
            if (count := own.values("trial").order_by().distinct().count()) != draw.trials:
                return (
                    f"The import has {counted(count, 'trial')}, and the study had {draw.trials:,}."
                )
        return ""


@dataclass(frozen=True)
class Estimates:
    with_people: Estimate
    raters_alone: Estimate
    sessions_saved: int


class DrawnTrials:
    def __init__(
        self, study: DrawnStudy, real: Iterable[TrialRow], simulated: Iterable[TrialRow]
    ) -> None:
        self._study, self._draw = study, study.draw
        # Whether a task can run is judged by the simulation, which meets drawn and undrawn alike.
        self._predicting = {
            task: trials
            for task, trials in _by_task(simulated).items()
            if any(trial.standing != Standing.TASK_FAULT for trial in trials)
        }
        self.simulated = [trial for each in self._predicting.values() for trial in each]
        self.real = [trial for trial in real if trial.task.identity in self._predicting]
        self.tasks = len(self._predicting)
        self.drawn = sorted(filter(self._draw.holds, self._predicting))
        self.raters = len({trial.rater for trial in with_result(self.real)} - {None})
        self._planned = len(self.drawn) * self._draw.repeats
        self.in_doubt = self._planned - sum(map(self._is_sure, self.real))
        """Drawn trials whose loss, or second start, may have had to do with how they went."""

    @cached_property
    def refusal(self) -> str:
        """Empty if the raters' trials can stand for all tasks."""
        if self._study.refusal:
            return self._study.refusal
        if any(
            not self._draw.holds(task) or len(trials) > self._draw.repeats
            for task, trials in _by_task(self.real).items()
        ):
            return "Raters played trials that the study did not draw."
        if len(self.drawn) == self.tasks:
            return "Raters had every task, so the simulation has none to add."
        if len(self.drawn) < FEWEST_TASKS:
            return f"Raters had {counted(len(self.drawn), 'task')}, and it takes {FEWEST_TASKS}."
        if waiting := sum(map(self._study.is_open, self.real)):
            return (
                f"Raters have {waiting:,} of {self._planned:,} trials to go. "
                "Those that finish first are no random sample."
            )
        if waiting := sum(map(self._study.is_open, self.simulated)):
            return f"The simulated user has {counted(waiting, 'trial')} to go."
        if self.in_doubt > MOST_IN_DOUBT * self._planned:
            return (
                f"{self.in_doubt:,} of the {self._planned:,} drawn trials have no result, or were "
                "begun again after a rater left. The rest may be the easier ones."
            )
        if self.raters < FEWEST_RATERS:
            return f"Only {counted(self.raters, 'rater')} played, and it takes {FEWEST_RATERS}."
        return ""

    def estimates(self) -> Estimates:
        """Only without a refusal. An interval holds whatever the trials in doubt would give."""
        sample = self._sample()
        weight = prediction_powered.tuned_weight(sample)
        worst, best = self._sample(doubtful=0), self._sample(doubtful=1)

        def estimate(trust: prediction_powered.Floats, count: int) -> Estimate:
            rates = [prediction_powered.rate(each, trust) for each in (sample, worst, best)]
            ends = min(float(each.low) for each in rates), max(float(each.high) for each in rates)
            return Estimate(float(rates[0].value), count, ends)

        return Estimates(
            estimate(weight, self.tasks),
            estimate(0 * weight, len(with_result(self.real))),
            int(prediction_powered.trials_saved(sample)),
        )

    def _is_sure(self, trial: TrialRow) -> bool:
        return bool(trial.result) and trial.id not in self._study.restarted

    def _sample(self, doubtful: int | None = None) -> Sample:
        """`doubtful` stands for each result in doubt. Otherwise a lost one is the others' mean."""
        shape, real = (len(self.drawn), self._draw.repeats), _by_task(self.real)
        results = np.full(shape, _pass_share(self.real, 0) if doubtful is None else doubtful, float)
        # A trial that nobody is known to have played keeps a negative number of its own.
        raters = -1 - np.arange(results.size).reshape(shape)
        for row, task in enumerate(self.drawn):
            for column, trial in enumerate(real[task]):
                if trial.result and (doubtful is None or self._is_sure(trial)):
                    results[row, column] = trial.passed
                if trial.result and trial.rater:
                    raters[row, column] = trial.rater
        # Any prediction is valid that does not depend on the draw, so a lost one does no harm.
        usual = _pass_share(self.simulated, 0)
        predicted = {task: _pass_share(each, usual) for task, each in self._predicting.items()}
        return Sample(
            results,
            np.unique(raters, return_inverse=True)[1].reshape(shape),
            np.array([predicted.pop(task) for task in self.drawn], float),
            np.array(list(predicted.values()), float),
        )


def _by_task(trials: Iterable[TrialRow]) -> dict[TaskName, list[TrialRow]]:
    found = defaultdict(list)
    for trial in trials:
        found[trial.task.identity].append(trial)
    return found


def _pass_share(trials: Sequence[TrialRow], otherwise: float) -> float:
    decided = with_result(trials)
    return fmean(trial.passed for trial in decided) if decided else otherwise
