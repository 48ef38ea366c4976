"""The blind comparison. Its addresses name a side, and never a session."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.gzip import gzip_page

from evaluations.models import Assignment, Comparison, Session
from evaluations.studies.judging import comparisons
from evaluations.studies.queue import claims, work_reports
from frontend.views import media
from frontend.views.lookup import person, signed_in_form, signed_in_get

SIDES = ("a", "b")


@signed_in_form
def page(request: HttpRequest, pk: int) -> HttpResponse:
    rater, error = person(request), ""
    if not (assignment := comparisons.comparisons_of(rater).filter(pk=pk).first()):
        if rater.assignments.filter(pk=pk, kind=Assignment.Kind.COMPARISON).exists():
            cause = claims.why_cancelled(rater, pk=pk) or "That comparison is no longer needed."
            lost = " Your choice was not submitted." * (request.method == "POST")
            messages.warning(request, cause + lost)
            return redirect("inbox")
        if not rater.releases.filter(assignment=pk).exists():
            raise Http404
        messages.warning(
            request, f"{work_reports.NOT_HELD} What you wrote is kept in this browser."
        )
        return redirect("inbox")
    if request.method == "POST":
        choice, comment = request.POST.get("choice", ""), request.POST.get("comment", "")
        try:
            comparisons.compare(assignment, rater, choice, comment, _seconds(request))
        except work_reports.WorkRefusedError as refusal:
            error = str(refusal)
        else:
            return redirect("comparison", pk)
    context = {
        "assignment": assignment,
        "made": Comparison.objects.filter(assignment=assignment).first(),
        "choices": Comparison.Choice.choices,
        "sides": SIDES,
        "error": error,
        "longest_comment": work_reports.MAX_NOTE_CHARACTERS,
        "csrf_cookie": settings.CSRF_COOKIE_NAME,
    }
    return render(request, "frontend/comparison.html", context, status=400 if error else 200)


@signed_in_get
@gzip_page
def trace(request: HttpRequest, pk: int, side: str) -> HttpResponse:
    return JsonResponse(comparisons.project_side(_session(request, pk, side)))


@login_required
def screen(request: HttpRequest, pk: int, side: str, seq: int) -> HttpResponse:
    return media.screen(request, _session(request, pk, side).id, seq)


@login_required
def file(request: HttpRequest, pk: int, side: str, seq: int, index: int) -> HttpResponseBase:
    return media.deliverable(request, _session(request, pk, side).id, seq, index)


def _session(request: HttpRequest, pk: int, side: str) -> Session:
    if side not in SIDES:
        raise Http404
    assignment = get_object_or_404(comparisons.comparisons_of(person(request)), pk=pk)
    return comparisons.sides(assignment)[SIDES.index(side)]


def _seconds(request: HttpRequest) -> float:
    try:
        return float(request.POST.get("seconds", ""))
    except ValueError:
        return 0
