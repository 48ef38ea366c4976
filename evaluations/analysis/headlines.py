"""Several studies' success rates at once, as the results give them for each study alone."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.contrib.auth.models import User

from evaluations.analysis.dimensions import grouped
from evaluations.analysis.tables import Cell, success_cell
from evaluations.analysis.trial_groups import Results, Scope, labelled
from evaluations.analysis.trial_rows import TrialRow
from evaluations.models import Study


class Headline(NamedTuple):
    trials: Sequence[TrialRow]
    rates: dict[str, Cell]
    """By agent. Empty until a trial has a result."""


class Headlines:
    """In a number of queries that grows with neither the studies nor their sessions."""

    def __init__(self, studies: Sequence[Study], viewer: User) -> None:
        self._names = {study.pk: study.name for study in studies}
        names = list(self._names.values())
        self.results = Results(Scope(studies=names, viewer=viewer), unplanned=True)
        self._trials = self.by_study(self.results.trials)

    def of(self, study: Study | None) -> Headline:
        """With no study, of the sessions that are in none."""
        # Again, since a label names only what tells a study's own rows apart.
        trials = labelled(self._trials[study.name if study else None], ())
        rows = grouped(trials, "agent") if any(trial.result for trial in trials) else {}
        return Headline(trials, {agent: success_cell(own) for agent, own in rows.items()})

    def by_study(self, trials: Iterable[TrialRow]) -> defaultdict[str | None, list[TrialRow]]:
        """A trial of a run within a study is under both names."""
        found = defaultdict(list)
        for trial in trials:
            for name in {trial.study, self._names.get(trial.planned_by or 0, trial.study)}:
                found[name].append(trial)
        return found
