"""The trials that results are about, and the rows that they fall into."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Exists, Min, OuterRef, Q, QuerySet

from evaluations.analysis.dimensions import grouped
from evaluations.analysis.trial_rows import TrialRow, read_started, read_unstarted
from evaluations.models import Assignment, Session, Study
from evaluations.protocol import setups
from evaluations.ratings.counting import counted_sessions
from evaluations.sessions.trials import KINDS
from evaluations.store.stale_summaries import refresh_summaries
from evaluations.text import storable

POOLS = {
    "versions": "Versions of an agent",
    "rules": "Rule sets",
    "users": "Kinds of user",
    "limits": "Limits",
    "tasks": "Versions of a task",
}
"""What is kept apart, unless the reader chooses to pool it."""


@dataclass(frozen=True)
class Scope:
    """An empty filter lets all through."""

    studies: Sequence[str] = ()
    agents: Sequence[str] = ()
    packs: Sequence[str] = ()
    users: Sequence[str] = ()
    viewer: User | None = None
    pools: Sequence[str] = ()
    pilots: bool = True
    """If false, as for whatever a reader takes as the results, only those that are named."""
    a: str = ""
    b: str = ""
    """The two agents of the tables that compare a pair. One that is not given is chosen."""


class Results:
    def __init__(self, scope: Scope, *, unplanned: bool = False) -> None:
        """With `unplanned`, the sessions that are in no study join those of the named ones."""
        refresh_summaries()
        self.scope = scope
        counted = counted_sessions(Session.objects.all())
        chosen = _narrowed(counted, scope, "assignment__study", unplanned=unplanned)
        if scope.agents:
            chosen = chosen.filter(agent__in=[*map(storable, scope.agents)])
        self.hidden = 0
        if scope.viewer:
            hidden = chosen.filter(trial__in=_hidden_from(scope.viewer).values("trial"))
            self.hidden = self._ended(hidden).count()
            chosen = chosen.exclude(id__in=hidden)
        # A trial's attempts can differ in their kind of user, so that filter comes last.
        self.attempts = chosen
        self.sessions = self._ended(chosen)

    @classmethod
    def over(cls, trials: Sequence[TrialRow]) -> "Results":
        """For tables that need only trials, when those have been read already."""
        results = cls(Scope())
        results.everything = list(trials)
        return results

    def _ended(self, sessions: QuerySet[Session]) -> QuerySet[Session]:
        ended, users = sessions.filter(stage="ended"), [*map(storable, self.scope.users)]
        return ended.filter(user_kind__in=users) if users else ended

    @cached_property
    def to_judge(self) -> set[UUID]:
        """The sessions that wait for the viewer's judgement, so that others' is kept from them."""
        if not self.scope.viewer:
            return set()
        # It loads the events, which the command line does without.
        from evaluations.visibility.rating_status import with_ratings_kept_from

        waiting = with_ratings_kept_from(self.scope.viewer).values("id")
        return set(self.sessions.filter(id__in=waiting).order_by().values_list("id", flat=True))

    @cached_property
    def pilots_left_out(self) -> list[str]:
        """The names of those that have trials."""
        if self.scope.pilots or self.scope.studies:
            return []
        has_begun = Exists(Session.objects.filter(study=OuterRef("pk"))) | ~Q(launched_at=None)
        pilots = Study.objects.filter(has_begun, pilot=True, deletion_tried_at=None)
        return list(pilots.values_list("name", flat=True))

    @cached_property
    def everything(self) -> list[TrialRow]:
        """With branches and human baselines."""
        return self._read(measures=True)

    @cached_property
    def outcomes_by_agent(self) -> dict[str, list[TrialRow]]:
        """As `by_agent`, but quicker, since the trials lack their measures."""
        if "everything" in vars(self):  # They have been read already.
            return self.by_agent
        return grouped(filter(_is_agent_trial, self._read(measures=False)), "agent")

    def _read(self, *, measures: bool) -> list[TrialRow]:
        agents, users = self.scope.agents, self.scope.users
        # In this order, so that a trial which starts meanwhile is not counted twice.
        trials = read_started(self.attempts, measures=measures)
        trials += read_unstarted(_unstarted(self.scope))
        trials = [
            trial
            for trial in trials
            if not agents or trial.agent in agents
            if not users or trial.user_kind in users or trial.planned_user in users
        ]
        return labelled(trials, self.scope.pools)

    @cached_property
    def trials(self) -> list[TrialRow]:
        """The agents' own trials, with a result or without."""
        return [trial for trial in self.everything if _is_agent_trial(trial)]

    @cached_property
    def by_agent(self) -> dict[str, list[TrialRow]]:
        """Each is one version under one set of conditions, unless the reader pools them."""
        return grouped(self.trials, "agent")


