"""Who sees which sessions, and how much of each."""

from dataclasses import dataclass, replace
from typing import Literal
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from evaluations.accounts.people import is_researcher
from evaluations.models import Assignment, Rating, Session
from evaluations.protocol.plan import AgentConfig, Plan
from evaluations.sessions.exportable import exportable
from evaluations.visibility.blinding import names_of

VERDICTS = ("passed", "failed")


@dataclass(frozen=True)
class Viewer:
    researcher: bool
    drives: bool
    has_rated: bool
    assigned: bool = False
    """They are to review or compare it, or have."""
    blind: bool = False
    """Its study keeps the agent's name and the verdict from them."""
    closed: bool = False
    """Its study has closed, so nobody is still to review or compare it."""
    hidden_names: tuple[str, ...] = ()
    user_id: int | None = None

    def knowing(self, plan: Plan) -> "Viewer":
        """With the words to mask, should the agent speak of itself."""
        return replace(self, hidden_names=names_of(plan.agent)) if self.blind else self

    @property
    def sees_verdict(self) -> bool:
        """Whoever judges a session does that first, even if they are a researcher."""
        looks_on = not self.drives and (self.closed or (self.researcher and not self.assigned))
        return not self.blind and (self.has_rated or looks_on)

    @property
    def sees_everything(self) -> bool:
        return self.researcher and self.sees_verdict


OPERATOR = Viewer(researcher=True, drives=False, has_rated=False)
"""Whoever runs the command line."""


def visible_sessions(user: User) -> QuerySet[Session]:
    """The only way in which a request finds a session."""
    if not user.is_active:
        return Session.objects.none()
    judging = Assignment.objects.filter(rater=user, status__in=("claimed", "done"))
    assigned = Q(id__in=judging.exclude(subject=None).values("subject")) | Q(
        id__in=judging.exclude(other=None).values("other")
    )
    sessions = Session.objects.all()
    if not is_researcher(user):
        sessions = sessions.filter(Q(rater=user) | (assigned & Q(withdrawn=False)))
    return sessions.select_related("task__pack", "study").annotate(
        viewer_has_rated=Exists(Rating.objects.filter(session=OuterRef("pk"), rater=user)),
        viewer_is_assigned=assigned,
    )


def reviews() -> QuerySet[Rating]:
    """The ratings by anyone but their session's own rater: a researcher, or a study's reviewer."""
    others = Q(session__rater=None) | ~Q(rater=F("session__rater"))
    return exportable(Rating.objects.filter(others))


def review_standing(session: Session) -> Literal["due", "done"]:
    return "done" if reviews().filter(session=session).exists() else "due"


def viewer_of(session: Session, user: User) -> Viewer:
    """`session` comes from `visible_sessions(user)`, so this needs no query."""
    researcher, drives = is_researcher(user), session.rater_id == user.pk
    assigned, study = vars(session)["viewer_is_assigned"], session.study
    has_rated = vars(session)["viewer_has_rated"]
    closed = study is not None and study.state == study.State.CLOSED
    # A rating that comes after the close counts like any other, so it is made blind too.
    rates_late = drives and not has_rated and session.outcome in ("", *VERDICTS)
    is_blind_study = study is not None and study.blind and (rates_late or not closed)
    return Viewer(
        researcher=researcher,
        drives=drives,
        has_rated=has_rated,
        assigned=assigned,
        closed=closed,
        user_id=user.pk,
        blind=is_blind_study and (drives or assigned or not researcher),
    )


def find_viewer(session_id: UUID, user: User) -> Viewer:
    """Reads no more than it needs, since every open socket asks every few seconds."""
    sessions = visible_sessions(user).select_related(None).select_related("study")
    needed = sessions.only("rater", "outcome", "study__state", "study__blind")
    return viewer_of(needed.get(id=session_id), user)


def visible_agent(label: str, viewer: Viewer) -> str:
    return "Agent" if viewer.blind and label != AgentConfig(kind="human").label else label


def visible_outcome(outcome: str, viewer: Viewer) -> str | None:
    """None while the session runs, and while the verdict is kept from the viewer."""
    return outcome if outcome and (viewer.sees_verdict or outcome not in VERDICTS) else None


def visible_latest_outcome(session: Session, viewer: Viewer) -> str | None:
    """That a later check broke, or that it did not, would tell something of the verdict."""
    outcome = session.latest_outcome if viewer.sees_verdict else session.outcome
    return visible_outcome(outcome, viewer)
