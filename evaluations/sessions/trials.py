"""What counts. Rates count trials, and a trial has at most one result."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Protocol, TypeVar
from uuid import UUID

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, TextChoices, Value, When
from django.db.models.functions import Coalesce

from evaluations.models import Assignment, Session

KINDS = (Assignment.Kind.LIVE, Assignment.Kind.AUTOMATIC)
"""The assignments that are trials. A session that has no assignment is a trial of its own."""
MOST_ATTEMPTS = 3


class Standing(TextChoices):
    """What a session means for its trial."""

    PASSED = "passed", "Passed its check"
    FAILED = "failed", "Failed its check"
    BROKEN_BY_AGENT = "broken_by_agent", "The agent crashed, or broke the desktop or the check"
    UNEXPLAINED = "unexplained", "It broke, and the blame cannot be told"
    TAKEN_OVER = "taken_over", "The rater took over"
    REWOUND = "rewound", "The rater rewound it and left it unfinished"
    AGENT_FAILING = "agent_failing", "Stopped because the agent was failing"
    TASK_FAULT = "task_fault", "The task could not be set up or checked"
    OFF_BRIEF = "off_brief", "The rater went outside the brief"
    USER_REPLACED = "user_replaced", "A rater took the user’s part"
    UNANSWERED = "unanswered", "The rater did not answer"
    PROVIDER_FAULT = "provider_fault", "The model’s provider failed"
    SYSTEM_FAULT = "system_fault", "The infrastructure failed"
    STOPPED = "stopped", "Stopped before its end"
    RUNNING = "running", "Running"
    NOT_STARTED = "not_started", "Not started"


CHECKED = (Standing.PASSED, Standing.FAILED)
"""The check judged the agent's own work on the task as planned."""
MISSES = (
    Standing.FAILED,
    Standing.BROKEN_BY_AGENT,
    Standing.UNEXPLAINED,
    Standing.TAKEN_OVER,
    Standing.REWOUND,
    Standing.AGENT_FAILING,
)
RETRIED = (Standing.UNANSWERED, Standing.PROVIDER_FAULT, Standing.SYSTEM_FAULT, Standing.STOPPED)
RESULTS: dict[str, str] = {Standing.PASSED: "passed", **dict.fromkeys(MISSES, "failed")}
"""A standing that is not here gives no result."""


def credit(standing: str, score: float | None) -> float | None:
    """A trial's score. A miss that no check decided has earned nothing."""
    return score if standing in CHECKED else 0 if standing in RESULTS else None


def with_standing(sessions: QuerySet[Session]) -> QuerySet[Any]:
    """Each gains `standing`. The first line that fits decides, and the latest check is the one."""
    rewinds = Session.objects.filter(
        parent=OuterRef("pk"), rater=OuterRef("rater"), created_at__lte=OuterRef("ended_at")
    )
    judged = Q(last_outcome__in=("passed", "failed")) | Q(last_blame="unknown")
    table = (
        (~Q(stage="ended"), Standing.RUNNING),
        (Q(assisted=True) & ~Q(user_kind="human"), Standing.TAKEN_OVER),
        (Q(end_reason="agent_failing"), Standing.AGENT_FAILING),
        (Q(end_reason="corrected"), Standing.REWOUND),
        (judged & Q(off_brief=True), Standing.OFF_BRIEF),
        (judged & Q(user_kind="mixed"), Standing.USER_REPLACED),
        (Q(last_outcome="passed"), Standing.PASSED),
        (Q(last_blame="agent"), Standing.BROKEN_BY_AGENT),
        (Q(last_outcome="failed"), Standing.FAILED),
        (Q(last_blame="task"), Standing.TASK_FAULT),
        (Q(Exists(rewinds)), Standing.REWOUND),
        (Q(last_outcome="cancelled") | Q(end_reason="shutdown"), Standing.STOPPED),
        (Q(last_blame="rater"), Standing.UNANSWERED),
        (Q(last_blame="provider") | Q(end_reason="usage_unreported"), Standing.PROVIDER_FAULT),
        (Q(last_blame="infrastructure"), Standing.SYSTEM_FAULT),
    )
    lines = [When(fits, then=Value(standing.value)) for fits, standing in table]
    latest = sessions.alias(
        last_outcome=Coalesce("recheck__outcome", "outcome"),
        last_blame=Coalesce("recheck__blame", "blame"),
    )
    return latest.annotate(standing=Case(*lines, default=Value(Standing.UNEXPLAINED.value)))


class Attempted(Protocol):
    @property
    def standing(self) -> str: ...
    @property
    def created_at(self) -> datetime: ...


_A = TypeVar("_A", bound=Attempted)


def deciding(attempts: Iterable[_A]) -> _A:
    """The first attempt that the agent answers for, or else the latest."""
    in_order = sorted(attempts, key=lambda each: each.created_at)
    return next((each for each in in_order if each.standing in RESULTS), in_order[-1])


class Attempt(NamedTuple):
    """A session as a light row."""

    id: UUID
    trial: UUID
    assignment: int | None
    standing: str
    created_at: datetime
    end_reason: str
    rater: int | None
    steps: int
    extra_tries: int | None
    """Its assignment's."""

    @property
    def uses_a_try(self) -> bool:
        """Stopping Deskcraft, a run or a budget must not wear a trial out, nor a skip."""
        if self.standing != Standing.STOPPED:
            return True
        return bool(self.rater and self.steps and self.end_reason == "stopped")


class Trial(NamedTuple):
    attempts: Sequence[Attempt]
    decider: Attempt

    @property
    def standing(self) -> str:
        return self.decider.standing

    @property
    def result(self) -> str | None:
        """`passed` or `failed`."""
        return RESULTS.get(self.standing)

    @property
    def tries(self) -> int:
        return sum(each.uses_a_try for each in self.attempts)

    @property
    def is_tried_again(self) -> bool:
        allowed = MOST_ATTEMPTS + (self.decider.extra_tries or 0)
        return self.standing in RETRIED and self.tries < allowed


def attempts(sessions: QuerySet[Session]) -> QuerySet[Session]:
    """Without branches, practice, audits and withdrawn sessions. Human baselines stay."""
    kept = sessions.filter(parent=None, branch_step=None, withdrawn=False, for_audit=False)
    return kept.exclude(assignment__kind=Assignment.Kind.PRACTICE)


def trials_of(sessions: QuerySet[Session]) -> dict[UUID, Trial]:
    """The trials that these sessions are attempts at, each with all of its attempts."""
    siblings = Session.objects.filter(trial__in=attempts(sessions).values("trial"))
    found = defaultdict(list)
    rows = with_standing(attempts(siblings)).annotate(extra_tries=F("assignment__extra_tries"))
    for row in rows.order_by("created_at").values_list(*Attempt._fields):
        found[row[1]].append(Attempt._make(row))
    return {key: Trial(each, deciding(each)) for key, each in found.items()}


def planned_trials(work: QuerySet[Assignment]) -> dict[int, Trial]:
    """By assignment, for those that have had an attempt."""
    found = trials_of(Session.objects.filter(assignment__in=work.filter(kind__in=KINDS)))
    return {pk: each for each in found.values() if (pk := each.decider.assignment)}
