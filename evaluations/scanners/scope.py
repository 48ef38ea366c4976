"""Which traces a scan covers, and which may be sent to a model at all."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Annotated
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from pydantic import BaseModel, ConfigDict, Field

from evaluations.analysis import trial_groups
from evaluations.models import Enrolment, Event, Session, TagReview
from evaluations.protocol.events import Outcome
from evaluations.scanners.errors import ScannerRefusedError

_MOST_LISTED = 30


class ScanScope(BaseModel):
    """A session must match one value of each filter that is not empty."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    studies: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
    packs: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
    outcomes: tuple[Outcome, ...] = ()
    """By the latest check."""
    reviewed: bool = False
    """Only the sessions that a person has marked as reviewed."""
    sample: Annotated[int, Field(ge=1, le=10**6)] | None = None
    """At most so many, drawn at random."""
    seed: Annotated[int, Field(ge=0, le=10**9)] = 1
    """The same seed draws the same sample."""

    def __str__(self) -> str:
        parts = [*self.studies, *self.agents, *self.packs, *self.users, *self.outcomes]
        parts += ["reviewed"] * self.reviewed
        parts += [f"a sample of {self.sample:,} (seed {self.seed})"] if self.sample else []
        return ", ".join(parts) or "all sessions"

    def check(self, viewer: User | None) -> None:
        """A misspelt filter would otherwise look like a scan with nothing left to do."""
        if not (self.studies or self.agents or self.packs or self.users):
            return
        for noun, known in trial_groups.choices(viewer).items():
            for name in getattr(self, noun):
                if name not in known:
                    listed = ", ".join(known[:_MOST_LISTED]) or "none"
                    raise ScannerRefusedError(
                        f"{name[:200]!r} is not one of the {noun} that have trials: {listed}."
                    )

    def matching(self, viewer: User | None) -> QuerySet[Session]:
        """They have ended, and the results page shows them to this person."""
        wanted = trial_groups.Scope(self.studies, self.agents, self.packs, self.users, viewer)
        rows = trial_groups.Results(wanted).sessions
        if self.outcomes:
            latest = rows.alias(latest=Coalesce("recheck__outcome", "outcome"))
            rows = latest.filter(latest__in=self.outcomes)
        if self.reviewed:
            rows = rows.filter(Exists(TagReview.objects.filter(session=OuterRef("pk"))))
        return rows

    def drawn(self, sessions: Iterable[UUID]) -> list[UUID]:
        """A larger sample holds the smaller one, and new sessions displace only a few."""
        return sorted(sessions, key=self.place_of)[: self.sample]

    def place_of(self, session: UUID) -> bytes:
        return sha256(f"{self.seed} {session}".encode()).digest()


def has_steps() -> Exists:
    """A table's rows have counts, and no step that an answer could cite."""
    return Exists(Event.objects.filter(session=OuterRef("pk"), kind="step"))


def sendable(sessions: QuerySet[Session]) -> QuerySet[Session]:
    """A rater's words go to a scanner only if their consent said so. Branches hold them too."""
    places = Enrolment.objects.filter(rater=OuterRef("rater"), study=OuterRef("study"))
    agreed = Exists(places.filter(agreed_to_scanners=True, withdrawn_at=None))
    is_researchers_own = Q(rater__is_staff=True) & ~Exists(places)
    allowed = Q(withdrawn=False) & (Q(rater=None) | agreed | is_researchers_own)
    barred: set[UUID] = set()
    barred_parent = Session.objects.exclude(allowed).filter(pk=OuterRef("parent"))
    generation = Session.objects.filter(Exists(barred_parent), parent__isnull=False).order_by()
    while found := set(generation.values_list("id", flat=True)) - barred:
        barred |= found
        generation = Session.objects.filter(parent__in=found)
    return sessions.filter(allowed).exclude(id__in=barred)
