"""How well a scanner agrees with people's tags, on the sessions that people have reviewed."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Count, Min

from evaluations.analysis.statistics import Estimate, clustered_rate, wilson
from evaluations.analysis.trial_groups import Results, Scope
from evaluations.models import Finding, Scan, ScanAnswer, Scanner, TagReview
from evaluations.sessions.exportable import exportable

DISAGREEMENTS = {"extra": "Yes, but not tagged", "missed": "Tagged, but no"}


@dataclass(frozen=True)
class Pair:
    session: UUID
    task: int
    said_yes: bool
    is_tagged: bool
    is_late: bool
    """It was reviewed after the scanner first ran, so perhaps because of its answer."""


@dataclass
class Accuracy:
    tag: str | None
    pairs: list[Pair] = field(default_factory=list)
    answers: Counter[bool] = field(default_factory=Counter)
    """All its yeses and noes, reviewed or not."""
    failed: int = 0
    """Reviewed sessions whose call failed. They are neither a yes nor a no."""
    is_imported: bool = False
    """Its findings came with an export, and it is no scanner of this installation."""

    @cached_property
    def precision(self) -> Estimate | None:
        return _rate([(pair.is_tagged, pair) for pair in self.pairs if pair.said_yes])

    @cached_property
    def recall(self) -> Estimate | None:
        if not self.leans:
            return _rate([(pair.said_yes, pair) for pair in self.pairs if pair.is_tagged])
        right = self.precision
        wrong = _rate([(pair.is_tagged, pair) for pair in self.pairs if not pair.said_yes])
        if not (right and right.interval and wrong and wrong.interval):
            return None
        if not (tagged := sum(pair.is_tagged for pair in self.pairs)):
            return None

        def weighted(among_yeses: float, among_noes: float) -> float:
            found = among_yeses * self.answers[True]
            return found / (found + among_noes * self.answers[False])

        low, high = map(weighted, right.interval, reversed(wrong.interval))
        return Estimate(weighted(right.value, wrong.value), tagged, (low, high))

    @property
    def leans(self) -> bool:
        """Who opens mostly the yeses never meets what it missed, and would count a high recall."""
        late = [pair for pair in self.pairs if pair.is_late]
        is_one_sided = len({pair.said_yes for pair in self.pairs}) < len(self.answers)
        return bool(late) and (is_one_sided or all(map(self._is_unlike_all, (late, self.pairs))))

    def _is_unlike_all(self, pairs: list[Pair]) -> bool:
        low, high = wilson(sum(pair.said_yes for pair in pairs) / len(pairs), len(pairs))
        return not low <= self.answers[True] / self.answers.total() <= high

    @property
    def agreed(self) -> int:
        return sum(pair.said_yes and pair.is_tagged for pair in self.pairs)

    @property
    def extra(self) -> list[UUID]:
        return [pair.session for pair in self.pairs if pair.said_yes and not pair.is_tagged]

    @property
    def missed(self) -> list[UUID]:
        return [pair.session for pair in self.pairs if pair.is_tagged and not pair.said_yes]

    @property
    def why_unchecked(self) -> str:
        """Empty if it has a precision or a recall."""
        if self.is_imported:
            return "its findings were imported without its noes, so its bars are of all trials"
        if not self.tag:
            return "it is tied to no tag"
        if not self.pairs:
            return f"it has answered about no session that was reviewed for {self.tag}"
        if not (self.precision or self.recall):
            if self.answers[True]:
                return "none of its yeses was reviewed"
            return f"neither it nor people found {self.tag} in a reviewed session"
        return ""

    @property
    def figures(self) -> dict[str, tuple[str, str]]:
        """Each measure's value, and its count with its interval."""
        counted = f"{self.agreed:,} of {{:,}}"
        has_no_no = self.leans and all(pair.said_yes for pair in self.pairs)
        lack = "none of its noes was reviewed" if has_no_no else "people tagged none"
        return {
            "Precision": _figure(self.precision, counted, "it said yes to none"),
            "Recall": _figure(self.recall, "weighted" if self.leans else counted, lack),
        }

    def __str__(self) -> str:
        if why := self.why_unchecked:
            return f"Unchecked: {why}."
        return " ".join(f"{name} {value} ({of})." for name, (value, of) in self.figures.items())

    def as_data(self) -> dict[str, Any]:
        return {
            "checked": not self.why_unchecked,
            "summary": str(self),
            "sessions": len(self.pairs),
            "failed": self.failed,
            "agreed": self.agreed,
            "precision": self.precision and vars(self.precision),
            "recall": self.recall and vars(self.recall),
            "recall_is_weighted": self.leans,
            **{name: list(map(str, getattr(self, name))) for name in DISAGREEMENTS},
        }


def of_scanners(scanners: Iterable[Scanner], viewer: User | None) -> dict[str, Accuracy]:
    """By their names, in a fixed number of queries if they come with their tags."""
    found = {each.name: Accuracy(each.tag.name if each.tag else None) for each in scanners}
    if not (since := {s.tag.name: s.tag.created_at for s in scanners if s.tag}):
        return found
    reviewed: dict[UUID, datetime] = dict(
        exportable(TagReview.objects.order_by("created_at")).values_list("session", "created_at")
    )
    tagged = defaultdict(set)
    uses = exportable(Finding.objects.filter(source=Finding.Source.TAG, name__in=list(since)))
    for name, session, at in uses.values_list("name", "session", "created_at"):
        tagged[name].add(session)
        # An imported tag is older than its row here.
        since[name] = min(since[name], at)
    theirs = {"scanner__name__in": list(found)}
    scans = Scan.objects.filter(**theirs).values_list("scanner__name").order_by()
    first_scan = dict(scans.annotate(Min("created_at")))
    present = ScanAnswer.objects.present(Results(Scope(viewer=viewer)).sessions).filter(**theirs)
    tallied = present.filter(state__in=ScanAnswer.GIVEN).values_list("scanner__name", "state")
    for name, state, count in tallied.annotate(Count("pk")).order_by():
        found[name].answers[state == ScanAnswer.State.YES] = count
    given = present.filter(session__in=TagReview.objects.values("session"))
    columns = ("scanner__name", "session", "session__task", "state")
    for name, session, task, state in given.values_list(*columns).order_by("pk"):
        tag = found[name].tag
        # Whoever reviewed a session before the tag existed was not looking for it.
        if not (tag and session in reviewed and reviewed[session] >= since[tag]):
            continue
        if state == ScanAnswer.State.FAILED:
            found[name].failed += 1
        else:
            said_yes, is_late = state == ScanAnswer.State.YES, reviewed[session] > first_scan[name]
            found[name].pairs.append(Pair(session, task, said_yes, session in tagged[tag], is_late))
    return found


def _rate(rows: list[tuple[bool, Pair]]) -> Estimate | None:
    """Sessions of one task are alike, which widens the interval."""
    if not rows:
        return None
    hits, pairs = [hit for hit, _ in rows], [pair for _, pair in rows]
    return clustered_rate(hits, [p.task for p in pairs], [p.session for p in pairs])


def _figure(rate: Estimate | None, basis: str, lack: str) -> tuple[str, str]:
    if not (rate and rate.interval):
        return "unknown", lack
    low, high = rate.interval
    return f"{rate.value:.0%}", f"{basis.format(rate.count)}, {100 * low:.0f} to {high:.0%}"
