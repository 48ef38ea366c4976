"""How far a study has come, in a number of queries that does not grow with it."""

import json
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import Count, Max, OuterRef, Q, QuerySet, Subquery

from evaluations.models import Assignment, Enrolment, Event, Session, Study
from evaluations.sessions import budget, trials
from evaluations.sessions.trials import Standing, Trial
from evaluations.studies import pooled_agents
from evaluations.studies.design import USER_KINDS
from evaluations.studies.queue.work_reports import open_reports

Kind, Status = Assignment.Kind, Assignment.Status
SHOWN = 20
DESKTOPS_SHOWN = 48
_FAULTS = (*trials.RETRIED, Standing.TASK_FAULT, Standing.UNEXPLAINED)


@dataclass
class Tally:
    """One kind of work, for one agent. `counts` is by status, and for done trials by result."""

    kind: str
    agent: str = ""
    user: str = ""
    counts: Counter[str] = field(default_factory=Counter)
    total: int = 0
    done: int = 0

    @property
    def columns(self) -> list[int | None]:
        """None where judging has no outcome to count."""
        outcomes = ("passed", "failed", "error")
        names = ("open", "claimed", *outcomes, "broken", "cancelled")
        return [self.counts[name] if self.user or name not in outcomes else None for name in names]


class Progress:
    def __init__(self, study: Study) -> None:
        done = trials.planned_trials(study.assignments.filter(status=Status.DONE))
        self.tallies = _tallies(study, done)
        self.total = sum(each.total for each in self.tallies)
        self.done = sum(each.done for each in self.tallies)
        self.broken = sum(each.counts[Status.BROKEN] for each in self.tallies)
        self.spent = budget.spent(study)
        self.absences = pooled_agents.absences(study)

        sessions = study.own_sessions.select_related("task", "rater").defer("task__definition")
        live = sessions.exclude(stage="ended").order_by("created_at")
        last_screen = Max("events__seq", filter=Q(events__kind="screen_observed"))
        self.desktops = list(live.annotate(screen_seq=last_screen)[:DESKTOPS_SHOWN])
        self.running = live.count()

        faulty = [trial for trial in done.values() if trial.standing in _FAULTS]
        self.errors = _latest_errors(sessions, faulty)
        self.error_count = len(faulty)
        self.retryable = sum(trial.standing in trials.RETRIED for trial in faulty)

        reports = open_reports(study.assignments.all()).select_related("rater", "assignment__task")
        reports = reports.defer("assignment__task__definition")
        self.reports, self.report_count = list(reports[:SHOWN]), reports.count()
        refused = study.assignments.filter(status__in=(Status.OPEN, Status.BROKEN))
        refused = refused.exclude(refusal="").order_by("task__key").distinct()
        self.refusals = list(refused.values_list("task", "task__key", "status", "refusal")[:SHOWN])


class Brief(NamedTuple):
    """The totals of `Progress`."""

    total: int = 0
    done: int = 0
    broken: int = 0
    errors: int = 0


def briefs(studies: Collection[Study]) -> dict[int, Brief]:
    """By study, in a number of queries that does not grow with them."""
    work = Assignment.objects.filter(study__in=studies).order_by()
    done = work.filter(status=Status.DONE)
    ended = trials.planned_trials(done)
    errors = Counter(
        study
        for pk, study in done.values_list("pk", "study")
        if pk in ended and ended[pk].standing in _FAULTS
    )
    counts = (
        _counted(work)
        .values_list("study")
        .annotate(
            total=Count("pk"),
            done=Count("pk", filter=Q(status=Status.DONE)),
            broken=Count("pk", filter=Q(status=Status.BROKEN)),
        )
    )
    found = {pk: Brief(total, over, broken, errors[pk]) for pk, total, over, broken in counts}
    return {study.pk: found.get(study.pk, Brief()) for study in studies}


def _latest_errors(
    sessions: QuerySet[Session], faulty: list[Trial]
) -> list[tuple[Session, str, str | None]]:
    """The session of each trial that ended in a fault, its cause, and the trial's result."""
    latest = sorted(faulty, key=lambda trial: trial.decider.created_at)[-SHOWN:]
    shown = {trial.decider.id: trial for trial in latest}
    end = Event.objects.filter(session=OuterRef("pk"), kind="session_ended").values("body")[:1]
    return [
        (each, _cause(each.end, shown[each.id]), shown[each.id].result)
        for each in sessions.filter(id__in=shown).annotate(end=Subquery(end))
    ]


def _counted(work: QuerySet[Assignment]) -> QuerySet[Assignment]:
    ran = Q(kind__in=trials.KINDS)
    counted = ran | Q(kind=Kind.PRACTICE) | Q(subject__withdrawn=False)
    # A comparison that was replaced, or a known-answer review that nobody is left to do.
    spare = Q(kind__in=(Kind.REVIEW, Kind.COMPARISON), status=Status.CANCELLED, slot=None)
    return work.filter(counted).exclude(other__withdrawn=True).exclude(spare)


def _tallies(study: Study, done: dict[int, Trial]) -> list[Tally]:
    rows = _counted(study.assignments.all()).values_list(
        "pk", "kind", "agent", "user_kind", "status"
    )
    tallies: dict[tuple[int, str, str], Tally] = {}
    for pk, kind, agent, user, status in rows:
        arm = (agent, USER_KINDS[user]) if kind in trials.KINDS else ("", "")
        key = (Kind.values.index(kind), arm[1], arm[0])
        tally = tallies.setdefault(key, Tally(kind, *arm))
        tally.counts[(done[pk].result or "error") if pk in done else status] += 1
        tally.total += 1
        tally.done += status == Status.DONE
    return [tallies[key] for key in sorted(tallies)]


def _cause(end: str | None, trial: Trial) -> str:
    return (end and str(json.loads(end)["cause"])) or Standing(trial.standing).label


def roster(study: Study) -> QuerySet[Enrolment]:
    """Each has `sessions_run` and `judgements`."""
    done = study.assignments.filter(rater=OuterRef("rater"), status=Status.DONE).values("rater")
    counted = done.annotate(count=Count("pk")).values("count")
    places = study.enrolments.select_related("rater__pseudonym").order_by("rater__username")
    return places.annotate(
        sessions_run=Subquery(counted.filter(kind=Kind.LIVE)),
        judgements=Subquery(counted.filter(kind__in=(Kind.REVIEW, Kind.COMPARISON))),
    )
