"""Sessions whose desktop is saved to disk while their rater is away. They hold no lease or slot."""

from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from evaluations.jobs import dispatch
from evaluations.models import Session
from evaluations.protocol.limits import deadline
from evaluations.protocol.state import State
from evaluations.sessions.lease import Lease
from evaluations.sessions.trace_writer import pending_rows


def parked() -> QuerySet[Session]:
    return Session.objects.filter(stage__in=("working", "checking"), lease_expires_at=None)


def due_here() -> QuerySet[Session]:
    here = parked().filter(desktop_host=settings.DESKCRAFT_HOST)
    return here.filter(wake_at__lte=timezone.now()).order_by("wake_at")


def may_park(state: State) -> bool:
    """No secret goes to disk with the desktop's memory, and a snippet would not outlive it."""
    is_on = settings.DESKCRAFT_PARK_SECONDS > 0 and not state.snippet
    return is_on and state.user == "rater" and not state.plan.policy.secrets


def seconds_until_away(session_id: UUID, state: State) -> float:
    assert state.hold
    seen = Session.objects.values_list("rater_seen_at", flat=True).get(id=session_id)
    since = max(state.hold.since, seen or state.hold.since)
    away_at = since + timedelta(seconds=settings.DESKCRAFT_PARK_SECONDS)
    return (away_at - timezone.now()).total_seconds()


def leave(lease: Lease, state: State) -> None:
    """Until the rater is back, or their time is up."""
    lease.release(wake_at=deadline(state))
    # They may have come while the desktop was being saved.
    if pending_rows(lease.session_id).exists() or seconds_until_away(lease.session_id, state) > 0:
        wake(lease.session_id)


def note_rater(session_id: UUID) -> None:
    """They are at the session's console."""
    if Session.objects.filter(id=session_id, stage="working").update(rater_seen_at=timezone.now()):
        wake(session_id)


def wake(session_id: UUID) -> None:
    asleep = parked().filter(id=session_id, wake_at__gt=timezone.now())
    if host := asleep.values_list("desktop_host", flat=True).first():
        asleep.update(wake_at=timezone.now())
        dispatch.wake_host(host)
