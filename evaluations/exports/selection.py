"""Which sessions and decisions an export holds, and in what style."""

from collections.abc import Collection, Iterable
from typing import Literal, get_args
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce
from pydantic import BaseModel, ConfigDict

from evaluations.analysis.trial_groups import Results, Scope
from evaluations.models import Session, Study
from evaluations.protocol.events import Outcome
from evaluations.ratings import answer_filter
from evaluations.ratings.counting import counted_sessions, standing_ratings
from evaluations.sessions.exportable import exportable
from evaluations.store.stale_summaries import refresh_summaries
from evaluations.visibility.rating_status import with_ratings_kept_from

_MOST_LISTED = 60
WITH_STYLES = ("sft", "dpo")
WITH_BASES = (*WITH_STYLES, "parquet")


class SelectionError(ValueError):
    pass


class Selection(BaseModel):
    """A session must match one value of each filter that is not empty."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    studies: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
    outcomes: tuple[Outcome, ...] = ()
    """By the latest check."""
    ratings: tuple[str, ...] = ()
    """Any rater's answer: to the question on success, such as `yes`, or as `KEY=ANSWER`."""
    sessions: tuple[UUID, ...] = ()
    assisted: bool | None = None
    """Only sessions that a person drove or rewound or, if false, only the others."""
    bases: tuple[Literal["labelled", "took", "passed"], ...] = ()
    """For `sft`, `dpo` and `parquet`: only decisions with one of these as their `basis`."""
    style: Literal["neutral", "native"] = "neutral"
    """For `sft` and `dpo`: `native` writes the agent's own prompts and replies."""
    secret_files: bool = False
    """Include the images and files of sessions that had secrets, which may show them."""

    @property
    def picks_sessions(self) -> bool:
        """Then its trials are no fair sample of the agents' work."""
        return bool(self.outcomes or self.ratings or self.sessions) or self.assisted is not None

    def check(self, format_name: str, viewer: User | None = None) -> None:
        """Raises `SelectionError` for a value that names nothing, or does not fit the format."""
        known = choices(viewer)
        _require("studies", self.studies, known["studies"])
        _require("agents", self.agents, known["agents"])
        _require("ratings", (each.lower() for each in self.ratings), known["ratings"])
        found = dict(Session.objects.filter(id__in=self.sessions).values_list("id", "withdrawn"))
        for each in self.sessions:
            if each not in found:
                raise SelectionError(f"There is no session {each}.")
            if found[each]:
                raise SelectionError(f"The session {each} was withdrawn from its study.")
        if self.bases and format_name not in WITH_BASES:
            raise SelectionError(f"Only {', '.join(WITH_BASES)} can be filtered by basis.")
        if self.style == "native":
            self._check_native(format_name, viewer)

    def _check_native(self, format_name: str, viewer: User | None) -> None:
        if format_name not in WITH_STYLES:
            raise SelectionError(f"Only {' and '.join(WITH_STYLES)} have a native style.")
        ended = self.matching(viewer=viewer).filter(stage="ended").order_by("agent")
        agents = list(ended.values_list("agent", flat=True).distinct())
        if len(agents) > 1 and not self.agents:
            raise SelectionError(
                "Each agent has its own native format, and these sessions are of "
                f"{len(agents):,} agents. Choose one, or several to mix them: {_listed(agents)}"
            )

    def matching(self, *, practice: bool = False, viewer: User | None = None) -> QuerySet[Session]:
        """Live ones too. Audits, and without `practice` practice and pilots, only when named."""
        refresh_summaries()
        rows = _open_to(viewer)
        if self.sessions:
            rows = rows.filter(id__in=self.sessions)
        elif practice:
            rows = rows.filter(for_audit=False)
        else:
            rows = counted_sessions(rows if self.studies else rows.exclude(study__pilot=True))
        rows = rows.filter(in_studies(self.studies)) if self.studies else rows
        rows = rows if self.assisted is None else rows.filter(assisted=self.assisted)
        rows = rows.alias(latest=Coalesce("recheck__outcome", "outcome"))
        wanted = {"agent": self.agents, "latest": self.outcomes}
        rows = rows.filter(**{f"{name}__in": given for name, given in wanted.items() if given})
        return rows.filter(answer_filter.rated(self.ratings)) if self.ratings else rows

    def hidden_from(self, viewer: User) -> int:
        """How many sessions match and have ended, and are kept from this person."""
        ended = self.matching().filter(stage="ended")
        return ended.exclude(id__in=_open_to(viewer)).count()


def in_studies(names: Collection[str]) -> Q:
    """A run within a study is found by either name."""
    return Q(study__name__in=names) | Q(assignment__study__name__in=names)


def choices(viewer: User | None = None) -> dict[str, list[str]]:
    """What each filter can name."""
    agents = _open_to(viewer).order_by("agent").values_list("agent", flat=True).distinct()
    return {
        "studies": list(Study.objects.order_by("name").values_list("name", flat=True)),
        "agents": list(agents),
        "outcomes": list(get_args(Outcome)),
        "ratings": answer_filter.choices(),
    }


def _open_to(viewer: User | None) -> QuerySet[Session]:
    """A researcher who also rates must not learn from an export what the pages keep from them."""
    rows = exportable(Session.objects.all())
    if not viewer:
        return rows
    if (results := Results(Scope(viewer=viewer))).hidden:
        rows = rows.filter(id__in=results.sessions)
    to_judge = with_ratings_kept_from(viewer).values("id")
    kept_back = standing_ratings().filter(session__in=to_judge).exclude(rater=viewer)
    return rows.exclude(id__in=kept_back.values("session"))


def _require(noun: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise SelectionError(f"{name[:200]!r} is not one of the {noun}: {_listed(known)}")


def _listed(names: Collection[str]) -> str:
    listed = ", ".join(list(names)[:_MOST_LISTED]) or "there are none"
    return listed + (", …" if len(names) > _MOST_LISTED else ".")
