"""The pools that a launched study has pinned: which have room, and which it waits for."""

from collections.abc import Collection

from evaluations.catalog import pools
from evaluations.catalog.pools import Need
from evaluations.models import Assignment, StoredAgent, Study
from evaluations.protocol.plan import AgentConfig
from evaluations.sessions import trials
from evaluations.text import counted


def needs(study: Study) -> dict[str, Need]:
    """By the agent's name in the study's assignments."""
    pinned = study.frozen.get("agents", {}).items()
    agents = ((name, AgentConfig.model_validate(each)) for name, each in pinned)
    return {name: pools.need_of(each, study.pk) for name, each in agents if each.is_pooled}


def without_room(study: Study, raters: int = 0) -> set[str]:
    """The agents that have no slot to spare. Up to half of each pool is kept for `raters`."""
    capacities = ((name, pools.capacity(need)) for name, need in needs(study).items())
    return {name for name, (slots, free) in capacities if free <= min(raters, slots // 2)}


def absences(study: Study) -> list[str]:
    """For researchers: why work that is still open cannot start."""
    return absences_of([study])[study.pk]


def absences_of(studies: Collection[Study]) -> dict[int, list[str]]:
    """By study, in a number of queries that does not grow with them."""
    work = Assignment.objects.filter(
        study__in=[study for study in studies if study.state in Study.UNDER_WAY],
        kind__in=trials.KINDS,
        status__in=Assignment.UNFINISHED,
    )
    wanted, served = set(work.order_by().values_list("study", "agent").distinct()), pools.served()
    return {
        study.pk: [
            cause
            for name, need in needs(study).items()
            if (study.pk, name) in wanted and (cause := pools.absence(need, served))
        ]
        for study in studies
    }


def studies_of(pool: StoredAgent) -> list[tuple[Study, str]]:
    """The studies and runs under way that have pinned it, each with its version."""
    under_way = Study.objects.filter(state__in=Study.UNDER_WAY, deletion_tried_at=None)
    pinned = ((study, need) for study in under_way for need in needs(study).values())
    return [(study, need.version) for study, need in pinned if need.pool == pool.name]


def dependants(pool: StoredAgent) -> list[str]:
    """What must end before the pool can be deleted."""
    found = [
        f"The {'run' if study.run_key else 'study'} {study}, until it is closed or cancelled"
        for study, _ in studies_of(pool)
    ]
    if count := pools.live_sessions(pool.name).count():
        found.append(f"{counted(count, 'live session')}, which revoking the pool would end")
    return found
