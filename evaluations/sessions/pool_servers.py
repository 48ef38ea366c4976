"""What a pool's server does: its heartbeats, giving a session up, and leaving."""

from uuid import NAMESPACE_URL, UUID, uuid5

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from evaluations.agents.remote.pool_wire import GivingUp, Heartbeat, MalformedMessageError
from evaluations.catalog import pools
from evaluations.jobs import dispatch
from evaluations.models import PoolServer, PoolSession, StoredAgent
from evaluations.store import pubsub
from evaluations.text import storable

MOST_SERVERS = 200


def id_of(pool: str, server: str) -> UUID:
    """Made of both, so that no pool's token reaches another pool's server."""
    return uuid5(NAMESPACE_URL, f"{pool} {server}")


def note_heartbeat(pool: str, beat: Heartbeat) -> None:
    """The first one joins the pool. Raises `MalformedMessageError`."""
    if beat.name not in ("", pool):
        raise MalformedMessageError(f"name: the token is for the pool {pool}, not {beat.name!r}.")
    pk = id_of(pool, beat.server)
    facts = {
        "slots": beat.slots,
        "machine": storable(beat.machine),
        "seen_at": timezone.now(),
        "hung_up": False,
    }
    if PoolServer.objects.filter(pk=pk, version=beat.version).update(**facts):
        return
    if pools.present().filter(pool=pool).count() >= MOST_SERVERS:
        raise MalformedMessageError(f"server: a pool has at most {MOST_SERVERS} servers.")
    joining = {"pool": pool, "version": beat.version, "aliases": beat.aliases, **facts}
    if PoolServer.objects.get_or_create(pk=pk, defaults=joining)[0].version != beat.version:
        raise MalformedMessageError("version: a server keeps its version. Join as a new server.")
    StoredAgent.objects.filter(name=pool, kind="pool").update(
        last_version=beat.version, last_aliases=beat.aliases
    )
    if pools.awaiting_slots().filter(pool=pool).exists():
        dispatch.wake_all_hosts()


def sessions_of(server: UUID) -> list[UUID] | None:
    """Those that it is to play, which have left the queue. None if it has left itself."""
    if not PoolServer.objects.filter(pk=server).exists():
        return None
    queued = Q(session__stage="preparing", session__lease_expires_at=None)
    own = PoolSession.objects.filter(
        server=server, fault="", session__stage__in=pools.NEEDING_THE_AGENT
    )
    return list(own.exclude(queued).order_by("session__created_at").values_list("pk", flat=True))


def note_hang_up(server: UUID) -> None:
    """It has most likely died, so it gets nothing new unless it is heard again."""
    PoolServer.objects.filter(pk=server).update(hung_up=True)


def give_up(pool: str, message: GivingUp) -> None:
    """The session's worker ends it, when it next needs a step."""
    own = PoolSession.objects.filter(pk=message.session, server=id_of(pool, message.server))
    own.filter(fault="").update(fault=storable(message.cause))


def leave(server: UUID) -> None:
    with transaction.atomic():
        # Locked first, or a session could take one of its slots meanwhile.
        for row in PoolServer.objects.select_for_update().filter(pk=server):
            row.delete()
    pubsub.publish(pubsub.changes_channel(server))


def dismiss_all(pool: str) -> None:
    for server in list(PoolServer.objects.filter(pool=pool).values_list("pk", flat=True)):
        leave(server)
