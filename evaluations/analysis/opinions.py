"""What raters said of the trials in the results, read in a few queries."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Left

from evaluations.analysis.dimensions import grouped
from evaluations.analysis.shared_json import shared_json
from evaluations.analysis.trial_rows import TrialRow
from evaluations.models import Comparison, Event, Session, Study
from evaluations.ratings.counting import standing_ratings
from evaluations.ratings.labels import WORDS, Label
from evaluations.ratings.rubric import DEFAULT, Answer, Answers, Question, Rubric, rubric_of
from evaluations.sessions.exportable import exportable
from evaluations.sessions.trials import Standing

FIRST_MISTAKE = "First mistake"
# A step's number comes before its texts, which can be long.
_STEP_START = Left("body", 400)
_NUMBER = re.compile(r'"number":(\d+)')


class Opinion(NamedTuple):
    """A rating as a light row."""

    trial: TrialRow
    rubric: Rubric
    rater: int
    username: str
    pseudonym: str | None
    answers: Answers
    labels: list[Label]
    first_mistake: int | None
    """The step's number."""

    def answer_to(self, question: Question) -> Answer | None:
        """None if it is blank, or none of the question's choices, as an import's can be."""
        answer = self.answers.get(question.key)
        return (answer or None) if question.kind == "text" or answer in question.values else None

    @property
    def worded(self) -> list[tuple[Question, str]]:
        given = ((question, self.answer_to(question)) for question in self.rubric)
        return [(question, question.name_of(answer)) for question, answer in given if answer]

    @property
    def has_comment(self) -> bool:
        return any(self.answer_to(each) for each in self.rubric if each.kind == "text")


class Moment(NamedTuple):
    """A step at which a rater gave a label, or saw the first mistake."""

    opinion: Opinion
    words: str
    step: int


class Choice(NamedTuple):
    """A blind comparison, with its sessions in the order of their agents."""

    first: TrialRow
    second: TrialRow
    rater: int
    username: str
    winner: str
    """`first`, `second`, `tie` or `both_bad`."""
    comment: str


class Asked(NamedTuple):
    """A question, with its answers from every study that put it in just these words."""

    id: str
    name: str
    """Its wording, and what tells it from any other with the same."""
    question: Question
    studies: list[str]
    by_agent: dict[str, list[Opinion]]


