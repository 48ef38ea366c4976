"""Telling a researcher how a session's remote agent connects."""

from django.http import HttpRequest

from evaluations.models import Session
from evaluations.protocol.events import SessionStarted
from evaluations.sessions.remote import tokens
from evaluations.visibility.access import Viewer
from evaluations.visibility.feed import find_event


def invitation(request: HttpRequest, session: Session, viewer: Viewer) -> str:
    """Empty for raters, and where there is nothing to join."""
    if session.stage == "ended" or not viewer.researcher:
        return ""
    started = find_event(session, 1, SessionStarted)
    if not (started and started.plan.agent.is_remote):
        return ""
    # Whoever started it chose this agent, so blindness has nothing to keep from them.
    if viewer.blind and not (viewer.drives and started.plan.user == "rater"):
        return ""
    return tokens.shell_line(request.build_absolute_uri("/"), session.id)
