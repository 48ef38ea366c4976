"""A rubric question's answers by agent: their shares, their mean and paired differences."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from operator import countOf
from typing import Any, NamedTuple
from uuid import UUID

from evaluations.analysis import crossed
from evaluations.analysis.crossed import Crossed, Item
from evaluations.analysis.head_to_head import MOST_AGENTS, are_comparable
from evaluations.analysis.opinions import Asked, Opinion
from evaluations.analysis.statistics import Interval
from evaluations.analysis.success_rates import TaskVersion
from evaluations.analysis.trial_rows import TrialRow
from evaluations.ratings.alpha import Alpha, alpha
from evaluations.ratings.rubric import Answer


class Measure(NamedTuple):
    """What is averaged: a scale's points, or whether the answer was this one."""

    name: str
    span: Interval = (0, 1)
    answer: Answer | None = None

    def of(self, given: Answer) -> float:
        return float(given if self.answer is None else given == self.answer)


class Figure(NamedTuple):
    measure: Measure
    estimate: Crossed
    trials: Sequence[TrialRow]
    ratings: int
    """For a share, these two are of its own answer."""


_Session = tuple[TrialRow, dict[int, Answer]]
"""With its answers by rater."""


class Answered:
    """A question that has choices. Every session weighs the same, however many rated it."""

    def __init__(self, asked: Asked) -> None:
        self.asked, question = asked, asked.question
        self._sessions = {agent: self._of(each) for agent, each in asked.by_agent.items()}
        self._items: dict[tuple[str, Measure], list[Item]] = {}
        self._by_version: dict[tuple[str, Measure], dict[TaskVersion, Item]] = {}
        self.shares = [Measure(question.name_of(each), answer=each) for each in question.values]
        is_scale = question.kind == "scale"
        self.mean = Measure("Mean", (1, len(self.shares))) if is_scale else None

    def _of(self, opinions: Iterable[Opinion]) -> list[_Session]:
        found: dict[UUID | None, _Session] = {}
        for each in opinions:
            _, answers = found.setdefault(each.trial.id, (each.trial, {}))
            answers[each.rater] = each.answers[self.asked.question.key]
        return list(found.values())

    @property
    def measures(self) -> list[Measure]:
        return [self.mean, *self.shares] if self.mean else self.shares

    @cached_property
    def headline(self) -> Measure:
        """The mean, or the first choice. Among choices with no order, the commonest."""
        question = self.asked.question
        if question.kind != "choice" or question.order or question.compared:
            return self.measures[0]
        return max(self.shares, key=lambda share: self._given[share.answer])

    @cached_property
    def compared(self) -> list[Measure]:
        """The second of two choices would only mirror the first."""
        if self.mean or len(self.shares) == 2:
            return [self.headline]
        return [share for share in self.shares if self._given[share.answer]]

    @cached_property
    def _given(self) -> Counter[Answer | None]:
        opinions = (each for group in self.asked.by_agent.values() for each in group)
        return Counter(each.answers[self.asked.question.key] for each in opinions)

    def figure(self, agent: str, measure: Measure) -> Figure:
        sessions = self._sessions[agent]
        items = self._items_of(agent, measure)
        hits = [
            len(answers) if measure.answer is None else countOf(answers.values(), measure.answer)
            for _, answers in sessions
        ]
        trials = [trial for (trial, _), count in zip(sessions, hits, strict=True) if count]
        return Figure(measure, crossed.crossed_mean(items, measure.span), trials, sum(hits))

    @cached_property
    def figures(self) -> dict[str, list[Figure]]:
        """By agent, for each of `measures`."""
        return {
            agent: [self.figure(agent, measure) for measure in self.measures]
            for agent in self._sessions
        }

    @cached_property
    def differences(self) -> dict[tuple[str, str], list[Figure]]:
        """For each of `compared`, on the tasks that were rated for both agents."""
        sessions = self._sessions
        busiest = sorted(sessions, key=lambda agent: -len(sessions[agent]))[:MOST_AGENTS]
        versions = {agent: _grouped(sessions[agent], _version) for agent in busiest}
        found = {}
        for one, other in combinations((agent for agent in sessions if agent in busiest), 2):
            common = sorted(versions[one].keys() & versions[other].keys())
            if common and are_comparable(sessions[one][0][0].setup, sessions[other][0][0].setup):
                behind = [s for key in common for s in (*versions[one][key], *versions[other][key])]
                trials, ratings = [trial for trial, _ in behind], sum(len(a) for _, a in behind)
                found[one, other] = [
                    Figure(each, self._gap(one, other, common, each), trials, ratings)
                    for each in self.compared
                ]
        return found

    @property
    def is_cut(self) -> bool:
        """Only the agents with most sessions are paired."""
        return len(self._sessions) > MOST_AGENTS

    def _gap(self, one: str, other: str, common: list[TaskVersion], measure: Measure) -> Crossed:
        """Every task weighs the same, as in the paired difference of success."""
        firsts, seconds = self._means(one, measure), self._means(other, measure)
        gaps = [crossed.minus(firsts[version], seconds[version]) for version in common]
        by_task = [crossed.pooled(each) for each in _grouped(gaps, lambda gap: gap.task).values()]
        return crossed.crossed_difference(by_task, measure.span[1] - measure.span[0])

    def _means(self, agent: str, measure: Measure) -> Mapping[TaskVersion, Item]:
        if (agent, measure) not in self._by_version:
            by_version = defaultdict(list)
            items = self._items_of(agent, measure)
            for session, item in zip(self._sessions[agent], items, strict=True):
                by_version[_version(session)].append(item)
            pooled = {version: crossed.pooled(each) for version, each in by_version.items()}
            self._by_version[agent, measure] = pooled
        return self._by_version[agent, measure]

    def _items_of(self, agent: str, measure: Measure) -> list[Item]:
        if (agent, measure) not in self._items:
            worth = {answer: measure.of(answer) for answer in self.asked.question.values}
            self._items[agent, measure] = [
                crossed.rated(trial.task.identity, {r: worth[each] for r, each in answers.items()})
                for trial, answers in self._sessions[agent]
            ]
        return self._items[agent, measure]

    @cached_property
    def overlapping(self) -> list[TrialRow]:
        return [t for each in self._sessions.values() for t, answers in each if len(answers) > 1]

    @cached_property
    def alpha(self) -> Alpha:
        sessions = (answers for each in self._sessions.values() for _, answers in each)
        return alpha(([list(each.values())] for each in sessions), self.asked.question.order)


def _version(session: _Session) -> TaskVersion:
    return session[0].task.identity, session[0].content


def _grouped(things: Iterable[Any], key: Callable[[Any], Hashable]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return groups
