"""The hours and the cost that a design would take, going by earlier sessions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db.models import Avg, Count, F, QuerySet

from evaluations.analysis.trial_groups import Results, Scope
from evaluations.models import Comparison, Rating, Session
from evaluations.protocol.setups import Setup, version_of
from evaluations.sessions.exportable import exportable
from evaluations.sessions.trials import RESULTS, attempts, with_standing
from evaluations.studies.design import WITH_RATER, Arm
from evaluations.studies.preview import Preview
from evaluations.text import counted

ENOUGH = 3
"""With fewer sessions of the closest kind, less similar ones are taken too."""
_MOST_READ = 2000
"""Of each agent's sessions, the latest."""


class Earlier(NamedTuple):
    pack: str
    key: str
    setup: str
    user_kind: str
    working_seconds: float
    waiting_seconds: float
    cost: float | None
    usage_is_partial: bool


class Amount(NamedTuple):
    value: float | None
    """None if nothing is known."""
    is_partial: bool = False
    """Some of the work is not in it."""

    @classmethod
    def total(cls, parts: Iterable["Amount"]) -> "Amount":
        listed = list(parts)
        known = sum(each.value or 0 for each in listed)
        is_partial = any(each.is_partial or each.value is None for each in listed)
        return cls(None if is_partial and not known else known, is_partial)

    @property
    def as_time(self) -> str:
        hours = self.value or 0
        if hours >= 1:
            return self._worded(f"{hours:,.{int(hours < 10)}f} h")
        return self._worded(f"{max(1, round(hours * 60))} min")

    @property
    def as_money(self) -> str:
        cost = self.value or 0
        return self._worded(f"${max(cost, 0.01):,.{2 * (cost < 100)}f}")

    def _worded(self, figure: str) -> str:
        if not self.value:
            return "Unknown" if self.value is None else "None"
        return f"{'At least' if self.is_partial else 'About'} {figure}"


_NONE, _UNKNOWN = Amount(0), Amount(None)


class Part(NamedTuple):
    """One kind of work."""

    label: str
    basis: str
    """What its figures rest on."""
    examples: int
    """How many earlier sessions or judgements that is."""
    rater_hours: Amount = _NONE
    agent_hours: Amount = _NONE
    cost: Amount = _NONE


@dataclass(frozen=True)
class Forecast:
    parts: list[Part]

    @property
    def has_basis(self) -> bool:
        return any(each.examples for each in self.parts)

    @property
    def rater_hours(self) -> Amount:
        return Amount.total(each.rater_hours for each in self.parts)

    @property
    def agent_hours(self) -> Amount:
        """Their working time, as a study's budget counts it."""
        return Amount.total(each.agent_hours for each in self.parts)

    @property
    def cost(self) -> Amount:
        return Amount.total(each.cost for each in self.parts)


def forecast(planned: Preview, viewer: User | None = None) -> Forecast:
    """Nothing counts that is kept from `viewer`, who may also rate in a blind study."""
    visible = Results(Scope(viewer=viewer)).sessions.filter(imported_from="")
    arms = {arm: count for arm, count in planned.sessions_by_arm.items() if count}
    labels = {arm: planned.frozen.agent_of(arm).label for arm in arms}
    earlier = {label: _earlier(visible, label) for label in set(labels.values())}
    parts = [_of_arm(planned, arm, count, earlier[labels[arm]]) for arm, count in arms.items()]
    ratings = exportable(Rating.objects.filter(session__in=visible))
    own = ratings.filter(rater=F("session__rater"))
    compared = Comparison.objects.filter(left__in=visible, right__in=visible)
    for noun, count, rows in (
        ("rating", planned.live_sessions, own),
        ("review", planned.reviews, ratings.exclude(pk__in=own)),
        ("comparison", planned.comparisons, exportable(compared)),
    ):
        parts += [_of_judging(noun, count, rows)] if count else []
    return Forecast(parts)


def _earlier(visible: QuerySet[Session], agent: str) -> list[Earlier]:
    """Those that gave their trial a result. One that broke early would lower every mean."""
    decided = with_standing(attempts(visible.filter(agent=agent))).filter(standing__in=RESULTS)
    columns = ("task__pack__name", "task__key", *Earlier._fields[2:])
    rows = decided.order_by("-created_at").values_list(*columns)[:_MOST_READ]
    return [Earlier(*row) for row in rows]


def _of_arm(planned: Preview, arm: Arm, count: int, earlier: list[Earlier]) -> Part:
    agent = planned.frozen.agent_of(arm)
    is_free = (agent.scripted or agent.is_human) and arm.user_kind != "model"
    found, likeness = _closest(planned, arm, earlier)
    basis = f"{counted(len(found), 'earlier session')}{likeness}" if found else "no earlier session"
    attended = [each for each in found if each.user_kind in WITH_RATER]
    seconds = [each.working_seconds + each.waiting_seconds for each in attended]
    if not attended:
        # A rater watches for as long as the agent works, and replies on top of that.
        seconds = [each.working_seconds for each in found]
    rater_hours = _scaled(seconds, count / 3600, is_partial=not attended)
    priced = [each for each in found if each.cost is not None]
    lacks_user = arm.user_kind == "model" and any(each.user_kind != "model" for each in priced)
    is_partial = lacks_user or any(each.usage_is_partial for each in priced)
    cost = _scaled([each.cost or 0 for each in priced], count, is_partial=is_partial)
    if found and not is_free and len(priced) < len(found):
        basis += f", of which {len(priced) or 'none'} had a cost"
    working = _scaled([each.working_seconds for each in found], count / 3600)
    return Part(
        arm.label,
        basis,
        len(found),
        rater_hours=rater_hours if arm.needs_rater else _NONE,
        agent_hours=_NONE if agent.is_human else working,
        cost=_NONE if is_free else cost,
    )


def _closest(planned: Preview, arm: Arm, earlier: list[Earlier]) -> tuple[list[Earlier], str]:
    version = version_of(planned.frozen.agent_of(arm))
    tasks = {(each.task.pack.name, each.task.key) for each in planned.runnable if arm in each.arms}
    same_user = [each for each in earlier if each.user_kind == arm.user_kind]
    alike = [each for each in same_user if Setup.parse(each.setup).agent_version == version]
    kinds = (
        ([each for each in alike if (each.pack, each.key) in tasks], " on these tasks"),
        (alike, ", counting other tasks"),
        (same_user, ", counting other versions of the agent"),
        (earlier, ", counting other kinds of user"),
    )
    return max(kinds, key=lambda kind: min(len(kind[0]), ENOUGH))


def _scaled(values: Sequence[float], times: float, *, is_partial: bool = False) -> Amount:
    return Amount(fmean(values) * times, is_partial) if values else _UNKNOWN


def _of_judging(noun: str, count: int, rows: QuerySet[Rating] | QuerySet[Comparison]) -> Part:
    timed = rows.filter(seconds__gt=0).aggregate(count=Count("pk"), mean=Avg("seconds"))
    label = f"{noun.capitalize()}s"
    if not timed["count"]:
        return Part(label, f"no earlier {noun}", 0, rater_hours=_UNKNOWN)
    hours = Amount(timed["mean"] * count / 3600)
    return Part(
        label, counted(timed["count"], f"earlier {noun}"), timed["count"], rater_hours=hours
    )
