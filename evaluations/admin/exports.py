"""Asking for a dataset, following it and downloading it."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import filesizeformat
from django.urls import reverse
from django.utils.html import format_html

from evaluations.admin.base import (
    ShownAdmin,
    require,
    user_of,
)
from evaluations.exports import BASES, FORMATS, STYLES, jobs
from evaluations.exports.selection import (
    WITH_BASES,
    WITH_STYLES,
    Selection,
    SelectionError,
    choices,
)
from evaluations.models import Export

_FILTERS = {"studies": "Study", "agents": "Agent", "outcomes": "Outcome", "ratings": "Rating"}
_ASSISTED = {"": "All sessions", "false": "Only unassisted ones", "true": "Only assisted ones"}


class ExportForm(forms.Form):
    format = forms.ChoiceField(choices=FORMATS.items(), initial="jsonl", widget=forms.RadioSelect)
    style = forms.TypedChoiceField(
        choices=STYLES.items(),
        initial="neutral",
        required=False,
        empty_value="neutral",
        widget=forms.RadioSelect,
    )
    bases = forms.MultipleChoiceField(
        choices=BASES.items(), required=False, widget=forms.CheckboxSelectMultiple
    )
    assisted = forms.TypedChoiceField(
        choices=_ASSISTED.items(),
        initial="",
        required=False,
        coerce=lambda given: given == "true",
        empty_value=None,
        widget=forms.RadioSelect,
    )
    secret_files = forms.BooleanField(
        label="Include the images and files of sessions that had secrets, which may show them",
        required=False,
    )

    def __init__(self, user: User, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        known = choices(user)
        for name, label in (_FILTERS | {"ratings": "Any rater answered"}).items():
            # The short forms of ratings would be here twice.
            named = [(each, each) for each in known[name] if name != "ratings" or "=" in each]
            self.fields[name] = forms.MultipleChoiceField(
                label=label, choices=named, required=False, widget=forms.CheckboxSelectMultiple
            )

    def selection(self) -> Selection:
        """The page hides what the chosen format has no use for, but a browser still sends it."""
        asked = dict(self.cleaned_data)
        name = asked.pop("format")
        asked["style"] = asked["style"] if name in WITH_STYLES else "neutral"
        asked["bases"] = asked["bases"] if name in WITH_BASES else ()
        return Selection(**asked)

    def filters(self) -> list[forms.BoundField]:
        return [self[name] for name in _FILTERS]


@admin.register(Export)
class ExportAdmin(ShownAdmin[Export]):
    list_display = ("export", "filters", "created_at", "user", "holds", "archive")
    list_select_related = ("user",)
    stylesheets = ("evaluations/packs.css", "evaluations/exports.css")

    def has_view_permission(self, request: HttpRequest, obj: Export | None = None) -> bool:
        return any(request.user.has_perm(f"evaluations.{name}") for name in jobs.PERMISSIONS)

    def has_delete_permission(self, request: HttpRequest, obj: Export | None = None) -> bool:
        is_own = obj is not None and obj.user == request.user
        return is_own or super().has_delete_permission(request, obj)

    def delete_model(self, request: HttpRequest, obj: Export) -> None:
        jobs.delete(obj)

    @admin.display(ordering="id")
    def export(self, export: Export) -> str:
        return f"{export} (native)" if export.selection.get("style") == "native" else str(export)

    def filters(self, export: Export) -> str:
        asked = export.selection
        named = [
            f"{noun}: {' or '.join(asked[name])}"
            for name, noun in (_FILTERS | {"bases": "Basis"}).items()
            if name in asked
        ]
        if "assisted" in asked:
            named.append("Assisted" if asked["assisted"] else "Unassisted")
        by_id = [f"{len(asked['sessions'])} by id"] if "sessions" in asked else []
        return "; ".join([*named, *by_id]) or "None"

    def holds(self, export: Export) -> str:
        return export.error or export.summary or export.state.capitalize()

    def archive(self, export: Export) -> str:
        if export.state != "done":
            return ""
        address = reverse("export-download", args=[export.pk])
        return format_html('<a href="{}">Download</a> {}', address, filesizeformat(export.size))

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        require(self.has_add_permission(request))
        user = user_of(request)
        given = request.POST if request.method == "POST" else None
        form = ExportForm(user, given, initial={"studies": request.GET.getlist("study")})
        if form.is_valid():
            try:
                export = jobs.request_export(form.cleaned_data["format"], form.selection(), user)
            except SelectionError as error:
                form.add_error(None, str(error))
            else:
                self.log_addition(request, export, [{"added": {}}])
                return redirect("admin:evaluations_export_change", export.pk)
        return self.page(request, "export/form", title="Export a dataset", form=form)

    def show(self, request: HttpRequest, export: Export) -> HttpResponse:
        return self.page(
            request,
            "export/export",
            title=str(export),
            export=export,
            about=FORMATS.get(export.format, ""),
            style=STYLES.get(export.selection.get("style", "")),
            filters=self.filters(export),
            is_pending=export.state in ("queued", "running"),
            may_delete=self.has_delete_permission(request, export),
        )
