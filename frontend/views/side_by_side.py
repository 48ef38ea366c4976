"""Two replays side by side, opened where they first differ."""

from dataclasses import asdict
from uuid import UUID

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from evaluations.accounts.people import is_researcher
from evaluations.analysis.compare.first_difference import Difference, first_difference
from evaluations.analysis.compare.task_tables import LISTS
from evaluations.models import Session
from evaluations.protocol.setups import Setup, labels
from evaluations.store.traces import read_events
from evaluations.visibility.access import viewer_of, visible_sessions
from frontend.views.lookup import person, signed_in_get


class StillToJudgeError(PermissionDenied):
    pass


@signed_in_get
def page(request: HttpRequest, a: UUID, b: UUID) -> HttpResponse:
    try:
        sessions = find_pair(person(request), a, b)
    except StillToJudgeError:
        return render(request, "frontend/compare/still_to_judge.html", status=403)
    difference = difference_of(*sessions)
    setups = [Setup.parse(each.setup) if each.setup else Setup(each.agent) for each in sessions]
    names = labels(setups)
    agents = [names[setup] for setup in setups]
    context = {
        "task": sessions[0].task,
        "difference": difference,
        "data": asdict(difference),
        "sides": list(zip("ab", sessions, agents, (difference.a, difference.b), strict=True)),
        "list": LISTS.get(request.GET.get("view", "")),
        "outcomes_differ": {each.latest_outcome for each in sessions} == {"passed", "failed"},
    }
    return render(request, "frontend/compare/side_by_side.html", context)


def find_pair(user: User, a: UUID, b: UUID) -> tuple[Session, Session]:
    """The difference quotes both traces unmasked, so nothing of either may be kept from them."""
    if not is_researcher(user):
        raise PermissionDenied
    one, other = (get_object_or_404(visible_sessions(user), id=each) for each in (a, b))
    if not all(viewer_of(each, user).sees_everything for each in (one, other)):
        raise StillToJudgeError
    return one, other


def difference_of(a: Session, b: Session) -> Difference:
    return first_difference(list(read_events(a.id)), list(read_events(b.id)))
