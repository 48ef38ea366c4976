"""Rewinding a session, and the tree that its branches make."""

from dataclasses import dataclass
from uuid import UUID

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse

from evaluations.models import Session
from evaluations.sessions.planning import SessionRefusedError
from evaluations.studies import branches
from evaluations.visibility.access import viewer_of, visible_latest_outcome, visible_sessions
from frontend.views.lookup import find_session, person, signed_in_post

_DEEPEST_INDENT = 4


@dataclass(frozen=True)
class Member:
    session: Session
    depth: int
    outcome: str | None


@signed_in_post
def branch(request: HttpRequest, session_id: UUID) -> HttpResponse:
    parent = find_session(request, session_id)
    step = request.POST.get("step", "")
    if not (step.isascii() and step.isdigit() and len(step) < 9 and int(step)):
        return JsonResponse({"error": "Choose a step to go back to."}, status=400)
    # It names the step, so that a yes to one rewind is no yes to a longer one.
    agreed = request.POST.get("repeat_before") == step
    start = branches.correct_step if request.POST.get("correct") else branches.branch_session
    try:
        made = start(parent, int(step), person(request), may_repeat=agreed)
    except branches.UnconfirmedError as question:
        approved = [
            {"step": number, "action": action.model_dump(), "target": target and target.label}
            for number, action, target in question.approved
        ]
        return JsonResponse({"question": str(question), "approved": approved}, status=409)
    except SessionRefusedError as refusal:
        return JsonResponse({"error": str(refusal)}, status=400)
    return JsonResponse({"url": reverse("console", args=[made.id])})


def tree(session: Session, user: User) -> list[Member]:
    """What this person may see of it. Empty for a session that stands alone."""
    family = branches.family(session)
    if len(family) == 1:
        return []
    visible = visible_sessions(user).in_bulk([member for member, _ in family])
    members = [
        Member(
            found,
            min(depth, _DEEPEST_INDENT),
            visible_latest_outcome(found, viewer_of(found, user)),
        )
        for member, depth in family
        if (found := visible.get(member))
    ]
    return members if len(members) > 1 else []
