"""Whether a viewer is to rate a session, and the ratings that they may see."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from evaluations.models import Assignment, Rating, RatingDraft, Session, Study
from evaluations.protocol.state import State
from evaluations.ratings.counting import standing_ratings
from evaluations.ratings.labels import by_seq
from evaluations.visibility.access import Viewer, review_standing, reviews, visible_sessions


def project_rating(session: Session, state: State, viewer: Viewer) -> dict[str, Any]:
    over = state.stage in ("checking", "ended")
    may_rate = over and (_may_review(session, viewer) or owes_rating(session, viewer))
    shown = _shown(session, viewer) if over else None
    return {
        "may_rate": may_rate,
        "may_label": may_rate or (viewer.drives and not viewer.has_rated),
        "rating": shown.answers if shown else None,
        "labels": by_seq(shown.labels) if shown else {},
        "first_mistake": shown.first_mistake if shown else None,
        "review": review_standing(session) if state.needs_review else None,
    }


def owes_rating(session: Session, viewer: Viewer) -> bool:
    """A researcher may rate an imported session, but does not owe that."""
    if viewer.has_rated:
        return False
    if viewer.drives or (session.needs_review and _may_review(session, viewer)):
        return True
    claimed = session.judgings.filter(kind=Assignment.Kind.REVIEW, status=Assignment.Status.CLAIMED)
    return viewer.assigned and claimed.filter(rater=viewer.user_id or 0).exists()


def sees_others(session: Session, viewer: Viewer) -> bool:
    """Only a researcher does, and their own review comes first."""
    return viewer.sees_everything and not (session.needs_review and _may_review(session, viewer))


def with_ratings_kept_from(researcher: User) -> QuerySet[Session]:
    """The sessions for which `sees_others` is false, in one query."""
    sessions: QuerySet[Any] = visible_sessions(researcher)
    closed, unrated = Q(study__state=Study.State.CLOSED), Q(viewer_has_rated=False)
    judges = Q(rater=researcher) | (Q(viewer_is_assigned=True) & ~closed)
    begun = RatingDraft.objects.filter(rater=researcher, revision__gt=0).values("session")
    is_asked = Q(needs_review=True) & (~Q(id__in=reviews().values("session")) | Q(id__in=begun))
    return sessions.filter(
        (unrated & (judges | is_asked)) | (judges & Q(study__blind=True) & ~closed)
    )


def sees_findings(session: Session, viewer: Viewer) -> bool:
    """Not even a researcher does, in a blind study in which they rate."""
    if not sees_others(session, viewer):
        return False
    if not (session.study and session.study.blind) or viewer.closed:
        return True
    return not session.study.enrolments.filter(rater=viewer.user_id or 0).exists()


def _may_review(session: Session, viewer: Viewer) -> bool:
    """Once a mandatory review is done, only a researcher who had begun theirs is still asked."""
    if not (session.open_to_researchers and viewer.researcher) or viewer.drives or viewer.has_rated:
        return False
    begun = session.rating_drafts.filter(rater=viewer.user_id or 0, revision__gt=0)
    return not session.needs_review or review_standing(session) == "due" or begun.exists()


def visible_ratings(session: Session, viewer: Viewer) -> QuerySet[Rating]:
    if sees_others(session, viewer):
        return standing_ratings().filter(session=session)
    return session.ratings.filter(rater=viewer.user_id or 0)


def _shown(session: Session, viewer: Viewer) -> Rating | None:
    """The viewer's own, or else that of the session's rater, or else the first."""
    return min(
        visible_ratings(session, viewer),
        key=lambda each: (each.rater_id != viewer.user_id, each.rater_id != session.rater_id),
        default=None,
    )
