"""A session's pictures, motion clips, files and download."""

from functools import lru_cache
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.cache import patch_cache_control
from django.views.decorators.http import require_safe

from evaluations.exports.jsonl import export_zip
from evaluations.models import Session
from evaluations.protocol.events import CheckFinished, FilesCollected, ScreenObserved
from evaluations.sessions import deliverables
from evaluations.sessions.exportable import exportable
from evaluations.store import screenshots
from evaluations.store.hashed_files import DELIVERABLES, EVIDENCE, IMAGES, content_type
from evaluations.visibility.access import viewer_of
from evaluations.visibility.feed import find_event
from frontend.saved_replay import ReplayTooLargeError, replay_html
from frontend.views.attachments import attachment
from frontend.views.lookup import find_session, person, signed_in_get

CACHE_SECONDS = 86_400
THUMBNAILS_KEPT = 300
_WITHDRAWN = "frontend/enrolment/withdrawn_session.html"


@login_required
@require_safe
def screen(request: HttpRequest, session_id: UUID, seq: int) -> HttpResponse:
    observed = find_event(find_session(request, session_id), seq, ScreenObserved)
    return _stored_image(observed.image if observed else None)


@login_required
@require_safe
def thumbnail(request: HttpRequest, session_id: UUID, seq: int) -> HttpResponse:
    observed = find_event(find_session(request, session_id), seq, ScreenObserved)
    return _stored_image(observed.image if observed else None, small=True)


@login_required
@require_safe
def motion(request: HttpRequest, session_id: UUID, seq: int) -> HttpResponse:
    observed = find_event(find_session(request, session_id), seq, ScreenObserved)
    return _stored_image(observed.motion if observed else None)


@login_required
@require_safe
def deliverable(request: HttpRequest, session_id: UUID, seq: int, index: int) -> HttpResponseBase:
    collected = find_event(find_session(request, session_id), seq, FilesCollected)
    if not (collected and index < len(collected.files) and collected.files[index].stored):
        raise Http404
    file = collected.files[index]
    try:
        content = DELIVERABLES.open(file.stored)
    except FileNotFoundError:
        raise Http404 from None
    response = attachment(request, content, file.path, file.media_type)
    patch_cache_control(response, private=True, max_age=CACHE_SECONDS)
    return response


@signed_in_get
def fetched(request: HttpRequest, session_id: UUID, seq: int, index: int) -> HttpResponseBase:
    """A file that the check fetched. It gives the check away, so it follows the verdict."""
    session = find_session(request, session_id)
    sees_verdict = viewer_of(session, person(request)).sees_verdict
    check = find_event(session, seq, CheckFinished) if sees_verdict else None
    if not (check and index < len(check.files) and (digest := check.files[index].sha256)):
        raise Http404
    try:
        content = EVIDENCE.open(digest)
    except FileNotFoundError:
        raise Http404 from None
    return attachment(request, content, check.files[index].path, deliverables.OTHER)


@signed_in_get
def download(request: HttpRequest, session_id: UUID) -> HttpResponseBase:
    session = find_session(request, session_id)
    if _is_withdrawn(session):
        return render(request, _WITHDRAWN, status=410)
    archive = export_zip(session, viewer_of(session, person(request)))
    name = f"deskcraft-{session.id}.zip"
    # Each request makes the zip anew, so parts of two would not fit together.
    return attachment(request, archive, name, "application/zip", ranges=False)


@signed_in_get
def saved_replay(request: HttpRequest, session_id: UUID) -> HttpResponse:
    session = find_session(request, session_id)
    if _is_withdrawn(session):
        return render(request, _WITHDRAWN, status=410)
    try:
        page = replay_html(session, viewer_of(session, person(request)))
    except ReplayTooLargeError as error:
        return render(request, "frontend/too_large.html", {"cause": error}, status=409)
    saved_as = f'attachment; filename="deskcraft-{session.id}.html"'
    return HttpResponse(page, headers={"Content-Disposition": saved_as})


def _is_withdrawn(session: Session) -> bool:
    return not exportable(Session.objects.filter(pk=session.pk)).exists()


@lru_cache(THUMBNAILS_KEPT)
def _thumbnail(name: str) -> bytes:
    return screenshots.thumbnail(IMAGES.get(name))


def _stored_image(name: str | None, *, small: bool = False) -> HttpResponse:
    if name is None:
        raise Http404
    try:
        content = _thumbnail(name) if small else IMAGES.get(name)
    except FileNotFoundError:
        raise Http404 from None
    response = HttpResponse(content, "image/jpeg" if small else content_type(name))
    patch_cache_control(response, private=True, max_age=CACHE_SECONDS, immutable=True)
    return response
