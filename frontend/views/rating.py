"""The rating form's requests, and what its template needs."""

import json
from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from evaluations.models import Session
from evaluations.studies.judging import submit_rating
from frontend.rating_form import rubric_context
from frontend.views.lookup import find_session, person, signed_in_post

_STATUSES = {submit_rating.NotTheirsError: 403, submit_rating.ClaimLostError: 409}


def rating_context(session: Session, user: User) -> dict[str, Any]:
    return rubric_context(session) | {
        "rating_draft": json.dumps(submit_rating.draft_of(session, user))
    }


@signed_in_post
def rate(request: HttpRequest, session_id: UUID) -> HttpResponse:
    session = _find(request, session_id)
    try:
        answers = request.POST.dict()
        rating = submit_rating.rate_session(
            session, person(request), answers, **_beside_answers(request)
        )
    except submit_rating.RatingRefusedError as refusal:
        return _refused(refusal)
    return JsonResponse({"rating": rating.answers})


@login_required
@require_http_methods(["GET", "POST"])
@never_cache
def draft(request: HttpRequest, session_id: UUID) -> HttpResponse:
    session, rater = _find(request, session_id), person(request)
    if request.method == "POST":
        revision, answers = request.GET.get("revision"), request.POST.dict()
        try:
            submit_rating.save_draft(
                session, rater, answers, revision=revision, **_beside_answers(request)
            )
        except submit_rating.RatingRefusedError as refusal:
            return _refused(refusal)
    return JsonResponse({"draft": submit_rating.draft_of(session, rater)})


def _find(request: HttpRequest, session_id: UUID) -> Session:
    lapsed = submit_rating.lapsed_reviews(person(request)).filter(id=session_id).first()
    return lapsed or find_session(request, session_id)


def _beside_answers(request: HttpRequest) -> dict[str, object]:
    try:
        given = json.loads(request.POST.get("labels", "{}"))
    except (ValueError, RecursionError):
        raise submit_rating.RatingRefusedError("The labels are not JSON.") from None
    return {
        "labels": given,
        "first_mistake": request.POST.get("first_mistake"),
        "seconds": request.POST.get("seconds"),
    }


def _refused(refusal: submit_rating.RatingRefusedError) -> HttpResponse:
    return JsonResponse({"error": str(refusal)}, status=_STATUSES.get(type(refusal), 400))
