"""The lab's tags, and the replay's panel of a session's findings."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render

from evaluations.accounts.people import is_researcher
from evaluations.findings import listing, tags
from evaluations.findings.tags import TagRefusedError
from evaluations.flags.kinds import FLAGS
from evaluations.models import Finding, Session, Tag
from evaluations.models.findings import LONGEST_NAME
from evaluations.sessions.exportable import exportable
from evaluations.visibility.access import viewer_of
from evaluations.visibility.rating_status import sees_findings
from frontend.views.lookup import find_session, person, signed_in_form


@signed_in_form
def page(request: HttpRequest) -> HttpResponse:
    if not is_researcher(person(request)):
        raise PermissionDenied
    error = ""
    if request.method == "POST":
        try:
            messages.success(request, _change_tag(request))
            return redirect("tags")
        except TagRefusedError as refusal:
            error = str(refusal)
    uses = tags.uses()
    context = {
        "tags": [(tag, uses.get(tag.name, 0)) for tag in Tag.objects.all()],
        "error": error,
        "longest_name": LONGEST_NAME,
        "longest_text": tags.LONGEST_TEXT,
    }
    return render(request, "frontend/findings/tags.html", context, status=400 if error else 200)


@signed_in_form
def of_session(request: HttpRequest, session_id: UUID) -> HttpResponse:
    """Each change is answered with the whole panel."""
    session = open_session(request, session_id)
    if request.method == "POST":
        try:
            _change_session(request, session)
        except TagRefusedError as refusal:
            return JsonResponse({"error": str(refusal)}, status=400)
    return JsonResponse(_panel(request, session))


def open_session(request: HttpRequest, session_id: UUID) -> Session:
    """One whose findings this person may see."""
    session = find_session(request, session_id)
    if not sees_findings(session, viewer_of(session, person(request))):
        raise PermissionDenied
    return session


def _panel(request: HttpRequest, session: Session) -> dict[str, Any]:
    known = dict(Tag.objects.values_list("name", "description"))
    findings = listing.of_session(session)["findings"]
    for each in findings:
        kind = FLAGS.get(each["name"]) if each["source"] == Finding.Source.FLAG else None
        each["title"] = kind.title if kind else each["name"]
    reviews = exportable(session.tag_reviews.exclude(author=person(request)))
    return {
        "findings": findings,
        "tags": [{"name": name, "description": text} for name, text in known.items()],
        "reviewed": session.tag_reviews.filter(author=person(request)).exists(),
        "also_reviewed_by": list(reviews.values_list("author__username", flat=True)),
    }


def _change_session(request: HttpRequest, session: Session) -> None:
    form = request.POST
    match form.get("do"):
        case "put":
            name, step = (
                form.get("name", ""),
                _number(request, "step") if form.get("step") else None,
            )
            # A refused step or note must not leave a new tag behind.
            with transaction.atomic():
                tag = tags.named(name) or tags.create(name)
                tags.put(session, tag, person(request), step, form.get("note", ""))
        case "take_off":
            tags.take_off(session, _number(request, "finding"))
        case "review":
            tags.mark_reviewed(session, person(request), form.get("reviewed") == "true")
        case _:
            raise TagRefusedError("There is no such change.")


def _change_tag(request: HttpRequest) -> str:
    name, description = request.POST.get("name", ""), request.POST.get("description", "")
    match request.POST.get("do"):
        case "create":
            return f"Added “{tags.create(name, description)}”."
        case "edit":
            return f"Saved “{tags.edit(_tag(request, 'tag'), name, description)}”."
        case "merge":
            tags.merge(tag := _tag(request, "tag"), into := _tag(request, "into"))
            return f"Merged “{tag}” into “{into}”."
        case "delete":
            tags.delete(tag := _tag(request, "tag"), with_uses=_number(request, "uses"))
            return f"Deleted “{tag}”."
        case _:
            raise TagRefusedError("There is no such change.")


def _tag(request: HttpRequest, field: str) -> Tag:
    if not (tag := Tag.objects.filter(pk=_number(request, field)).first()):
        raise TagRefusedError("That tag has been deleted or merged.")
    return tag


def _number(request: HttpRequest, field: str) -> int:
    text = request.POST.get(field, "")
    if not (text.isascii() and text.isdigit() and len(text) < 18):
        raise TagRefusedError(f"The {field} must be a whole number.")
    return int(text)
