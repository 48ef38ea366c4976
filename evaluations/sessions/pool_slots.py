"""Reserving a pool's slots. A pooled session leaves the queue only once it has one."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Case, Exists, OuterRef, QuerySet, When
from django.utils import timezone

from evaluations.catalog import pools
from evaluations.catalog.pools import Need
from evaluations.models import PoolServer, PoolSession, Session
from evaluations.protocol.plan import AgentConfig
from evaluations.sessions.planning import SessionRefusedError
from evaluations.store import pubsub

FORGOTTEN_AFTER = timedelta(minutes=10)
_UNAVAILABLE = "The session’s agent is not available just now. Try again, or tell a researcher."


class NoSlotError(SessionRefusedError):
    """A study's session starts with a slot or not at all, so that no rater is given a wait."""


def enter(session: Session, agent: AgentConfig) -> None:
    """Call it in the transaction that stores the session. Raises `SessionRefusedError`."""
    if not agent.is_pooled:
        return
    if work := session.assignment:
        need = pools.need_of(agent, work.study_id)
    else:
        need = _need_outside_a_plan(session, agent)
    row = PoolSession.objects.create(session=session, **need._asdict())
    _assign(need)
    row.refresh_from_db()
    if work and not row.server_id:
        raise NoSlotError(pools.why_waiting(need))


def assign_waiting() -> None:
    """Give the slots that have come free to the sessions that wait."""
    for need in map(Need._make, set(pools.awaiting_slots().values_list(*Need._fields))):
        # Looking first spares SQLite a write lock.
        if any(each.used < each.slots for each in pools.with_use(_servers(need))):
            _assign(need)


def announce_start(session_id: UUID) -> None:
    """Wake its server's heartbeat, which hands the session over."""
    for server in PoolServer.objects.filter(sessions__session=session_id).only("id"):
        pubsub.publish(pubsub.changes_channel(server.id))


def why_waiting(session: Session) -> str:
    """Empty unless it waits for its pool. It names the pool, so it is not for a blind rater."""
    row = pools.awaiting_slots().filter(session=session).values_list(*Need._fields).first()
    return pools.why_waiting(Need(*row)) if row else ""


def hopeless() -> QuerySet[PoolSession]:
    """Those that have waited long, for a version that nobody serves."""
    served = PoolServer.objects.filter(pool=OuterRef("pool"), version=OuterRef("version"))
    old = pools.awaiting_slots().filter(session__created_at__lt=timezone.now() - FORGOTTEN_AFTER)
    return old.filter(~Exists(served))


def forget_ended() -> None:
    ended = PoolSession.objects.filter(session__stage="ended")
    silent = PoolServer.objects.filter(seen_at__lt=timezone.now() - FORGOTTEN_AFTER)
    for rows in (ended, silent):
        if rows.exists():
            rows.delete()


def _need_outside_a_plan(session: Session, agent: AgentConfig) -> Need:
    """For a branch, or a session from the start page. It may wait, but not for an absent agent."""
    if agent.kind == "pool":
        absence = pools.why_absent(need := Need(agent.name, agent.revision))
    else:
        need = Need(pools.serving_version(agent.revision), agent.revision)
        absence = (
            ""
            if need.pool
            else (
                f"{agent.name} was served for its run alone. To go on with it, offer the same code "
                "and options as a pool, with deskcraft agent serve."
            )
        )
    if absence:
        is_blind = session.parent and session.study and session.study.blind
        raise SessionRefusedError(_UNAVAILABLE if is_blind else absence)
    return need


def _servers(need: Need) -> QuerySet[PoolServer]:
    return pools.present().filter(**need._asdict())


def _assign(need: Need) -> None:
    with transaction.atomic():
        # In order, so that two holders cannot deadlock. SQLite has locked the whole file.
        locked = list(
            _servers(need).select_for_update().order_by("pk").values_list("pk", flat=True)
        )
        servers = pools.with_use(PoolServer.objects.filter(pk__in=locked))
        free = {each.pk: max(0, each.slots - each.used) for each in servers}
        waiting = pools.awaiting_slots().filter(**need._asdict())
        people_first = Case(When(session__rater=None, then=1), default=0)
        in_turn = waiting.order_by(people_first, "session__created_at")
        for pk in list(in_turn.values_list("pk", flat=True)[: sum(free.values())]):
            server = max(free, key=free.__getitem__)
            free[server] -= waiting.filter(pk=pk).update(server=server)