class Opinions:
    def __init__(
        self, trials: Iterable[TrialRow], sessions: QuerySet[Session], viewer: User | None = None
    ) -> None:
        """`sessions` holds those that decide the trials, and may hold more."""
        self._trials = {trial.id: trial for trial in trials if _shows_the_agents_work(trial)}
        self._sessions, self._viewer = sessions, viewer

    @property
    def all(self) -> list[Opinion]:
        """The latest first."""
        return self._read[0]

    @property
    def uncounted(self) -> int:
        """Ratings of the sessions that are not the agent's to answer for."""
        return self._read[1]

    @property
    def kept_back(self) -> int:
        """Ratings that the viewer may not see yet."""
        return self._read[2]

    @cached_property
    def _read(self) -> tuple[list[Opinion], int, int]:
        step = Event.objects.filter(session=OuterRef("session"), seq=OuterRef("first_mistake"))
        ratings = standing_ratings().filter(session__in=self._sessions).reverse()
        rows = ratings.annotate(step=Subquery(step.values(start=_STEP_START))).values_list(
            *("session", "session__study", "step"),
            *("rater", "rater__username", "rater__pseudonym__name"),
            *map(shared_json, ("answers", "labels")),
        )
        studies = Study.objects.filter(pk__in={row[1] for row in rows} - {None}).only("rubric")
        rubrics = {study.pk: rubric_of(study) for study in studies}
        counting = [(trial, row) for row in rows if (trial := self._trials.get(row[0]))]
        kept = self._kept_from_viewer
        shown = [
            Opinion._make((trial, rubrics.get(study, DEFAULT), *rest, start and _number(start)))
            for trial, (id_, study, start, *rest) in counting
            if not (kept and id_ in kept)
        ]
        return shown, len(rows) - len(counting), len(counting) - len(shown)

    @cached_property
    def _kept_from_viewer(self) -> set[UUID]:
        if not self._viewer:
            return set()
        # It loads the events, which the command line's report does without.
        from evaluations.visibility.rating_status import with_ratings_kept_from

        return set(with_ratings_kept_from(self._viewer).values_list("id", flat=True))

    @cached_property
    def by_agent(self) -> dict[str, list[Opinion]]:
        found: dict[str, list[Opinion]] = {
            agent: [] for agent in grouped((each.trial for each in self.all), "agent")
        }
        for opinion in self.all:
            found[opinion.trial.agent].append(opinion)
        return found

    @cached_property
    def asked(self) -> list[Asked]:
        """The questions that have an answer, in their rubrics' order."""
        by_study = defaultdict(list)
        for opinion in self.all:
            by_study[opinion.trial.study or ""].append(opinion)
        questions: dict[object, Question] = {}
        answered: dict[object, list[Opinion]] = defaultdict(list)
        for _, opinions in sorted(by_study.items()):
            for question in opinions[0].rubric:
                if given := [each for each in opinions if each.answer_to(question)]:
                    questions.setdefault(question.meaning, question)
                    answered[question.meaning] += given
        keys: Counter[str] = Counter()
        found = []
        for meaning, question in questions.items():
            keys[question.key] += 1
            suffix = f"-{keys[question.key]}" * (keys[question.key] > 1)
            studies = sorted({each.trial.study or "no study" for each in answered[meaning]})
            by_agent: dict[str, list[Opinion]] = {agent: [] for agent in self.by_agent}
            for opinion in answered[meaning]:
                by_agent[opinion.trial.agent].append(opinion)
            by_agent = {agent: each for agent, each in by_agent.items() if each}
            name = _name(question, studies, questions.values())
            found.append(Asked(question.key + suffix, name, question, studies, by_agent))
        return found

    @cached_property
    def choices(self) -> list[Choice]:
        """Between two agents' checked sessions, as in the ranking."""
        rows = exportable(Comparison.objects.filter(left__in=self._sessions)).order_by("-pk")
        columns = ("left", "right", "rater", "rater__username", "choice", "comment")
        found = []
        for left, right, rater, username, choice, comment in rows.values_list(*columns):
            sides = {"left": self._trials.get(left), "right": self._trials.get(right)}
            checked = [trial for trial in sides.values() if trial and trial.is_checked]
            if len({trial.agent for trial in checked}) < 2:
                continue
            if self._kept_from_viewer & {left, right}:
                continue
            first, second = sorted(checked, key=lambda each: (each.agent.casefold(), each.agent))
            if choice in sides:
                choice = "first" if sides[choice] is first else "second"
            found.append(Choice(first, second, rater, username, choice, comment))
        return found

    def moments(self, opinions: Sequence[Opinion] | None = None) -> list[list[Moment]]:
        """For each of a page's worth of opinions, or else for each of `all`."""
        sessions: Any = {each.trial.id for each in opinions or () if each.labels}
        if opinions is None:
            labelled = standing_ratings().filter(session__in=self._sessions).exclude(labels=[])
            opinions, sessions = self.all, labelled.values("session")
        steps: dict[UUID | None, list[tuple[int, int]]] = defaultdict(lambda: [(0, 0)])
        events = Event.objects.filter(session__in=sessions, kind="step").order_by("seq")
        for session, seq, start in events.values_list("session", "seq", _STEP_START).iterator():
            steps[session].append((seq, _number(start) or 0))
        return [_moments(opinion, steps[opinion.trial.id]) for opinion in opinions]


def _shows_the_agents_work(trial: TrialRow) -> bool:
    """Where the check broke, the raters' answers are all that there is."""
    return bool(trial.result or (trial.standing == Standing.TASK_FAULT and trial.steps))


def _name(question: Question, studies: Sequence[str], everything: Iterable[Question]) -> str:
    keys = [each.key for each in everything if each.prompt == question.prompt]
    marks = [question.key] * (len(set(keys)) > 1) + [*studies] * (keys.count(question.key) > 1)
    return f"{question.prompt} ({', '.join(marks)})" if marks else question.prompt


def _moments(opinion: Opinion, steps: Sequence[tuple[int, int]]) -> list[Moment]:
    """A question or an interruption belongs to the step before it, as in the replay."""
    found = [Moment(opinion, FIRST_MISTAKE, step) for step in [opinion.first_mistake] if step]
    for label in opinion.labels:
        place = bisect_right(steps, label["seq"], key=lambda step: step[0]) - 1
        found.append(Moment(opinion, WORDS[label["label"]], steps[place][1]))
    return sorted(found, key=lambda moment: moment.step)


def _number(step_start: str) -> int | None:
    return int(found[1]) if (found := _NUMBER.search(step_start)) else None
