"""The list of sessions."""

from dataclasses import dataclass

from django.core.paginator import Paginator
from django.db.models import Case, Exists, OuterRef, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from evaluations.models import Session
from evaluations.visibility.access import (
    Viewer,
    reviews,
    viewer_of,
    visible_agent,
    visible_latest_outcome,
    visible_sessions,
)
from evaluations.visibility.trial_standing import TrialStanding, standings_of
from frontend.views.lookup import person, signed_in_get

PAGE_SIZE = 25
_OUTCOME_TONES = {"passed": "good", "failed": "bad", "error": "warning", "cancelled": "quiet"}


@dataclass(frozen=True)
class Badge:
    words: str
    tone: str


@signed_in_get
def session_list(request: HttpRequest) -> HttpResponse:
    user = person(request)
    # A session that waits for this person is on a clock, so it must not sink to a later page.
    own_live_first = Case(When(rater=user, ended_at=None, then=0), default=1)
    sessions = (
        visible_sessions(user)
        .filter(for_audit=False)
        .select_related("rater", "recheck")
        .annotate(is_reviewed=Exists(reviews().filter(session=OuterRef("pk"))))
        .defer("task__definition", "recheck__body")
        .order_by(own_live_first, "-created_at")
    )
    page = Paginator(sessions, PAGE_SIZE).get_page(request.GET.get("page"))
    meant = standings_of([session.id for session in page])
    context = {
        "page": page,
        "rows": [
            _row(session, viewer_of(session, user), meant.get(session.id)) for session in page
        ],
        "any_live": any(session.stage != "ended" for session in page),
    }
    return render(request, "frontend/session_list.html", context)


def _row(
    session: Session, viewer: Viewer, meaning: TrialStanding | None
) -> tuple[Session, str, Badge, TrialStanding | None]:
    shown = meaning if viewer.sees_verdict else None
    return session, visible_agent(session.agent, viewer), _badge(session, viewer, shown), shown


def _badge(session: Session, viewer: Viewer, meaning: TrialStanding | None) -> Badge:
    if outcome := visible_latest_outcome(session, viewer):
        words, tone = outcome.capitalize(), _OUTCOME_TONES[outcome]
        if outcome == "passed" and meaning and meaning.helped:
            words, tone = "Passed with help", "warning"
        if session.needs_review and viewer.researcher and not vars(session)["is_reviewed"]:
            return Badge(f"{words}, review due", "you")
        return Badge(words, tone)
    if session.stage in ("checking", "ended"):
        if viewer.sees_verdict:
            return Badge("Checking", "agent")
        if viewer.blind or not viewer.drives:
            judges = not viewer.has_rated and viewer.drives
            return Badge("Rate it", "you") if judges else Badge("Ended", "quiet")
        return Badge("Rate to see the verdict", "you")
    if session.stage == "preparing":
        return Badge("Queued" if session.is_queued else "Preparing", "quiet")
    if session.waiting_for_user and viewer.drives:
        return Badge("Your move", "you")
    if session.waiting_for_user and session.rater_id:
        return Badge("Rater’s move", "quiet")
    return Badge("Agent’s move", "agent")
