"""What a researcher can do with a session."""

from uuid import UUID

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse

from evaluations.catalog import solutions
from evaluations.checks.packcode import CheckerSetupError
from evaluations.models import Session
from evaluations.protocol.commands import CommandRefusedError
from evaluations.sessions import control, rechecks
from evaluations.visibility.access import viewer_of
from frontend.views.lookup import find_session, person, signed_in_post

_RESULTS = {"passed": "it passed", "failed": "it failed", "error": "no verdict could be reached"}


@signed_in_post
def recheck(request: HttpRequest, session_id: UUID) -> HttpResponse:
    try:
        done = rechecks.recheck(_for_research(request, session_id))
    except (rechecks.RecheckRefusedError, CheckerSetupError) as refusal:
        return JsonResponse({"error": f"Not checked. {refusal}"}, status=400)
    message = f"Checked again with {done.task.pack}: {_RESULTS[done.outcome]}."
    return JsonResponse({"message": message})


@signed_in_post
def save_solution(request: HttpRequest, session_id: UUID) -> HttpResponse:
    session = _for_research(request, session_id)
    try:
        pack = solutions.save_as_solution(session)
    except solutions.SolutionRefusedError as refusal:
        return JsonResponse({"error": f"Not saved. {refusal}"}, status=400)
    caveat = (
        "" if session.latest_outcome == "passed" else " This session did not pass, so it may not."
    )
    return JsonResponse({"message": f"Saved as the solution in {pack}.{caveat}"})


@signed_in_post
def seat_rater(request: HttpRequest, session_id: UUID) -> HttpResponse:
    session = _for_research(request, session_id)
    name = request.POST.get("rater") or person(request).username
    if not (rater := User.objects.filter(username=name, is_active=True).first()):
        return JsonResponse({"error": "There is no such rater."}, status=400)
    try:
        control.seat_rater(session, rater, person(request))
    except CommandRefusedError as refusal:
        return JsonResponse({"error": str(refusal)}, status=400)
    return JsonResponse({"message": f"Handing the user’s part to {rater.username}…"})


def _for_research(request: HttpRequest, session_id: UUID) -> Session:
    """The answers give the verdict away, so a researcher rates their own session first."""
    session = find_session(request, session_id)
    if not viewer_of(session, person(request)).sees_everything:
        raise PermissionDenied
    return session