def choices(viewer: User | None = None) -> dict[str, list[str]]:
    """What each of `Scope`'s filters can name."""
    scope = Scope(viewer=viewer)
    columns = ("study__name", "assignment__study__name", "agent", "task__pack__name", "user_kind")
    rows = list(Results(scope).attempts.order_by().values_list(*columns).distinct())
    arms = _unstarted(scope).values("study", "agent", "user_kind", "task__pack").order_by()
    one_of_each = arms.annotate(first=Min("pk")).values("first")
    planned = Assignment.objects.filter(pk__in=one_of_each)
    rows += [
        (trial.study, None, trial.agent, trial.task.identity[0], trial.user_kind)
        for trial in read_unstarted(planned)
    ]
    places = {"studies": (0, 1), "agents": (2,), "packs": (3,), "users": (4,)}
    return {
        name: sorted({row[at] for row in rows for at in ats if row[at]})
        for name, ats in places.items()
    }


def _is_agent_trial(trial: TrialRow) -> bool:
    return not trial.is_branch and trial.user_kind != "human"


def labelled(trials: list[TrialRow], pools: Sequence[str]) -> list[TrialRow]:
    pooled = {setup: setup.pooled(pools) for setup in {trial.setup for trial in trials}}
    members = defaultdict(list)
    for setup in dict.fromkeys(trial.setup for trial in trials if _is_agent_trial(trial)):
        members[pooled[setup]].append(setup)
    labels = setups.labels(members)
    for row, own in members.items():
        # In the label, so that every table and every copy of one says it.
        mixed = [
            pool
            for pool in setups.POOLS
            if pool in pools and len({each.pooled(set(pools) - {pool}) for each in own}) > 1
        ]
        labels[row] += f" ({', '.join(mixed)} pooled)" * bool(mixed)
    return [
        trial._replace(
            setup=(row := pooled[trial.setup]),
            agent=labels.get(row, trial.agent),
            content="" if "tasks" in pools else trial.content,
        )
        for trial in trials
    ]


def _unstarted(scope: Scope) -> QuerySet[Assignment]:
    started = Session.objects.filter(assignment=OuterRef("pk"), parent=None, withdrawn=False)
    planned = Assignment.objects.filter(~Exists(started), kind__in=KINDS).filter(
        study__deletion_tried_at=None, study__within__deletion_tried_at=None
    )
    if scope.viewer:
        blind = _blind_studies().filter(enrolments__rater=scope.viewer)
        planned = planned.exclude(study__in=blind).exclude(study__within__in=blind)
    return _narrowed(planned, scope, "study__within")


def _narrowed(
    work: QuerySet[Any], scope: Scope, other_study: str, *, unplanned: bool = False
) -> QuerySet[Any]:
    """A run within a study is found by either name."""
    if names := [*map(storable, scope.studies)]:
        named = Q(study__name__in=names) | Q(**{f"{other_study}__name__in": names})
        work = work.filter(named | Q(study=None) if unplanned else named)
    elif not scope.pilots:
        work = work.exclude(study__in=Study.objects.filter(Q(pilot=True) | Q(within__pilot=True)))
    return work.filter(task__pack__name__in=[*map(storable, scope.packs)]) if scope.packs else work


def _blind_studies() -> QuerySet[Study]:
    return Study.objects.filter(blind=True).exclude(state=Study.State.CLOSED)


def _hidden_from(viewer: User) -> QuerySet[Session]:
    """A researcher who also rates must not learn here what the console keeps from them."""
    blind = _blind_studies()
    unrated = Q(rater=viewer, outcome__in=("passed", "failed")) & ~Q(ratings__rater=viewer)
    in_blind = Q(study__in=blind.filter(enrolments__rater=viewer)) | Q(
        study__in=blind, rater=viewer
    )
    claims = Assignment.objects.filter(rater=viewer, status=Assignment.Status.CLAIMED)
    subjects, others = (
        claims.exclude(**{side: None}).values(side) for side in ("subject", "other")
    )
    return Session.objects.filter(unrated | in_blind | Q(id__in=subjects) | Q(id__in=others))
