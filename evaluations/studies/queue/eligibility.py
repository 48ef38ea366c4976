"""Which work a rater may be given next, or why there is none. It writes nothing."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property

from django.contrib.auth.models import User
from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from evaluations.models import Assignment, Enrolment, Release, Session, Study, Task
from evaluations.sessions import budget
from evaluations.studies import enrolment, pooled_agents, seen_tasks
from evaluations.studies.queue import claims
from evaluations.studies.queue.allocation import Offer, allocate
from evaluations.studies.queue.claims import Kind, Reason, Status

JUDGING = (Kind.REVIEW, Kind.COMPARISON)


class Matcher:
    """One look at the queues of one rater's studies."""

    def __init__(self, rater: User, unstartable: Collection[int] = ()) -> None:
        """`unstartable` names tasks for which no desktop can be had just now."""
        self.rater = rater
        self.unstartable = unstartable
        self.enrolments = list(enrolment.active(rater).select_related("study").order_by("pk"))
        self.held = list(claims.held(rater).select_related("study").order_by("claimed_at"))

    def best(self) -> Assignment | None:
        """Practice, then live work, then judging. One review or comparison is held at a time."""
        unjudged = next((claim for claim in self.held if claim.kind in JUDGING), None)
        places = [each for each in self.enrolments if self._is_open(each)]
        for place in places:
            if practice := self._practice(place):
                return practice
        places = [each for each in places if self._has_practised(each)]
        for place in places:
            if live := self._live(place):
                return live
        if unjudged:
            return unjudged
        for kind in JUDGING:
            for place in places:
                if judging := next(self._judging(place, kind), None):
                    return judging
        return None

    def why_nothing(self) -> list[str]:
        """A sentence for each of their studies. None tells of an agent or a verdict."""
        active = {each.pk for each in self.enrolments}
        places = self.rater.enrolments.filter(withdrawn_at=None).select_related("study")
        reasons = [
            f"{place.study.name}: {self._why_nothing_in(place, place.pk in active)}"
            for place in places.order_by("pk")
        ]
        return reasons or ["You are in no study. A researcher can send you an invitation link."]

    def _is_open(self, place: Enrolment) -> bool:
        study = place.study
        return study.state == Study.State.RUNNING and len(self.held) < study.claims_per_rater

    def _has_practised(self, place: Enrolment) -> bool:
        over = self._own_practice(place).filter(status=Status.DONE)
        return place.study.practice_task_id is None or over.exists()

    def _own_practice(self, place: Enrolment) -> QuerySet[Assignment]:
        return place.study.assignments.filter(kind=Kind.PRACTICE, rater=self.rater)

    def _practice(self, place: Enrolment) -> Assignment | None:
        task = place.study.practice_task_id
        if task is None or task in self.unstartable or budget.exhaustion(place.study):
            return None
        if earlier := self._own_practice(place).first():
            return earlier if earlier.status in (Status.OPEN, Status.CANCELLED) else None
        return Assignment(study=place.study, kind=Kind.PRACTICE, task_id=task, user_kind="rater")

    def _live(self, place: Enrolment) -> Assignment | None:
        study = place.study
        if budget.exhaustion(study):
            return None
        waiting = claims.free_to_run(_readable(place))
        rows = waiting.order_by("position").values_list(
            "pk", "task", "agent", "user_kind", "refusal"
        )
        offers = [
            Offer(pk, task, (agent, user), bool(refusal))
            for pk, task, agent, user, refusal in rows
            if task not in self._known and task not in self.unstartable
        ]
        # Every agent on offer must have a slot. Otherwise the freer one would be met more often,
        # and whether work came would tell which agent it was to be.
        if not offers or pooled_agents.without_room(study) & {each.arm[0] for each in offers}:
            return None
        own = study.assignments.filter(kind=Kind.LIVE, rater=self.rater)
        met = Counter(own.values_list("agent", "user_kind"))
        chosen = allocate(offers, met, seed=study.seed, rater=self.rater.get_username())
        return Assignment.objects.get(pk=chosen.assignment)

    def _judging(self, place: Enrolment, kind: str) -> Iterator[Assignment]:
        if not place.study.assignments.filter(kind=kind, status=Status.OPEN).exists():
            return iter(())
        # Work that lapsed comes back first, since a draft of it may be waiting.
        lapsed = Exists(Release.objects.filter(assignment=OuterRef("pk"), rater=self.rater))
        waiting = self._judgeable(place, kind).filter(status=Status.OPEN)
        ordered = waiting.annotate(lapsed=lapsed).order_by("-lapsed", "position", "pk")
        return (each for each in ordered.iterator(50) if each.task_id not in self._reserved)

    def _judgeable(self, place: Enrolment, kind: str) -> QuerySet[Assignment]:
        rater = self.rater
        declined = Release.objects.filter(rater=rater).exclude(reason=Reason.EXPIRED)
        same = {"kind": kind, "subject": OuterRef("subject")}
        if kind == Kind.COMPARISON:
            same["other"] = OuterRef("other")
        theirs = Assignment.objects.filter(Q(rater=rater) | Q(releases__in=declined), **same)
        # A branch holds its parent's steps and words.
        barred = Session.objects.filter(
            Q(rater=rater) | Q(parent__rater=rater) | Q(withdrawn=True), study=place.study
        ).values("pk")
        found = _readable(place).filter(~Exists(theirs), kind=kind).exclude(subject__in=barred)
        if kind == Kind.REVIEW:
            return found.exclude(subject__in=rater.ratings.values("session"))
        return found.exclude(other__in=barred)

    @cached_property
    def _known(self) -> set[int]:
        return seen_tasks.known_tasks(self.rater)

    @cached_property
    def _reserved(self) -> set[int]:
        """Tasks not to show them yet: they are running one, or may be needed to."""
        running = self.rater.sessions.filter(stage__in=("preparing", "working"))
        tasks = set(running.values_list("task", flat=True))
        for place in self.enrolments:
            live = _readable(place).filter(kind=Kind.LIVE, status__in=Assignment.UNFINISHED)
            counted = live.values_list("task", "language").annotate(
                unfinished=Count("pk"), unclaimed=Count("pk", filter=Q(status=Status.OPEN))
            )
            for task, language, unfinished, unclaimed in counted:
                if task in self._known:
                    continue
                # Another's claim can come back, and then someone must be left to take it.
                if unclaimed or self._other_eligible(place.study, task, language) < unfinished:
                    tasks.add(task)
        return seen_tasks.with_versions(Task.objects.filter(pk__in=tasks))

    def _other_eligible(self, study: Study, task: int, language: str) -> int:
        others = study.enrolments.filter(withdrawn_at=None, rater__is_active=True).exclude(
            rater__in=(seen_tasks.raters_who_know(task) - {None}) | {self.rater.pk}
        )
        return sum(not language or language in each.languages for each in others)

    def _why_nothing_in(self, place: Enrolment, agreed: bool) -> str:
        study = place.study
        if study.state != Study.State.RUNNING:
            return _STATES[Study.State(study.state)]
        if not agreed:
            return "its consent text has changed. Agree to the new one to go on."
        if not self._is_open(place):
            count = len(self.held)
            return (
                f"you hold {count}, which is as much work as it allows at once. Finish one first."
            )
        spent = bool(budget.exhaustion(study))
        if not self._has_practised(place):
            if self._own_practice(place).filter(status=Status.CLAIMED).exists():
                return "finish and rate your practice session first."
            if self._own_practice(place).filter(status=Status.BROKEN).exists():
                return "you reported its practice as broken. You can go on once a researcher looks."
            return _SPENT if spent else _NO_DESKTOP
        return self._why_nothing_fits(place, spent)

    def _why_nothing_fits(self, place: Enrolment, spent: bool) -> str:
        work = place.study.assignments
        waiting = work.filter(status=Status.OPEN, kind__in=(Kind.LIVE, *JUDGING))
        live = _readable(place).filter(status=Status.OPEN, kind=Kind.LIVE)
        if set(live.values_list("task", flat=True)) - self._known:
            return _SPENT if spent else _NO_DESKTOP
        if any(self._judgeable(place, kind).filter(status=Status.OPEN) for kind in JUDGING):
            return "the work that is left for you must wait until live sessions of its task end."
        if waiting.exists() and not _readable(place).filter(pk__in=waiting).exists():
            return "the work that is left is in languages that you did not list."
        coming = work.filter(kind__in=(Kind.AUTOMATIC, Kind.LIVE), status=Status.CLAIMED)
        more = " More may come as running sessions end." if coming.exists() else ""
        if waiting.exists():
            return f"what is left needs another rater, since you have seen or skipped it.{more}"
        if work.filter(status__in=Assignment.UNFINISHED).exclude(kind=Kind.PRACTICE).exists():
            return f"all of its work is under way.{more}"
        if work.filter(status=Status.BROKEN).exclude(kind=Kind.PRACTICE).exists():
            return "what is left was reported as broken, and waits for a researcher."
        return "all of its work is done. Thank you."


_SPENT = "it has spent its budget, so no session can start."
_NO_DESKTOP = "its sessions cannot start just now. Try again, or tell a researcher."
_STATES = {
    Study.State.DRAFT: "it has not started yet.",
    Study.State.PAUSED: "it is paused. You can finish what you hold.",
    Study.State.CANCELLED: "it was cancelled.",
    Study.State.CLOSED: "it has closed. Thank you.",
}


def _readable(place: Enrolment) -> QuerySet[Assignment]:
    return place.study.assignments.filter(language__in=["", *place.languages])
