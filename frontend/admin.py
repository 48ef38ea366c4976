"""The admin's Fleet page. Every researcher may use it."""

import io
from typing import Any
from uuid import UUID

from django.contrib import admin, messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.cache import patch_cache_control
from django.views.decorators.http import require_http_methods, require_safe
from PIL import Image

from evaluations.models import Host
from evaluations.ops.fleet_overview import Overview, with_desktops
from evaluations.protocol.events import ScreenObserved
from evaluations.sessions import control
from evaluations.store.hashed_files import IMAGES
from evaluations.visibility.feed import find_event
from frontend.views.lookup import find_session, person

THUMBNAIL_SIZE = (640, 640)
THUMBNAIL_CACHE_SECONDS = 3600


@admin.register(Host)
class FleetAdmin(admin.ModelAdmin[Host]):
    def has_module_permission(self, request: HttpRequest) -> bool:
        return True

    def get_model_perms(self, request: HttpRequest) -> dict[str, bool]:
        return {"view": True}

    def get_urls(self) -> list[URLPattern]:
        guard = self.admin_site.admin_view
        confirmable = require_http_methods(["GET", "HEAD", "POST"])
        return [
            path("", guard(require_safe(self.fleet)), name="evaluations_host_changelist"),
            path("<uuid:session_id>/destroy/", guard(confirmable(self.destroy)), name="destroy"),
            path(
                "<uuid:session_id>/thumbnails/<int:seq>/",
                guard(require_safe(self.thumbnail), cacheable=True),
                name="thumbnail",
            ),
        ]

    def fleet(self, request: HttpRequest) -> HttpResponse:
        return self._page(request, "fleet.html", title="Fleet", fleet=Overview())

    def destroy(self, request: HttpRequest, session_id: UUID) -> HttpResponse:
        session = with_desktops().filter(id=session_id).first()
        if session and request.method != "POST":
            return self._page(
                request, "destroy.html", title="Destroy this desktop?", session=session
            )
        if session and control.destroy_desktop(session, person(request)):
            done = f"The session has ended. {session.desktop_host} will destroy its desktop."
            messages.success(request, done)
        else:
            messages.info(request, "That session has no desktop any more.")
        return redirect("admin:evaluations_host_changelist")

    def thumbnail(self, request: HttpRequest, session_id: UUID, seq: int) -> HttpResponse:
        if not (observed := find_event(find_session(request, session_id), seq, ScreenObserved)):
            raise Http404
        try:
            picture = Image.open(io.BytesIO(IMAGES.get(observed.image)))
        except FileNotFoundError:
            raise Http404 from None
        picture.thumbnail(THUMBNAIL_SIZE)
        file = io.BytesIO()
        picture.convert("RGB").save(file, "JPEG", quality=80)
        response = HttpResponse(file.getvalue(), "image/jpeg")
        patch_cache_control(response, private=True, max_age=THUMBNAIL_CACHE_SECONDS, immutable=True)
        return response

    def _page(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        context |= self.admin_site.each_context(request) | {"opts": self.opts}
        return TemplateResponse(request, f"admin/fleet/{template}", context)
