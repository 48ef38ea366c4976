"""The admin's Fleet page, which every researcher may use."""

from typing import Any
from uuid import UUID

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.views.decorators.http import require_http_methods, require_safe

from evaluations.models import Host
from evaluations.ops.fleet_overview import Overview, with_desktops
from evaluations.sessions import control
from frontend import people_admin  # noqa: F401
from frontend.views.lookup import person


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

    def _page(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        context |= self.admin_site.each_context(request) | {"opts": self.opts}
        return TemplateResponse(request, f"admin/fleet/{template}", context)
