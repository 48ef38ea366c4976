"""A task's page: what it asks, how its desktop starts, and what its audit found."""

import json

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from evaluations.admin.base import (
    Routes,
    StoredAdmin,
    require,
    start_audits,
)
from evaluations.audit.results import label, read_results
from evaluations.catalog import library, stored_downloads
from evaluations.models import Audit, Task
from evaluations.packs.task_files import named_files


@admin.register(Task)
class TaskAdmin(StoredAdmin[Task]):
    list_display = ["key", "title", "pack", "status", "domain", "difficulty", "kind"]
    list_filter = [
        *("status", "interactive"),
        ("pack", admin.RelatedOnlyFieldListFilter),
        *("difficulty", "domain", "scenario_type"),
    ]
    list_select_related = ["pack"]
    search_fields = ["key", "title"]
    actions = ["audit_selected"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Task]:
        """A placeholder only names an imported result's task. It has a page, but is not listed."""
        tasks, route = super().get_queryset(request), request.resolver_match
        return (
            tasks
            if route and "object_id" in route.kwargs
            else tasks.filter(pack__placeholder=False)
        )

    @admin.display(ordering="interactive")
    def kind(self, task: Task) -> str:
        return "Interactive" if task.interactive else "Standard"

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def routes(self) -> Routes:
        return {"audit": ("<int:pk>/audit/", require_POST(self.audit_view))}

    @admin.action(description="Audit the selected tasks afresh", permissions=["audit"])
    def audit_selected(self, request: HttpRequest, tasks: QuerySet[Task]) -> None:
        start_audits(request, tasks, again=True)

    def audit_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        require(self.has_audit_permission(request))
        start_audits(request, [get_object_or_404(self.get_queryset(request), pk=pk)], again=True)
        return redirect("admin:evaluations_task_change", pk)

    def show(self, request: HttpRequest, task: Task) -> HttpResponse:
        (result,) = read_results([task])
        audit = Audit.objects.filter(task=task).first()
        spec = library.load_task(task) if task.status != Task.Status.INVALID else None
        source, named = task.pack.provenance, named_files(spec) if spec else []
        context = {
            "title": task.key,
            "task": task,
            "result": result,
            "findings": [(label(each.code), each.message) for each in result.findings],
            "audit": audit,
            "first_screen": _first_screen(audit),
            "phases": spec.phases if spec else (),
            "definition": json.dumps(task.definition, indent=2, ensure_ascii=False),
            "recovered": [each for each in source.recovered if each.path in named],
            "unrecovered": [each for each in source.unrecovered if each.path in named],
            "downloads": stored_downloads.standing(task.downloads),
            "may_audit": self.has_audit_permission(request),
        }
        return self.page(request, "task/page", **context)


def _first_screen(audit: Audit | None) -> int | None:
    if not (audit and audit.untouched):
        return None
    screens = audit.untouched.events.filter(kind="screen_observed").order_by("seq")
    return screens.values_list("seq", flat=True).first()
