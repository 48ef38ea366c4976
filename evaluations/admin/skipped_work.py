"""What raters skipped, abandoned or reported as broken."""

from django.contrib import admin
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from evaluations.models import Release
from evaluations.studies.queue import work_reports


@admin.register(Release)
class ReleaseAdmin(admin.ModelAdmin[Release]):
    list_display = ("task", "work", "reason", "note", "rater", "created_at", "restored_at")
    list_filter = ("reason", "assignment__study")
    list_select_related = ("assignment__task", "assignment__study", "rater")
    list_display_links = None
    actions = ("restore",)

    def task(self, release: Release) -> str:
        return release.assignment.task.key

    def work(self, release: Release) -> str:
        return f"{release.assignment.kind} in {release.assignment.study}"

    @admin.action(description="Put the reported work back in the queue", permissions=["restore"])
    def restore(self, request: HttpRequest, chosen: QuerySet[Release]) -> None:
        self.message_user(request, f"Assignments put back: {work_reports.restore(chosen)}.")

    def has_restore_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("evaluations.change_study")

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return self.has_restore_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False
