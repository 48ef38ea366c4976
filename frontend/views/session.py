"""One session's console and replay, and what their scripts ask for."""

from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.gzip import gzip_page

from evaluations.accounts.people import is_researcher
from evaluations.models import Session
from evaluations.protocol.commands import MAX_MESSAGE_CHARACTERS
from evaluations.protocol.events import SessionStarted
from evaluations.sessions.remote import tokens
from evaluations.studies.branches import unrated_original
from evaluations.studies.queue import claims
from evaluations.visibility.access import Viewer, viewer_of, visible_agent, visible_sessions
from evaluations.visibility.feed import find_event, whole_trace
from evaluations.visibility.rating_status import sees_findings
from frontend.views.branches import tree
from frontend.views.lookup import find_session, person, signed_in_get
from frontend.views.rating import rating_context


@signed_in_get
def console(request: HttpRequest, session_id: UUID) -> HttpResponse:
    return _page(request, session_id, "frontend/console.html")


@signed_in_get
def replay(request: HttpRequest, session_id: UUID) -> HttpResponse:
    user = person(request)
    cause = claims.why_cancelled(user, kind=claims.Kind.REVIEW, subject=session_id)
    if cause and not visible_sessions(user).filter(id=session_id).exists():
        messages.warning(request, cause)
        return redirect("inbox")
    return _page(request, session_id, "frontend/replay.html")


@signed_in_get
@gzip_page
def trace(request: HttpRequest, session_id: UUID) -> HttpResponse:
    session = find_session(request, session_id)
    return JsonResponse(whole_trace(session, viewer_of(session, person(request))))


def _others(user: User) -> QuerySet[User]:
    """To whom a researcher can hand the user's part."""
    others = User.objects.filter(is_active=True).exclude(pk=user.pk).order_by("username")
    return others if is_researcher(user) else others.none()


def _invitation(request: HttpRequest, session: Session, viewer: Viewer) -> str:
    """How a remote agent connects. Empty for raters, and where there is nothing to join."""
    if session.stage == "ended" or not viewer.researcher:
        return ""
    started = find_event(session, 1, SessionStarted)
    if not (started and started.plan.agent.needs_invitation):
        return ""
    # Whoever started it chose this agent, so blindness has nothing to keep from them.
    if viewer.blind and not (viewer.drives and started.plan.user == "rater"):
        return ""
    return tokens.shell_line(request.build_absolute_uri("/"), session.id)


def _page(request: HttpRequest, session_id: UUID, template: str) -> HttpResponse:
    session = find_session(request, session_id)
    viewer = viewer_of(session, person(request))
    context = {
        "agent_label": visible_agent(session.agent, viewer),
        "tree": tree(session, person(request)),
        "session": session,
        "unrated_original": unrated_original(session, person(request)),
        "is_practice": session.assignment and session.assignment.kind == claims.Kind.PRACTICE,
        "remote_invitation": _invitation(request, session, viewer),
        "in_list": viewer.researcher and bool(request.GET.get("list")),
        "others": _others(person(request)),
        **rating_context(session, person(request)),
        "shows_findings": session.stage == "ended" and sees_findings(session, viewer),
        "longest_message": MAX_MESSAGE_CHARACTERS,
        "csrf_cookie": settings.CSRF_COOKIE_NAME,
    }
    return render(request, template, context)
