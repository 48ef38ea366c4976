"""How often each kind of finding occurs, by agent, among the trials that have a result."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from uuid import UUID

from evaluations.analysis.trial_groups import Results
from evaluations.analysis.trial_rows import TrialRow
from evaluations.findings.scanner_accuracy import Accuracy, of_scanners
from evaluations.flags.kinds import FLAGS
from evaluations.models import Finding, ScanAnswer, Scanner, Tag, TagReview
from evaluations.sessions.exportable import exportable

Source = Finding.Source
NONE = "none"
"""In place of a source, for the failed trials that nothing explains."""


class Bar(NamedTuple):
    agent: str
    trials: Sequence[TrialRow]
    """Those whose deciding session has the finding, newest first."""
    of: int

    @property
    def failed(self) -> int:
        return sum(not trial.passed for trial in self.trials)

    @property
    def share(self) -> float | None:
        return len(self.trials) / self.of if self.of else None


@dataclass(frozen=True)
class Cause:
    source: str
    name: str
    title: str
    meaning: str
    bars: Sequence[Bar]
    scanner: Scanner | None = None
    accuracy: Accuracy | None = None
    """Of a scanner, on all the sessions that the viewer may see."""

    @property
    def trials(self) -> int:
        return sum(len(bar.trials) for bar in self.bars)

    @property
    def of(self) -> int:
        return sum(bar.of for bar in self.bars)

    @property
    def is_model_labelled(self) -> bool:
        return self.source == Source.SCANNER

    def as_json(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "name": self.name,
            "model_labelled": self.is_model_labelled,
            **({"accuracy": self.accuracy.as_data()} if self.accuracy else {}),
            "trials": self.trials,
            "of": self.of,
            "agents": [
                {"agent": bar.agent, "trials": len(bar.trials), "failed": bar.failed, "of": bar.of}
                for bar in self.bars
            ],
        }


class Counts:
    """In a number of queries that does not grow with the sessions. Flags must be up to date."""

    def __init__(self, results: Results) -> None:
        self.results = results
        kept_back = results.to_judge
        self.sessions = results.sessions.exclude(id__in=kept_back)
        self.kept_back = len(kept_back)
        judged = {
            agent: [trial for trial in trials if trial.result and trial.id not in kept_back]
            for agent, trials in results.outcomes_by_agent.items()
        }
        self.by_agent = {agent: trials for agent, trials in judged.items() if trials}
        self.trials = sum(map(len, self.by_agent.values()))

    @cached_property
    def _sessions(self) -> dict[tuple[str, str], set[UUID]]:
        found = defaultdict(set)
        rows = exportable(Finding.objects.filter(session__in=self.results.sessions.values("id")))
        for source, name, session in rows.values_list("source", "name", "session").distinct():
            found[source, name].add(session)
        return found

    @cached_property
    def causes(self) -> list[Cause]:
        """The commonest first."""
        causes = [self.cause(source, name) for source, name in self._sessions]
        found = [each for each in causes if each.trials]
        return sorted(found, key=lambda each: (-each.trials, each.source, each.name))

    def cause(self, source: str, name: str) -> Cause:
        if source == NONE:
            return self.unexplained
        if source == Source.SCANNER:
            return self._scanned(name)
        title, meaning = name, self._tags.get(name, "") if source == Source.TAG else ""
        if source == Source.FLAG and name in FLAGS:
            title, meaning = FLAGS[name]
        return Cause(
            source, name, title, meaning, self._bars(self._sessions.get((source, name), ()))
        )

    def _scanned(self, name: str) -> Cause:
        """A trial that it has not answered about is no no, so its bars are of the others."""
        bars = self._bars(self._sessions.get((Source.SCANNER, name), ()))
        if not (scanner := self._scanners.get(name)):
            imported = Accuracy(None, is_imported=True)
            return Cause(Source.SCANNER, name, name, "", bars, accuracy=imported)
        answered = self._bars(self._answered[scanner.pk])
        bars = [bar._replace(of=len(of.trials)) for bar, of in zip(bars, answered, strict=True)]
        accuracy = self._accuracies[name]
        return Cause(Source.SCANNER, name, name, scanner.question, bars, scanner, accuracy)

    @cached_property
    def _scanners(self) -> dict[str, Scanner]:
        return {each.name: each for each in Scanner.objects.select_related("tag")}

    @cached_property
    def _accuracies(self) -> dict[str, Accuracy]:
        return of_scanners(self._scanners.values(), self.results.scope.viewer)

    @cached_property
    def _answered(self) -> dict[int, list[UUID]]:
        found = defaultdict(list)
        rows = ScanAnswer.objects.present(self.results.sessions).filter(state__in=ScanAnswer.GIVEN)
        for scanner, session in rows.values_list("scanner", "session"):
            found[scanner].append(session)
        return found

    @cached_property
    def unexplained(self) -> Cause:
        failed = {
            each.id for trials in self.by_agent.values() for each in trials if not each.passed
        }
        bars = self._bars(failed.difference(*self._sessions.values()))
        return Cause(NONE, "", "Failed with no finding", "Read these, and tag what you see", bars)

    @cached_property
    def reviewed(self) -> int:
        """The trials that a person has marked as read in full."""
        read = set(exportable(TagReview.objects.all()).values_list("session", flat=True))
        return sum(len(bar.trials) for bar in self._bars(read))

    @cached_property
    def _tags(self) -> dict[str, str]:
        return dict(Tag.objects.values_list("name", "description"))

    @cached_property
    def _places(self) -> dict[UUID | None, tuple[int, TrialRow]]:
        trials = (each for trials in self.by_agent.values() for each in trials)
        newest_first = sorted(trials, key=lambda each: each.created_at, reverse=True)
        return {trial.id: (place, trial) for place, trial in enumerate(newest_first)}

    def _bars(self, sessions: Collection[UUID | None]) -> list[Bar]:
        found = defaultdict(list)
        for _, trial in sorted(filter(None, map(self._places.get, sessions))):
            found[trial.agent].append(trial)
        return [Bar(agent, found[agent], len(trials)) for agent, trials in self.by_agent.items()]
