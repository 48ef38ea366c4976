"""The imports by name, and an upload from its preview to its report."""

from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.widgets import AdminTextInputWidget
from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from evaluations.admin.base import (
    Routes,
    StoredAdmin,
    get_or_post,
    require,
    user_of,
)
from evaluations.catalog import library
from evaluations.imports import by_name, jobs, limits, removal
from evaluations.imports.batch import Options
from evaluations.imports.errors import ImportRefusedError
from evaluations.models import Import, Pack, ResultImport, Study
from evaluations.text import megabytes

_LIST = "admin:evaluations_resultimport_changelist"
_UPLOAD = "admin:evaluations_resultimport_change"
_OUTCOMES = ("passed", "failed", "error", "cancelled")
_LATEST_UPLOADS = 10


class ResultsForm(forms.ModelForm[ResultImport]):
    file = forms.FileField(
        widget=forms.FileInput(attrs={"accept": ".zip,.csv,.tsv,.txt,.xlsx"}),
        help_text="A zip of OSWorld or DeskCraft result folders, a table as CSV or xlsx, or a zip "
        "of another installation’s jsonl export.",
    )
    field_order = ["file"]

    class Meta:
        model = ResultImport
        fields = ["name", "study", "pack", "agent", "layout"]
        widgets = dict.fromkeys(("name", "study", "agent", "layout"), AdminTextInputWidget)
        help_texts = {
            "name": "If left empty, the file’s. It replaces an import of the same name.",
            "study": "To have raters review the sessions, name a study. A new one is made as a "
            "draft.",
            "pack": "Where to look for their tasks. A task that is not found gets a placeholder.",
            "agent": "If left empty, the name of the model’s folder, or the table’s own column.",
            "layout": "Only if the preview misreads the folders’ names. For example, "
            "agent/domain/task/trial.",
        }

    def __init__(self, user: User, *args: Any) -> None:
        super().__init__(*args)
        self._user = user
        pack = cast("forms.ModelChoiceField[Pack]", self.fields["pack"])
        pack.queryset, pack.empty_label = library.latest_packs(), "Any stored pack"

    def clean_file(self) -> "UploadedFile[bytes]":
        file: UploadedFile[bytes] = self.cleaned_data["file"]
        if (file.size or 0) > limits.MAX_UPLOAD_BYTES:
            limit = megabytes(limits.MAX_UPLOAD_BYTES)
            raise forms.ValidationError(f"It is over {limit}. Use deskcraft results import.")
        return file

    def clean_study(self) -> str:
        name: str = self.cleaned_data["study"]
        verb = "change" if Study.objects.filter(name=name).exists() else "add"
        if name and not self._user.has_perm(f"evaluations.{verb}_study"):
            raise forms.ValidationError(f"You may not {verb} studies.")
        return name


