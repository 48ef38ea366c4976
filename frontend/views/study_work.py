"""The study's tools on a session or a comparison: staying on it, skipping it, reporting it."""

from uuid import UUID

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse

from evaluations.models import Assignment, Session
from evaluations.studies.queue import claims, work_reports
from evaluations.studies.queue.claims import Kind, Reason
from frontend.views.inbox import state_of
from frontend.views.lookup import find_session, person, signed_in_post


@signed_in_post
def attend(request: HttpRequest, session_id: UUID | None = None, pk: int = 0) -> HttpResponse:
    rater = person(request)
    # A forgotten tab must not hold a review for ever. It still attends running sessions.
    if "idle" not in request.POST and (claim := _claim(request, session_id, pk)):
        claims.keep_alive(claim)
    state = state_of(rater)
    if _claim(request, session_id, pk):
        return JsonResponse(state | {"claim": "held"})
    this = Q(assignment=pk, assignment__kind=Kind.COMPARISON)
    if session_id:
        reviewed = Q(assignment__subject=session_id, assignment__kind=Kind.REVIEW)
        this = reviewed | Q(assignment__attempts=session_id)
    lapsed = rater.releases.filter(this, reason=Reason.EXPIRED).exclude(assignment__rater=rater)
    return JsonResponse(state | {"claim": "lapsed" if lapsed.exists() else "none"})


@signed_in_post
def give_back(request: HttpRequest, session_id: UUID | None = None, pk: int = 0) -> HttpResponse:
    """Skip the work, or with a `note` report it as broken. `why` says why its session stops."""
    why = request.POST.get("why", "")
    try:
        if not (claim := _claim(request, session_id, pk)):
            raise work_reports.WorkRefusedError(work_reports.NOT_HELD)
        if "note" in request.POST:
            work_reports.report_broken(claim, request.POST["note"], why)
            messages.success(request, "Thank you. It is out of the queue until it is mended.")
        else:
            work_reports.skip(claim, why)
            messages.success(request, "Skipped. It will not be offered to you again.")
    except work_reports.WorkRefusedError as refusal:
        return JsonResponse({"error": str(refusal)}, status=400)
    return JsonResponse({"url": reverse("inbox")})


@signed_in_post
def off_brief(request: HttpRequest, session_id: UUID) -> HttpResponse:
    flagged = request.POST.get("off_brief") == "true"
    try:
        work_reports.flag_off_brief(find_session(request, session_id), person(request), flagged)
    except work_reports.WorkRefusedError as refusal:
        return JsonResponse({"error": str(refusal)}, status=403)
    return JsonResponse({"off_brief": flagged})


def _claim(request: HttpRequest, session_id: UUID | None, pk: int) -> Assignment | None:
    """Only among the rater's own, so it tells nothing of anyone else's work."""
    rater = person(request)
    if not session_id:
        return claims.held(rater).filter(kind=Kind.COMPARISON, pk=pk).first()
    session = Session.objects.filter(pk=session_id).first()
    return claims.held_by(rater, session) if session else None
