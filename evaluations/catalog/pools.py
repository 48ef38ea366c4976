"""Who serves a pool now, in which version, and with how many free slots. It writes nothing."""

from datetime import timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from evaluations.models import PoolServer, PoolSession, StoredAgent
from evaluations.protocol.plan import AgentConfig
from evaluations.text import counted

NEEDING_THE_AGENT = ("preparing", "working")
"""The stages in which a session holds its slot, parked or not."""
_RUN = "run/"


class Need(NamedTuple):
    """Only a server of this pool, in this version, may play the session."""

    pool: str
    version: str


def key_of_run(run_id: int) -> str:
    """A run's own pool. No stored agent has such a name, so nobody else can serve it."""
    return f"{_RUN}{run_id}"


def need_of(agent: AgentConfig, study_id: int) -> Need:
    return Need(agent.name if agent.kind == "pool" else key_of_run(study_id), agent.revision)


def heartbeat_seconds() -> float:
    silence: float = settings.DESKCRAFT_POOL_SECONDS
    return silence / 6


def present() -> QuerySet[PoolServer]:
    """The servers that may be given sessions."""
    since = timezone.now() - timedelta(seconds=3 * heartbeat_seconds())
    return PoolServer.objects.filter(seen_at__gte=since, hung_up=False)


def with_use(servers: QuerySet[PoolServer]) -> QuerySet[Any]:
    """Each gains `used`, the number of its slots that are taken."""
    holding = Q(sessions__session__stage__in=NEEDING_THE_AGENT)
    return servers.annotate(used=Count("sessions", filter=holding))


def live_sessions(pool: str) -> QuerySet[PoolSession]:
    return PoolSession.objects.filter(pool=pool, session__stage__in=NEEDING_THE_AGENT)


def awaiting_slots() -> QuerySet[PoolSession]:
    queued = PoolSession.objects.filter(session__stage="preparing", session__lease_expires_at=None)
    return queued.filter(Q(server=None) | ~Q(server__in=present()))


class Capacity(NamedTuple):
    slots: int
    free: int
    """Less those that waiting sessions will take."""


def capacity(need: Need) -> Capacity:
    servers = with_use(present().filter(**need._asdict()))
    free = sum(max(0, each.slots - each.used) for each in servers)
    promised = awaiting_slots().filter(**need._asdict()).count() if free else 0
    return Capacity(sum(each.slots for each in servers), max(0, free - promised))


def version_of(pool: StoredAgent) -> str:
    """What a new session, run or study pins. Empty if it has never been served."""
    newest = present().filter(pool=pool.name).order_by("-joined_at").first()
    return newest.version if newest else pool.last_version


def aliases_of(pool: StoredAgent, version: str) -> tuple[str, ...]:
    announced = present().filter(pool=pool.name, version=version).values_list("aliases", flat=True)
    return tuple(sorted({name for each in announced or [pool.last_aliases] for name in each}))


def summary(pool: StoredAgent) -> tuple[str, Capacity]:
    version = version_of(pool)
    return version, capacity(Need(pool.name, version))


def in_words(pool: StoredAgent) -> str:
    version, (slots, free) = summary(pool)
    if not slots:
        return "Nobody is serving it"
    return f"Version {version}, {free} of {counted(slots, 'slot')} free"


def serving_version(version: str) -> str:
    """The name of a stored pool that serves it now. Empty if none does."""
    stored = present().filter(version=version).exclude(pool__startswith=_RUN)
    return stored.values_list("pool", flat=True).first() or ""


def why_absent(need: Need) -> str:
    """Empty if it is being served. It names the pool, so it is not for a blind rater."""
    return absence(need, served())


def served() -> set[Need]:
    return set(map(Need._make, present().values_list("pool", "version")))


def absence(need: Need, among: set[Need]) -> str:
    versions = {each.version for each in among if each.pool == need.pool}
    if need.version in versions:
        return ""
    if need.pool.startswith(_RUN):
        return "The command that serves its class, deskcraft run, is not running."
    if versions:
        return (
            f"The pool {need.pool} is served in version {' and '.join(sorted(versions))}, "
            f"and this work needs version {need.version}."
        )
    return f"Nobody is serving the pool {need.pool}, version {need.version}."


def why_waiting(need: Need) -> str:
    """Why a session that has no slot waits. Not for a blind rater either."""
    if cause := why_absent(need):
        return cause
    return f"The pool {need.pool} has {counted(capacity(need).slots, 'slot')}, and none is free."
