"""Feeding the assignments that need no rater to the workers, a few at a time."""

import logging
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from django.conf import settings
from django.db.models import Exists, Max, OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from evaluations.catalog import pools
from evaluations.fleet.hosts import live_hosts
from evaluations.fleet.offers import probing_once
from evaluations.models import Assignment, Session, Study
from evaluations.packs import PackError
from evaluations.protocol.plan import AgentConfig
from evaluations.sessions import budget, control, parking, trials
from evaluations.sessions.pool_slots import NoSlotError
from evaluations.studies import enrolment, launch, pinned_builds, pooled_agents
from evaluations.studies.queue import claims

log = logging.getLogger(__name__)

Kind, Status = Assignment.Kind, Assignment.Status
MOST_FAULTS_IN_A_ROW = 6
ALL_FAIL = "Its latest sessions all met a fault of the provider or the infrastructure."
_FAULTS = (trials.Standing.PROVIDER_FAULT, trials.Standing.SYSTEM_FAULT)


def feed() -> None:
    """Safe to call at any time, on any host. The sweep does, and so does each session's end."""
    settle()
    _pause_if_rebuilt()
    if settings.DESKCRAFT_FEEDS_STUDIES:
        _fill_slots(fed_by_workers())


def feed_run(run: Study) -> None:
    """Called by `deskcraft run`, since its temporary workers may not feed studies themselves."""
    settle()
    alone = _running().filter(pk=run.pk)
    if not _needs_invitations(run):
        _fill_slots(alone)
    elif _affordable(alone):
        # All at once, since each has an address that its agent must be given.
        with probing_once():
            for assignment in _due(run.pk):
                _start(assignment, [run], needs_room=False)


def _pause_if_rebuilt() -> None:
    """For raters' sessions, whose refused start undoes its own pause."""
    waiting = Assignment.objects.filter(study=OuterRef("pk"), kind=Kind.LIVE, status=Status.OPEN)
    for study in _running().filter(Exists(waiting), frozen__has_key="builds"):
        pinned_builds.pause_if_changed(study)


def fed_by_workers() -> list[Study]:
    return [study for study in _running() if not _needs_invitations(study)]


def settle() -> None:
    """For each session that has ended, mark its assignment as done, or open it for a retry."""
    live = Session.objects.filter(assignment=OuterRef("pk"), parent=None).exclude(stage="ended")
    ended = Assignment.objects.filter(~Exists(live), kind=Kind.AUTOMATIC, status=Status.CLAIMED)
    for study in set(ended.values_list("study", flat=True)):
        with claims.locked(study):
            # Listed first, since a session can end at any moment.
            own = ended.filter(study=study).in_bulk()
            found = trials.planned_trials(Assignment.objects.filter(pk__in=own))
            for pk, assignment in own.items():
                _settle(assignment, found.get(pk))
            if any(trial.standing in _FAULTS for trial in found.values()):
                _pause_if_all_fail(study)


def _settle(assignment: Assignment, trial: trials.Trial | None) -> None:
    if trial and not trial.is_tried_again:
        assignment.status, assignment.done_at = Status.DONE, timezone.now()
    else:
        assignment.status, assignment.claimed_at = Status.OPEN, None
        if trial and trial.decider.uses_a_try:
            # To the back, or a short outage would use up a trial's tries at once.
            others = assignment.study.assignments.filter(kind__in=trials.KINDS)
            assignment.position = others.aggregate(n=Max("position"))["n"] + 1
    assignment.save(update_fields=["status", "done_at", "claimed_at", "position"])
    if trial:
        claims.pause_if_unmetered(assignment.study_id, trial.decider)


def _pause_if_all_fail(study: int) -> None:
    """A wrong key or an outage would otherwise use up the tries of every trial."""
    ended = Session.objects.filter(assignment__study=study, assignment__kind=Kind.AUTOMATIC)
    latest = trials.with_standing(trials.attempts(ended.filter(stage="ended")))
    standings = latest.order_by("-ended_at").values_list("standing", flat=True)
    faults = sum(each in _FAULTS for each in standings[:MOST_FAULTS_IN_A_ROW])
    if faults == MOST_FAULTS_IN_A_ROW and _due(study).exists():
        claims.pause_for(study, ALL_FAIL)


