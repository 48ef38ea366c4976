"""What the admin's pages share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, cast

from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.views.decorators.http import require_http_methods

from evaluations.audit import scheduling
from evaluations.models import Task
from evaluations.sessions.control import default_desktop
from evaluations.text import counted

_M = TypeVar("_M", bound=Model)
Routes = dict[str, tuple[str, Callable[..., HttpResponse]]]
"""Each view's path and function, by the last word of its URL's name."""

get_or_post = require_http_methods(["GET", "HEAD", "POST"])


class PagesAdmin(admin.ModelAdmin[_M]):
    """An admin with pages of its own."""

    stylesheets: Sequence[str] = ("evaluations/packs.css",)

    def routes(self) -> Routes:
        return {}

    def get_urls(self) -> list[URLPattern]:
        guard, prefix = self.admin_site.admin_view, f"evaluations_{self.opts.model_name}"
        own = [
            path(at, guard(view), name=f"{prefix}_{n}") for n, (at, view) in self.routes().items()
        ]
        return own + super().get_urls()

    def page(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        shared = {"opts": self.opts, "stylesheets": self.stylesheets}
        context = self.admin_site.each_context(request) | shared | context
        status = 400 if context.get("error") else 200
        return TemplateResponse(
            request, f"admin/evaluations/{template}.html", context, status=status
        )

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[_M]) -> None:
        for row in queryset:
            self.delete_model(request, row)


class ShownAdmin(PagesAdmin[_M]):
    """For rows that are looked at, and never edited."""

    def show(self, request: HttpRequest, stored: _M) -> HttpResponse:
        """The page that takes the place of the change form."""
        raise NotImplementedError

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        require(request.method != "POST" and self.has_view_permission(request))
        stored = self.get_object(request, object_id)
        if stored is None:
            raise Http404
        return self.show(request, stored)

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


class StoredAdmin(ShownAdmin[_M]):
    """Packs, tasks and uploads are never deleted. Whoever may add a pack may audit one."""

    def has_view_permission(self, request: HttpRequest, obj: _M | None = None) -> bool:
        # Whoever may upload must see the report.
        return super().has_view_permission(request, obj) or self.has_add_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_audit_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("evaluations.add_pack")


def user_of(request: HttpRequest) -> User:
    """The admin lets no anonymous request through."""
    return cast(User, request.user)


def require(is_allowed: bool) -> None:
    if not is_allowed:
        raise PermissionDenied


def section(title: str | None, *fields: str, note: str = "", closed: bool = False) -> Any:
    """One of a form's `fieldsets`."""
    return title, {"fields": fields, "description": note, "classes": ["collapse"] if closed else []}


def start_audits(request: HttpRequest, tasks: Iterable[Task], *, again: bool) -> None:
    asked = list(tasks)
    due = scheduling.queue_all(asked, default_desktop(), again=again)
    said = f"Queued {counted(due, 'task')} for audit."
    if rest := len(asked) - due:
        said += f" {rest} cannot run, or {'is' if rest == 1 else 'are'} audited or queued already."
    messages.add_message(request, messages.SUCCESS if due else messages.WARNING, said)
