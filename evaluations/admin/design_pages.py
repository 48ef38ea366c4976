"""What the design's form asks as one types, and a study's copy, pilot and file."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST, require_safe

from evaluations.admin.base import Routes, get_or_post, require, user_of
from evaluations.admin.guardrail_fields import Lines
from evaluations.admin.quality import QualityPages
from evaluations.admin.study_form import interactive_field
from evaluations.analysis.outlook import Outlook
from evaluations.models import Study
from evaluations.packs.limits import MAX_JSON_BYTES
from evaluations.studies import document, drafts, languages
from evaluations.studies.design import FILTERS, StudyRefusedError
from evaluations.studies.document import DesignError
from evaluations.studies.preview import preview
from evaluations.studies.task_list import Listed, TaskList, task_list
from evaluations.text import storable

TASKS_AT_ONCE = 50
_SHOWN_CHARACTERS = 300
_NOT_COUNTED = ("name", "instructions", "consent", "rubric")
"""A fault in one of these does not keep the work from being counted."""


class CopyForm(forms.Form):
    name = forms.CharField(label="Name of the new study", max_length=100)


class PilotForm(CopyForm):
    tasks = forms.IntegerField(label="Number of tasks", min_value=1, initial=drafts.PILOT_TASKS)


class FileForm(forms.Form):
    file = forms.FileField(widget=forms.FileInput({"accept": ".json"}), allow_empty_file=True)
    name = forms.CharField(required=False, max_length=100, help_text="If empty, the file’s own.")


class DesignPages(QualityPages):
    def routes(self) -> Routes:
        return super().routes() | {
            "tasks": ("design/tasks/", require_POST(self.tasks)),
            "count_new": ("design/count/", require_POST(self.count)),
            "count": ("<int:pk>/count/", require_POST(self.count)),
            "upload": ("from-file/", get_or_post(self.upload)),
            "file": ("<int:pk>/file/", require_safe(self.file)),
            "copy": ("<int:pk>/copy/", get_or_post(self.copy)),
            "pilot": ("<int:pk>/pilot/", get_or_post(self.pilot)),
        }

    def tasks(self, request: HttpRequest) -> HttpResponse:
        """A POST, since the ticked keys can be thousands. It stores no study."""
        require(self.has_add_permission(request) or self.has_change_permission(request))
        asked = request.POST
        study = Study(
            **{name: [*map(storable, asked.getlist(name))] for name in ("task_packs", *FILTERS)},
            task_interactive=interactive_field().clean(asked.get("task_interactive")),
            task_keys=Lines("", "").clean(storable(asked.get("task_keys", ""))),
        )
        listed = task_list(study)
        found = listed.find(asked.get("search", ""), only_named="only_ticked" in asked)
        if "all" in asked:
            return JsonResponse({"names": [listed.name_of(task) for task in found]})
        start = int(text[:9]) if (text := asked.get("start", "")).isdecimal() else 0
        answer = {
            "matching": len(listed.matching),
            "found": len(found),
            "rows": [_row(listed, task) for task in found[start : start + TASKS_AT_ONCE]],
            "keys": listed.keys,
            "unmatched": listed.unmatched,
            "offered": listed.offered,
        }
        return JsonResponse(answer)

    def count(self, request: HttpRequest, pk: int | None = None) -> HttpResponse:
        """The preview's figures for the form as it stands. It stores nothing."""
        may = self.has_change_permission if pk else self.has_add_permission
        require(may(request))
        study = get_object_or_404(Study, pk=pk) if pk else None
        try:
            planned = preview(self._as_typed(request, study), as_typed=True)
            context: dict[str, Any] = {"outlook": Outlook(planned, user_of(request))}
        except StudyRefusedError as refusal:
            context = {"refusal": refusal}
        return render(request, "admin/evaluations/study/design/count.html", context)

    def _as_typed(self, request: HttpRequest, study: Study | None) -> Study:
        if study and study.state != Study.State.DRAFT:
            raise StudyRefusedError("The study was launched meanwhile, so its design is frozen.")
        form = self.get_form(request, study, change=bool(study))(request.POST, instance=study)
        for name, causes in form.errors.items():
            if name not in _NOT_COUNTED:
                place = f"{form[name].label}: " if name in form.fields else ""
                raise StudyRefusedError(f"{place}{causes[0]}")
        return form.instance

    def file(self, request: HttpRequest, pk: int) -> HttpResponse:
        study = self._study(request, pk)
        text = document.file_text(document.design_of(study))
        headers = {"Content-Disposition": content_disposition_header(True, f"{study.name}.json")}
        return HttpResponse(text, "application/json", headers=headers)

    def upload(self, request: HttpRequest) -> HttpResponse:
        def make(file: Any, name: str) -> drafts.Made:
            wanted = document.read_file(file.read(MAX_JSON_BYTES + 1))
            return drafts.create_study(wanted.but(name=name or wanted.name))

        return self._new(request, "upload", FileForm, make, title="Add a study from a file")

    def copy(self, request: HttpRequest, pk: int) -> HttpResponse:
        study = self._study(request, pk)
        return self._new(request, "copy", CopyForm, partial(drafts.copy_study, study), study)

    def pilot(self, request: HttpRequest, pk: int) -> HttpResponse:
        study = self._study(request, pk)
        return self._new(request, "pilot", PilotForm, partial(drafts.pilot_study, study), study)

    def _new(
        self,
        request: HttpRequest,
        kind: str,
        form_class: type[forms.Form],
        make: Callable[..., drafts.Made],
        source: Study | None = None,
        title: str = "",
    ) -> HttpResponse:
        """A short form whose fields are the arguments of `make`."""
        require(self.has_add_permission(request))
        if request.method != "POST":
            form = form_class(initial={"name": drafts.free_name(source, kind) if source else ""})
        elif (form := form_class(request.POST, request.FILES)).is_valid():
            try:
                made = make(**form.cleaned_data)
            except (DesignError, StudyRefusedError) as refusal:
                file = form.cleaned_data.get("file")
                form.add_error(None, f"{file.name}: {refusal}" if file else str(refusal))
            else:
                return self._open(request, made, kind)
        context = {"form": form, "kind": kind, "study": source, "error": bool(form.errors)}
        title = title or f"A {kind} of {source}"
        return self.page(request, "study/design/new", title=title, **context)

    def _open(self, request: HttpRequest, made: drafts.Made, kind: str) -> HttpResponse:
        if made.is_new:
            self.log_addition(request, made.study, [{"added": {}}])
            messages.success(request, f"The study {made.study} is saved as a draft.")
        else:
            messages.info(
                request, f"The study {made.study} already has this design, so nothing was added."
            )
        page = "change" if kind == "copy" else "overview"
        return redirect(f"admin:evaluations_study_{page}", made.study.pk)


def _row(listed: TaskList, task: Listed) -> dict[str, object]:
    said = task.instruction or task.title
    level = "" if task.difficulty == "unknown" else task.difficulty
    traits = (
        task.domain,
        level,
        languages.name_of(task.language),
        "interactive" * task.interactive,
    )
    return {
        "name": listed.name_of(task),
        "names": task.names,
        "instruction": said[:_SHOWN_CHARACTERS] + "…" * (len(said) > _SHOWN_CHARACTERS),
        "traits": " · ".join(filter(None, traits)),
        "status": task.status,
    }
