"""How every view finds its person and its session."""

from uuid import UUID

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from evaluations.models import Session
from evaluations.visibility.access import visible_sessions


def person(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


def find_session(request: HttpRequest, session_id: UUID) -> Session:
    """Someone else's session looks like one that does not exist."""
    return get_object_or_404(visible_sessions(person(request)), id=session_id)
