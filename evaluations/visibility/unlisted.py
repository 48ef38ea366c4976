"""The sessions of which a list must tell a researcher nothing, by what it holds or by its order.

Each function gives at least the sessions that `viewer_of` would. None depends on what it hides.
"""

from django.contrib.auth.models import User
from django.db.models import Q

from evaluations.models import Assignment, Enrolment, Rating, Session, Study
from evaluations.visibility.access import VERDICTS
from evaluations.visibility.rating_status import with_ratings_kept_from


def agent_hidden(user: User) -> Q:
    """All of a blind study in which they are a rater, since any session may yet be theirs."""
    blind = Study.objects.filter(blind=True)
    enrolled = Q(study__in=Enrolment.objects.filter(rater=user).values("study"))
    under_way = Q(study__in=blind.exclude(state=Study.State.CLOSED))
    rates_late = Q(study__in=blind, rater=user, outcome__in=("", *VERDICTS)) & ~_rated_by(user)
    return _among(under_way & (enrolled | Q(rater=user) | _assigned_to(user)) | rates_late)


def verdict_hidden(user: User) -> Q:
    """Also what they have yet to rate. An error that ended their own session is no verdict."""
    own = Q(rater=user, outcome__in=("", *VERDICTS)) | Q(rater=user, recheck__isnull=False)
    judging = _assigned_to(user) & ~Q(study__state=Study.State.CLOSED)
    return agent_hidden(user) | _among((own | judging) & ~_rated_by(user))


def opinions_hidden(user: User) -> Q:
    """Ratings and findings, which also wait until a review that is due from them is done."""
    return agent_hidden(user) | Q(id__in=with_ratings_kept_from(user).values("id"))


def _rated_by(user: User) -> Q:
    return Q(id__in=Rating.objects.filter(rater=user).values("session"))


def _assigned_to(user: User) -> Q:
    judging = Assignment.objects.filter(rater=user, status__in=("claimed", "done"))
    left, right = (judging.exclude(**{side: None}).values(side) for side in ("subject", "other"))
    return Q(id__in=left) | Q(id__in=right)


def _among(condition: Q) -> Q:
    """As a set of ids, which is safe to negate whatever columns are null."""
    return Q(id__in=Session.objects.filter(condition).values("id"))
