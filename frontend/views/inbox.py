"""A rater's home: what they hold, and the Next button."""

import json
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone

from evaluations.models import Assignment
from evaluations.studies import enrolment
from evaluations.studies.queue import claims, inbox, next_work
from evaluations.studies.queue.claims import Kind, Status
from evaluations.studies.queue.eligibility import Matcher
from frontend.views.lookup import person, signed_in_get, signed_in_post

_UP_NEXT = {
    Kind.PRACTICE: "A practice session comes first. It does not count in the results.",
    Kind.LIVE: "A live session is ready. Its desktop starts when you press Next.",
    Kind.REVIEW: "A recorded session is ready for your review.",
    Kind.COMPARISON: "Two sessions are ready for you to compare.",
}


@signed_in_get
def page(request: HttpRequest) -> HttpResponse:
    rater = person(request)
    own = Q(study__assignments__rater=rater, study__assignments__status=Status.DONE)
    places = rater.enrolments.filter(withdrawn_at=None).select_related("study")
    state = state_of(rater) | {"outlook": (outlook := _outlook(rater))}
    context = {
        "state": json.dumps(state),
        "notices": [m for m in messages.get_messages(request) if m.message not in outlook["lines"]],
        "places": places.annotate(done=Count("study__assignments", filter=own)).order_by("-pk"),
        "unagreed": enrolment.awaiting_consent(rater),
        "csrf_cookie": settings.CSRF_COOKIE_NAME,
    }
    return render(request, "frontend/inbox.html", context)


@signed_in_post
def state(request: HttpRequest) -> HttpResponse:
    rater = person(request)
    outlook = {"outlook": _outlook(rater)} if "outlook" in request.POST else {}
    return JsonResponse(state_of(rater) | outlook)


@login_required
def claim_next(request: HttpRequest) -> HttpResponse:
    # Signing in again comes back here with a GET, which must not start a desktop.
    if request.method != "POST":
        return redirect("inbox")
    token = "".join(filter(str.isalnum, request.POST.get("token", "")))[:64]
    found = next_work.claim_next(person(request), token)
    if isinstance(found, Assignment):
        return redirect(address_of(found))
    for line in ("There is nothing to claim just now.", *found.reasons):
        messages.warning(request, line)
    return redirect("inbox")


def address_of(claim: Assignment) -> str:
    if claim.kind == Kind.COMPARISON:
        return reverse("comparison", args=[claim.pk])
    if claim.kind == Kind.REVIEW:
        return reverse("replay", args=[claim.subject_id])
    attempt = claims.attempt_of(claim)
    return reverse("console", args=[attempt.pk]) if attempt else reverse("inbox")


def state_of(rater: User) -> dict[str, Any]:
    """Asking for it shows that the rater is there."""
    inbox.attend(rater)
    claims.settle(claims.held(rater))
    return {"items": [_card(item) for item in inbox.items(rater)]}


def _card(item: inbox.Item) -> dict[str, Any]:
    work = item.claim or item.session
    assert work
    session, left = item.session, item.due - timezone.now() if item.due else None
    screen = reverse("screen", args=[session.pk, item.screen]) if session and item.screen else None
    return {
        "url": address_of(item.claim) if item.claim else reverse("console", args=[work.pk]),
        "title": work.task.title or work.task.key,
        "study": work.study.name if work.study else "",
        "steps": session.steps if session else None,
        "standing": item.standing,
        "needs_you": item.needs_rater,
        "call": item.call,
        "quote": item.quote,
        "seconds_left": None if left is None else max(0, round(left.total_seconds())),
        "screen": screen,
    }


def _outlook(rater: User) -> dict[str, Any]:
    matcher = Matcher(rater)
    if not (best := matcher.best()):
        return {"ready": False, "lines": matcher.why_nothing()}
    if best.status == Status.CLAIMED:
        return {"ready": True, "lines": [f"Next takes you back to your unfinished {best.kind}."]}
    return {"ready": True, "lines": [_UP_NEXT[Kind(best.kind)]]}