def all_slots() -> int:
    """How many sessions the installation runs at once."""
    slots: int = live_hosts().aggregate(n=Sum("slots"))["n"] or settings.DESKCRAFT_SESSIONS
    return slots


def room() -> int:
    """The free slots, less those kept for raters who could ask for work at any moment."""
    slots = all_slots()
    live = Session.objects.exclude(stage="ended").filter(for_audit=False)
    live = live.exclude(id__in=pools.awaiting_slots().values("session"))
    taken = live.exclude(id__in=parking.parked()).count()
    return slots - taken - min(_raters_with_work(), slots // 2)


def _raters_with_work(**of_work: object) -> int:
    waiting = Assignment.objects.filter(study=OuterRef("study"), kind=Kind.LIVE, status=Status.OPEN)
    raters = enrolment.consenting().filter(study__state=Study.State.RUNNING)
    return raters.filter(Exists(waiting.filter(**of_work))).count()


def _running() -> QuerySet[Study]:
    may_start = Q(within=None) | Q(within__state__in=(Study.State.DRAFT, Study.State.RUNNING))
    return Study.objects.filter(may_start, state=Study.State.RUNNING).select_related("within")


def _needs_invitations(study: Study) -> bool:
    agents = study.frozen.get("agents", {}).values()
    return any(AgentConfig.model_validate(agent).needs_invitation for agent in agents)


def _fill_slots(running: Iterable[Study]) -> None:
    studies = _affordable(running)
    with probing_once():
        for _ in range(room() if studies else 0):
            if not (assignment := _next(studies)):
                return
            _start(assignment, studies)


def _affordable(studies: Iterable[Study]) -> list[Study]:
    return [study for study in studies if not _pause_if_spent(study)]


def _pause_if_spent(study: Study) -> bool:
    """Reviews cost nothing, so a study with only those left goes on."""
    if not (cause := budget.exhaustion(study.governing)):
        return False
    if study.assignments.filter(kind__in=trials.KINDS, status=Status.OPEN).exists():
        claims.pause_for(study.pk, cause)
    return True


def _due(study: int) -> QuerySet[Assignment]:
    due = Assignment.objects.filter(study=study, kind=Kind.AUTOMATIC, status=Status.OPEN)
    return due.select_related("task__pack").order_by("position")


def _next(studies: list[Study]) -> Assignment | None:
    """From the study that has the fewest running."""
    started = Assignment.objects.filter(
        study__in=studies, kind=Kind.AUTOMATIC, status=Status.CLAIMED
    )
    running = Counter(started.values_list("study", flat=True))
    in_turn = sorted(studies, key=lambda study: (running[study.pk], study.pk))
    return next(filter(None, map(_first_with_an_agent, in_turn)), None)


def _first_with_an_agent(study: Study) -> Assignment | None:
    """A pool that is full or absent holds up only its own work."""
    pooled = list(pooled_agents.needs(study))
    raters = _raters_with_work(agent__in=pooled) if pooled else 0
    return _due(study.pk).exclude(agent__in=pooled_agents.without_room(study, raters)).first()


def _start(assignment: Assignment, studies: list[Study], *, needs_room: bool = True) -> None:
    still_open = Assignment.objects.filter(pk=assignment.pk, status=Status.OPEN)
    try:
        plan = launch.plan_attempt(assignment)
    except (control.SessionRefusedError, PackError) as refusal:
        if getattr(refusal, "label", "") not in ("budget spent", "not running"):
            log.warning("Assignment %s cannot start: %s", assignment.pk, refusal)
            still_open.update(status=Status.BROKEN, refusal=str(refusal))
        return
    # Lock all the studies, since they share the slots.
    with suppress(NoSlotError), claims.locked(*(study.pk for study in studies)):
        due = still_open.filter(study__state=Study.State.RUNNING)
        fits = not needs_room or room() > 0
        if fits and due.update(status=Status.CLAIMED, claimed_at=timezone.now()):
            control.start_session(assignment.task, plan, assignment=assignment)