@admin.register(ResultImport)
class ResultImportAdmin(StoredAdmin[ResultImport]):
    stylesheets = ("evaluations/imports.css",)

    def routes(self) -> Routes:
        return {
            "decide": ("<int:pk>/decide/", require_POST(self.decide)),
            "rename": ("named/<int:pk>/rename/", get_or_post(self.rename)),
            "remove": ("named/<int:pk>/remove/", get_or_post(self.remove)),
        }

    def changelist_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        require(self.has_view_permission(request))
        imports = [
            (each, _may(request, "change", each), _may(request, "delete", each))
            for each in by_name.listed()
        ]
        uploads = ResultImport.objects.select_related("user")
        latest = uploads.values_list("pk", flat=True)[:_LATEST_UPLOADS]
        return self.page(
            request,
            "resultimport/list",
            title="Imports of results",
            imports=imports,
            uploads=uploads.filter(
                pk__in=[*latest, *jobs.unfinished().values_list("pk", flat=True)]
            ),
            may_add=self.has_add_permission(request),
        )

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        require(self.has_add_permission(request))
        user = user_of(request)
        sent = (request.POST, request.FILES) if request.method == "POST" else ()
        form = ResultsForm(user, *sent)
        form.initial["name"] = request.GET.get("name", "")
        if form.is_valid():
            file = form.cleaned_data.pop("file")
            try:
                upload = jobs.accept(file, user, Options(**form.cleaned_data))
            except ImportRefusedError as error:
                form.add_error(None, _sentence(error))
            else:
                return redirect(_UPLOAD, upload.pk)
        return self.page(request, "upload", title="Import results", form=form, verb="preview")

    def show(self, request: HttpRequest, upload: ResultImport) -> HttpResponse:
        is_preview = not (upload.report or upload.error or upload.confirmed)
        report = upload.preview if is_preview else upload.report
        if not report:
            return self.page(
                request, "resultimport/progress", title=f"Import of {upload}", upload=upload
            )
        earlier = _replaced(upload) if is_preview else None
        return self.page(
            request,
            "resultimport/preview" if is_preview else "resultimport/report",
            title=f"{'Preview' if is_preview else 'Import'} of {upload}",
            upload=upload,
            report=report,
            is_preview=is_preview,
            earlier=earlier,
            is_mine=_is_mine(request, upload),
            may_replace=not earlier or _may(request, "change", earlier),
            agents=_agents(report),
            study=Study.objects.filter(name=report["study"]).first(),
        )

    def decide(self, request: HttpRequest, pk: int) -> HttpResponse:
        upload = get_object_or_404(ResultImport, pk=pk)
        require(_is_mine(request, upload))
        if "discard" in request.POST:
            if jobs.discard(upload):
                messages.success(request, f"{upload} is discarded. Nothing was imported.")
                return redirect(_LIST)
        elif "name" in request.POST:
            try:
                jobs.preview_as(upload, request.POST["name"].strip())
            except ImportRefusedError as error:
                messages.error(request, _sentence(error))
        else:
            if earlier := _replaced(upload):
                require(_may(request, "change", earlier))
            jobs.confirm(upload, request.POST.get("replaces", ""))
        return redirect(_UPLOAD, pk)

    def rename(self, request: HttpRequest, pk: int) -> HttpResponse:
        stored = _stored(request, "change", pk)
        name, refusal = request.POST.get("name", stored.name).strip(), ""
        if request.method == "POST":
            try:
                by_name.rename(stored, name)
            except ImportRefusedError as error:
                refusal = _sentence(error)
            else:
                messages.success(request, f"{stored} is now {name}.")
                return redirect(_LIST)
        return self.page(
            request, "resultimport/rename", title=f"Rename {stored}", name=name, refusal=refusal
        )

    def remove(self, request: HttpRequest, pk: int) -> HttpResponse:
        stored = _stored(request, "delete", pk)
        may_purge = request.user.has_perm("evaluations.delete_resultimport")
        if request.method == "POST":
            if with_ratings := "with_ratings" in request.POST:
                require(may_purge)
            effects = removal.remove(stored, with_ratings=with_ratings)
            messages.success(request, f"{stored} is removed. {effects.summary}")
            return redirect(_LIST)
        return self.page(
            request,
            "resultimport/remove",
            title=f"Remove {stored}?",
            stored=stored,
            effects=removal.effects_of(stored, removal.sessions_of(stored)),
            may_purge=may_purge,
        )


def _may(request: HttpRequest, verb: str, stored: Import) -> bool:
    """Whoever may import may correct their own."""
    is_own = stored.user_id == request.user.pk
    return any(
        request.user.has_perm(f"evaluations.{each}_resultimport")
        for each in ([verb, "add"] if is_own else [verb])
    )


def _is_mine(request: HttpRequest, upload: ResultImport) -> bool:
    user = user_of(request)
    is_own = upload.user_id == user.pk and user.has_perm("evaluations.add_resultimport")
    return is_own or user.is_superuser


def _stored(request: HttpRequest, verb: str, pk: int) -> Import:
    stored = get_object_or_404(Import, pk=pk)
    require(_may(request, verb, stored))
    return stored


def _replaced(upload: ResultImport) -> Import | None:
    return Import.objects.filter(name=(upload.preview or {}).get("name"), removed=False).first()


def _agents(report: dict[str, Any]) -> list[tuple[str, list[tuple[int, int]]]]:
    """Each one's outcomes, before and after."""
    after = report["agents"]
    before = report["agents_before"] if report.get("replaces") else after
    return [
        (name, [(before.get(name, {}).get(o, 0), after.get(name, {}).get(o, 0)) for o in _OUTCOMES])
        for name in sorted(before | after)
    ]


def _sentence(error: ImportRefusedError) -> str:
    return f"{str(error)[:1].upper()}{str(error)[1:]}."
