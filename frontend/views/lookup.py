"""How every view guards its method, and finds its person and its session."""

from collections.abc import Callable
from typing import TypeVar
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from evaluations.models import Session
from evaluations.visibility.access import visible_sessions

_View = TypeVar("_View", bound=Callable[..., HttpResponseBase])


def signed_in_get(view: _View) -> _View:
    """No cache keeps the answer, since it depends on who asks."""
    return login_required(require_safe(never_cache(view)))


def signed_in_post(view: _View) -> _View:
    return login_required(require_POST(view))


def signed_in_form(view: _View) -> _View:
    """For a page that shows a form and also takes it."""
    return login_required(require_http_methods(["GET", "HEAD", "POST"])(never_cache(view)))


def person(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


def find_session(request: HttpRequest, session_id: UUID) -> Session:
    """Someone else's session looks like one that does not exist."""
    return get_object_or_404(visible_sessions(person(request)), id=session_id)
