"""The periodic chores that repair what crashes leave of sessions and desktops."""

import logging
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from evaluations.fleet import backends, hosts
from evaluations.jobs.chores import run_chores
from evaluations.jobs.dispatch import dispatch, wake_this_host
from evaluations.models import Session
from evaluations.protocol.events import failure
from evaluations.sessions import parking, pool_slots, queueing, remote, stored_files
from evaluations.sessions.lease import Lease, expired
from evaluations.sessions.trace_writer import TraceWriter
from vmcontrol.errors import DesktopError
from vmcontrol.interfaces import Backend, Checkpointing

log = logging.getLogger(__name__)

LONGEST_REDISPATCH = timedelta(minutes=5)


def sweep() -> None:
    """The chores that each host does for itself."""
    run_chores(
        hosts.record_this_host,
        _redispatch_unheld,
        destroy_orphans,
        _wake_if_work_waits,
        lambda: backends.for_each_backend(_collect_checkpoints),
        lambda: backends.for_each_backend(stored_files.discard_freed_checkpoints),
    )


def sweep_site() -> None:
    """The chores that any one host does for all."""
    run_chores(_end_stranded, queueing.end_hopeless, remote.forget_ended, pool_slots.forget_ended)


def _wake_if_work_waits() -> None:
    has_work = queueing.waiting().exists() or parking.due_here().exists()
    if has_work and queueing.has_free_slot():
        wake_this_host()


def _end_stranded() -> None:
    for host in hosts.lost_hosts():
        since = f"{host.seen_at:%H:%M:%S} UTC"
        cause = f"Its host, {host.name}, has been silent since {since}."
        for session in hosts.sessions_on(host.name):
            # A host whose sweep alone is stuck still holds its leases, and keeps its sessions.
            if lease := Lease.claim(session.id):
                trace = TraceWriter(lease)
                trace.apply_pending_commands()
                trace.abort(failure("host_lost", "infrastructure", cause))


def _redispatch_unheld() -> None:
    now = timezone.now()
    unheld = Session.objects.exclude(stage="ended").filter(expired()).order_by("created_at")
    for session in unheld.filter(desktop_host__in=(settings.DESKCRAFT_HOST, "")):
        if _dispatch_is_due(session, now):
            dispatch(session)


def _dispatch_is_due(session: Session, now: datetime) -> bool:
    unheld_since = session.lease_expires_at or session.created_at
    if session.dispatched_at is None or session.dispatched_at < unheld_since:
        return True
    # The last message was either lost or is in a long queue, so each wait doubles.
    patience = max(
        timedelta(seconds=settings.DESKCRAFT_LEASE_SECONDS), session.dispatched_at - unheld_since
    )
    return now - session.dispatched_at > min(patience, LONGEST_REDISPATCH)


def destroy_orphans() -> None:
    backends.for_each_backend(_destroy_orphans_of)


def _destroy_orphans_of(backend: Backend) -> None:
    # In this order: a desktop is registered before it starts, so none listed can be too new.
    existing = set(backend.names())
    in_use = Session.objects.exclude(stage="ended").values_list("desktop_name", flat=True)
    for name in sorted(existing - set(in_use)):
        try:
            backend.destroy(name)
        except DesktopError as error:
            log.warning("The desktop %s is not destroyed yet: %s", name, error)


def _collect_checkpoints(backend: Backend) -> None:
    if isinstance(backend, Checkpointing):
        backend.collect(timedelta(days=settings.DESKCRAFT_CHECKPOINT_DAYS).total_seconds())
