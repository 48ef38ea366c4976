"""The queue: which waiting session a host takes next."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from django.conf import settings
from django.db.models import Case, F, Min, QuerySet, When

from evaluations.catalog import pools
from evaluations.fleet import backends, hosts
from evaluations.fleet.choice import obstacle
from evaluations.fleet.offers import Offer, probe, probing_once
from evaluations.models import Session
from evaluations.protocol.events import failure
from evaluations.sessions import parking, pool_slots
from evaluations.sessions.lease import Lease
from evaluations.sessions.trace_writer import TraceWriter, pending_rows
from evaluations.store import pubsub
from vmcontrol.files import locked

HOST_RETURNS_WITHIN = timedelta(minutes=10)
_DEMAND_COLUMNS = ("desktop_backend", "desktop_image", "desktop_network", "task__needs")


def waiting() -> QuerySet[Session]:
    queued = Session.objects.filter(stage="preparing", lease_expires_at=None)
    # Neither an audit of a large pack nor a study's automatic work may keep people waiting.
    automatic = Case(When(assignment__isnull=False, rater=None, then=1), default=0)
    in_turn = queued.alias(automatic=automatic).order_by("for_audit", "automatic", "created_at")
    return in_turn.select_related("task").defer("task__definition")


def _with_agents() -> QuerySet[Session]:
    """A session that waits for its pool holds up no other."""
    return waiting().exclude(id__in=pools.awaiting_slots().values("session"))


class _Demand(NamedTuple):
    """What decides whether a session can start. A long queue has few different ones."""

    backend: str
    image: str
    network: str
    needs: list[str]

    def sessions(self) -> QuerySet[Session]:
        return _with_agents().filter(**dict(zip(_DEMAND_COLUMNS, self, strict=True)))


def _demands() -> list[_Demand]:
    """In the order of the first session that makes each."""
    lanes = (
        _with_agents()
        .annotate(lane=F("automatic"))
        .values_list(*_DEMAND_COLUMNS, "for_audit", "lane")
    )
    in_turn = lanes.annotate(since=Min("created_at")).order_by("for_audit", "lane", "since")
    demands = (_Demand(*row[: len(_DEMAND_COLUMNS)]) for row in in_turn)
    return list({(*each[:-1], *each.needs): each for each in demands}.values())


def has_free_slot() -> bool:
    slots: int = settings.DESKCRAFT_SESSIONS
    return hosts.holding_slots().filter(desktop_host=settings.DESKCRAFT_HOST).count() < slots


@contextmanager
def held() -> Iterator[None]:
    """Meanwhile, no other process on this host takes a session."""
    with locked(settings.DESKCRAFT_HOME / "run"):
        yield


def take_next() -> Lease | None:
    """The oldest session for which this host has the desktop, a slot and room."""
    with held():
        if not has_free_slot():
            return None
        pool_slots.assign_waiting()
        for session_id in _startable():
            if lease := Lease.claim(session_id, only_queued=True, host=settings.DESKCRAFT_HOST):
                pubsub.publish(pubsub.changes_channel(session_id))
                pool_slots.announce_start(session_id)
                return lease
    return None


def _startable() -> Iterator[UUID]:
    """It goes on only when another host has taken the one that it gave."""
    offers: dict[tuple[str, str], Offer] = {}
    full: set[str] = set()
    # A rater who is back goes before anything new.
    for session in parking.due_here():
        if _offer_after_starts(session.desktop_backend, session.desktop_image).room == 0:
            full.add(session.desktop_backend)
        else:
            yield session.id
    for demand in _demands():
        backend, _ = wanted = demand.backend, demand.image
        if wanted not in offers:
            offers[wanted] = _offer_after_starts(*wanted)
        offer, network = offers[wanted], demand.network
        if backend in full or offer.problem_with(network) or offer.lacks(demand.needs, network):
            continue
        if offer.room is None or offer.room > 0:
            while first := demand.sessions().values_list("id", flat=True).first():
                yield first
        elif backends.kind(backend).runs_disk_images:
            # Or a stream of small machines would keep a large one waiting for ever.
            full.add(backend)


def _offer_after_starts(backend: str, image: str) -> Offer:
    """A session that was taken a moment ago has yet to take its room."""
    offer = probe(backend, image)
    if not offer.room:
        return offer
    taken = hosts.sessions_on(settings.DESKCRAFT_HOST).filter(
        desktop_backend=backend, stage="preparing"
    )
    names = list(taken.values_list("desktop_name", flat=True))
    existing = backends.backend(backend).names()
    # Asked again, since a desktop in `existing` may have come after the first answer.
    room = (probe(backend, image).room or 0) - sum(name not in existing for name in names)
    return offer.model_copy(update={"room": room})


def put_back(lease: Lease) -> None:
    """The session keeps its place, and its trace does not show that it was taken."""
    lease.release()
    pubsub.publish(pubsub.changes_channel(lease.session_id))
    apply_waiting_commands(lease.session_id)


def apply_waiting_commands(session_id: UUID) -> None:
    """No worker would read a stop for a session that is in the queue, or parked."""
    if pending_rows(session_id).exists() and (lease := Lease.claim(session_id, only_queued=True)):
        trace = TraceWriter(lease)
        trace.apply_pending_commands()
        if not trace.state.end:
            lease.release()


def end_hopeless() -> None:
    """A session whose image, machine or pool went while it waited must not wait for ever."""
    for row in pool_slots.hopeless():
        if lease := Lease.claim(row.session_id, only_queued=True):
            absence = pools.why_absent(pools.Need(row.pool, row.version))
            TraceWriter(lease).abort(failure("agent_error", "infrastructure", absence))
    known = hosts.seen_within(HOST_RETURNS_WITHIN)
    with probing_once():
        for demand in _demands():
            while session := demand.sessions().first():
                cause = obstacle(session.task, demand.backend, demand.image, known, demand.network)
                if not cause:
                    break
                if lease := Lease.claim(session.id, only_queued=True):
                    TraceWriter(lease).abort(
                        failure("desktop_unavailable", "infrastructure", cause)
                    )
