"""Uploading a pack, reading its report, trusting it, fetching its downloads and auditing it."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime
from typing import Any

from django.contrib import admin, messages
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from evaluations.admin import upload_forms
from evaluations.admin.base import (
    Routes,
    StoredAdmin,
    require,
    start_audits,
    user_of,
)
from evaluations.audit import scheduling
from evaluations.audit.results import Result, Tally, by_domain, read_results
from evaluations.catalog import library, stored_downloads, subsets, uploads
from evaluations.checks import downloads
from evaluations.models import Audit, Fetch, Pack, Task, Upload
from evaluations.packs import PackError
from evaluations.packs.provenance import MISSING_FILE_CODES
from evaluations.packs.report import summarize

_WORST_FIRST = ["invalid", "blocked", "ready"]


def _count_column(status: str) -> Callable[[Pack], str]:
    @admin.display(description=status, ordering=status)
    def tasks(pack: Pack) -> str:
        return str(getattr(pack, status))

    return tasks


@admin.register(Pack)
class PackAdmin(StoredAdmin[Pack]):
    list_display = ["name", "version", *map(_count_column, Task.Status.values), "created_at"]
    ordering = ["name", "-version"]
    search_fields = ["name"]
    actions = ["audit_selected"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Pack]:
        counts = {s.value: Count("tasks", filter=Q(tasks__status=s)) for s in Task.Status}
        return super().get_queryset(request).filter(placeholder=False).annotate(**counts)

    def routes(self) -> Routes:
        return {
            "upload": ("uploads/<int:pk>/", self.upload_view),
            "overlay": ("<int:pk>/overlay/", self.overlay_view),
            "trust": ("<int:pk>/trust/", require_POST(self.trust_view)),
            "fetch": ("<int:pk>/fetch/", require_POST(self.fetch_view)),
            "audit": ("<int:pk>/audit/", require_POST(self.audit_view)),
        }

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return self._take_upload(request, None)

    def overlay_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        return self._take_upload(request, get_object_or_404(Pack, pk=pk, placeholder=False))

    def upload_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        upload = get_object_or_404(Upload, pk=pk, user=request.user)
        if upload.pack:
            return self._imported(request, upload.pack, upload.created_at)
        return self.page(request, "pack/progress", title=f"Import of {upload}", upload=upload)

    def trust_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        require(user_of(request).is_superuser)
        pack = get_object_or_404(Pack, pk=pk)
        require(pack.name not in library.bundled_names())
        library.set_trust(pack, request.POST.get("trusted") == "yes")
        said = f"The pack {pack} is {'now' if pack.trusted else 'no longer'} trusted."
        self.log_change(request, pack, said)
        messages.success(request, said)
        return redirect("admin:evaluations_pack_change", pk)

    def fetch_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        require(self.has_add_permission(request))
        stored_downloads.queue(get_object_or_404(Pack, pk=pk, placeholder=False))
        return redirect("admin:evaluations_pack_change", pk)

    def audit_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        require(self.has_audit_permission(request))
        pack = get_object_or_404(Pack, pk=pk)
        if "stop" in request.POST:
            scheduling.stop_pack(pack)
            messages.info(request, "The audit is stopped. Its results so far are kept.")
        else:
            start_audits(request, pack.tasks.all(), again=False)
        return redirect("admin:evaluations_pack_change", pk)

    @admin.action(description="Audit the selected packs", permissions=["audit"])
    def audit_selected(self, request: HttpRequest, packs: QuerySet[Pack]) -> None:
        start_audits(request, (task for pack in packs for task in pack.tasks.all()), again=False)

    def show(self, request: HttpRequest, pack: Pack) -> HttpResponse:
        library.judge_again(pack)
        tasks = sorted(pack.tasks.defer("definition"), key=lambda t: _WORST_FIRST.index(t.status))
        results = read_results(tasks)
        groups = Counter(group for result in results for group in _groups(result))
        shown = request.GET.get("status", "")
        domains, secrets = library.asked_for(pack)
        return self.page(
            request,
            "pack/report",
            title=str(pack),
            pack=pack,
            source=pack.provenance,
            lacks_files=any(p["code"] in MISSING_FILE_CODES for t in tasks for p in t.problems),
            subsets=_subsets(pack),
            downloads=stored_downloads.standing(stored_downloads.urls_of(tasks)),
            downloads_off=downloads.is_off(),
            fetch=Fetch.objects.filter(pack=pack).first(),
            total=Tally("All", results),
            domains=by_domain(results),
            audited=Audit.objects.filter(task__pack=pack).exists(),
            running=sum(result.progress == "running" for result in results),
            has_code=any(task.uses_pack_code for task in tasks),
            asked_domains=domains,
            asked_secrets=secrets,
            needing_trust=library.needing_trust(pack),
            bundled=pack.name in library.bundled_names(),
            counts=[(group, groups[group]) for group in (*Task.Status.values, "flagged")],
            shown=shown,
            results=[result for result in results if not shown or shown in _groups(result)],
            may_add=self.has_add_permission(request),
            may_view_tasks=self.admin_site.get_model_admin(Task).has_view_permission(request),
        )

    def _take_upload(self, request: HttpRequest, base: Pack | None) -> HttpResponse:
        require(self.has_add_permission(request))
        kind = upload_forms.OverlayForm if base else upload_forms.UploadForm
        form = kind(request.POST, request.FILES) if request.method == "POST" else kind()
        if form.is_valid():
            file, name = form.cleaned_data["archive"], form.cleaned_data["name"]
            started = timezone.now()
            # An overlay is small, but all of its pack is read again.
            if base or file.size > upload_forms.LARGEST_DIRECT_BYTES:
                upload = uploads.accept(file, user_of(request), name=name, base=base)
                return redirect("admin:evaluations_pack_upload", upload.pk)
            try:
                pack = library.import_upload(file, file.name, name=name or None)
            except PackError as error:
                form.add_error(None, f"{error}\nNothing was stored.")
            else:
                return self._imported(request, pack, started)
        title = f"Add files to {base}" if base else "Add pack"
        return self.page(request, "upload", title=title, form=form, verb="check")

    def _imported(self, request: HttpRequest, pack: Pack, uploaded_at: datetime) -> HttpResponse:
        if pack.created_at < uploaded_at:
            messages.info(request, f"Nothing has changed: this is {pack}, which is stored already.")
        else:
            statuses = list(pack.tasks.values_list("status", flat=True))
            level = messages.SUCCESS if set(statuses) == {Task.Status.READY} else messages.WARNING
            messages.add_message(request, level, f"Stored {pack}. {summarize(statuses)}.")
            self.log_addition(request, pack, [{"added": {}}])
        return redirect("admin:evaluations_pack_change", pack.pk)


def _subsets(pack: Pack) -> list[tuple[str, subsets.Index]]:
    try:
        return list(subsets.indexes(pack).items())
    except (PackError, OSError):  # The report is of use even if storage has lost the files.
        return []


def _groups(result: Result) -> list[str]:
    return [result.task.status, *(["flagged"] if result.findings else [])]
