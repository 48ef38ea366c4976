"""What a rater may have models do outside studies, where no budget applies.

It counts steps, since every model has those, while prices and token counts may be missing.
"""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Q
from django.utils import timezone

from evaluations.accounts.people import is_researcher
from evaluations.models import Session
from evaluations.protocol.plan import Plan
from evaluations.sessions.planning import SessionRefusedError
from evaluations.store import traces

_PERIOD = timedelta(hours=24)


def steps_left(user: User) -> int | None:
    """None for a researcher, who has no limit."""
    if is_researcher(user):
        return None
    recent = ~Q(stage="ended") | Q(ended_at__gt=timezone.now() - _PERIOD)
    sessions = user.sessions.filter(recent, study=None, imported_from="")
    allowed: int = settings.DESKCRAFT_RATER_STEPS
    return max(0, allowed - sum(map(_taken, sessions)))


def require(user: User, plan: Plan) -> None:
    """Call it in the transaction that stores the session. Raises `SessionRefusedError`."""
    if plan.study or not _uses_a_model(plan):
        return
    # Two starts at once must not both get the last steps.
    User.objects.select_for_update().get(pk=user.pk)
    left, needed = steps_left(user), _most_steps(plan)
    if left is None or needed <= left:
        return
    advice = "Lower the step limit. " if left and not plan.origin else ""
    if user.sessions.exclude(stage="ended").exists():
        advice += "A running session holds its whole step limit until it ends."
    raise SessionRefusedError(
        f"This session could take {needed:,} steps of a model, and you have {left:,} left of "
        f"{settings.DESKCRAFT_RATER_STEPS:,} in 24 hours. {advice}".strip()
    )


def _taken(session: Session) -> int:
    plan = traces.read_plan(session.id)
    if not _uses_a_model(plan):
        return 0
    branched = session.events.filter(kind="branched").order_by("seq").last()
    own = session.events.filter(seq__gt=branched.seq if branched else 0)
    # A request that was interrupted is paid for too.
    requests = own.filter(kind__in=("step", "step_abandoned")).count()
    return requests if session.stage == "ended" else max(requests, _most_steps(plan))


def _uses_a_model(plan: Plan) -> bool:
    return not (plan.agent.scripted or plan.agent.is_human or plan.agent.needs_invitation)


def _most_steps(plan: Plan) -> int:
    return plan.limits.steps - (plan.origin.step - 1 if plan.origin else 0)
