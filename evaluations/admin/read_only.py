"""What the admin's read-only pages share."""

from collections.abc import Iterable
from typing import Any, TypeVar

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Model
from django.http import Http404, HttpRequest, HttpResponse

from evaluations.audit import scheduling
from evaluations.models import Task
from evaluations.sessions.control import default_desktop
from evaluations.text import counted

_M = TypeVar("_M", bound=Model)


class ShownAdmin(admin.ModelAdmin[_M]):
    """For rows that are looked at, and never edited."""

    def show(self, request: HttpRequest, stored: _M) -> HttpResponse:
        """The page that takes the place of the change form."""
        raise NotImplementedError

    def change_view(
        self,
        request: HttpRequest,
        object_id: str,
        form_url: str = "",
        extra_context: dict[str, Any] | None = None,
    ) -> HttpResponse:
        if request.method == "POST" or not self.has_view_permission(request):
            raise PermissionDenied
        stored = self.get_object(request, object_id)
        if stored is None:
            raise Http404
        return self.show(request, stored)

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


class StoredAdmin(ShownAdmin[_M]):
    """Packs, tasks and uploads are never deleted. Whoever may add a pack may audit one."""

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_audit_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("evaluations.add_pack")


def start_audits(request: HttpRequest, tasks: Iterable[Task], *, again: bool) -> None:
    asked = list(tasks)
    due = scheduling.queue_all(asked, default_desktop(), again=again)
    said = f"Queued {counted(due, 'task')} for audit."
    if rest := len(asked) - due:
        said += f" {rest} cannot run, or {'is' if rest == 1 else 'are'} audited or queued already."
    messages.add_message(request, messages.SUCCESS if due else messages.WARNING, said)
