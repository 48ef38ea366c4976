"""Studies in the admin."""

from collections.abc import Iterable
from typing import Any, cast

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import Count, Q, QuerySet
from django.forms import ModelForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from evaluations.admin import study_steps as steps
from evaluations.admin.base import section
from evaluations.admin.design_pages import DesignPages
from evaluations.admin.study_form import DesignForm, LaunchedForm, guardrails_in_words
from evaluations.models import Rating, Session, Study
from evaluations.ratings.rubric import rubric_of
from evaluations.sessions import budget
from evaluations.studies import deleting, design, drafts, editing, enrolment
from evaluations.studies.document import DesignError

_BUDGET = section(steps.BUDGET_TITLE, "spent", *steps.BUDGETS, note=steps.BUDGET_NOTE)
_LAUNCHED = [
    section("Frozen at the launch", "pinned"),
    section("Raters", "consent", *steps.CLAIMS),
    _BUDGET,
]


@admin.register(Study)
class StudyAdmin(DesignPages):
    list_display = ["study", "kind", "standing", "work_done", "created_at", "outcomes"]
    list_display_links = None
    list_filter = ["state"]
    search_fields = ["name"]

    class Media:
        css = {"all": ["evaluations/studies.css", "frontend/css/design.css"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Study]:
        to_run = Q(assignments__kind__in=("live", "automatic"))
        return Study.objects.order_by("-created_at").annotate(
            planned=Count("assignments", filter=to_run),
            done=Count("assignments", filter=to_run & Q(assignments__status="done")),
        )

    def get_object(
        self, request: HttpRequest, object_id: str, from_field: str | None = None
    ) -> Study | None:
        study = super().get_object(request, object_id, from_field)
        # Or a save that began before the launch could end after it.
        return enrolment.locked(study) if study and request.method == "POST" else study

    def get_fieldsets(self, request: HttpRequest, obj: Study | None = None) -> list[Any]:
        if obj and obj.run_key:
            # It has no raters, and within a study it has that one's budget.
            return _LAUNCHED[:1] + [_BUDGET] * (not obj.within)
        if obj and obj.state != Study.State.DRAFT:
            return _LAUNCHED
        # Without the right to change it there is no form, and so none of the form's own fields.
        if obj and not self.has_change_permission(request, obj):
            return [_BUDGET]
        return [section(None, *steps.FIELDS)]

    def get_form(
        self, request: HttpRequest, obj: Study | None = None, change: bool = False, **kwargs: Any
    ) -> type[ModelForm[Study]]:
        form = LaunchedForm if obj and obj.state != Study.State.DRAFT else DesignForm
        return super().get_form(request, obj, change, **kwargs | {"form": form})

    def get_readonly_fields(self, request: HttpRequest, obj: Study | None = None) -> list[str]:
        return ["spent", "pinned", "name"] if obj else ["spent"]

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().add_view(request, *args, **kwargs)
        except ValidationError:
            # Another request took the name after the form was checked, as its check now finds.
            return super().add_view(request, *args, **kwargs)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        form = context["adminform"].form
        if not form.instance.pk and list(form.errors) == ["name"] and (twin := _twin(form)):
            # A second click on Save.
            return self.response_post_save_add(request, twin)
        page = cast(TemplateResponse, super().render_change_form(request, context, *args, **kwargs))
        template = "fixed"
        if "seed" in form.fields:
            template = "form"
            page.context_data = context | {"steps": steps.laid_out(form, self.get_form(request)())}
        page.template_name = f"admin/evaluations/study/design/{template}.html"
        return page

    def save_model(self, request: HttpRequest, obj: Study, form: Any, change: bool) -> None:
        version = obj.consent_version
        editing.save_study(obj, form.cleaned_data["consent"])
        if obj.consent_version != version:
            messages.info(request, "The consent has a new version, which every rater must accept.")
        if obj.state != Study.State.DRAFT and "seed" in request.POST:
            messages.warning(request, "The study was launched meanwhile, so its design is frozen.")

    def response_post_save_add(self, request: HttpRequest, obj: Study) -> HttpResponse:  # type: ignore[override]
        return redirect("admin:evaluations_study_overview", obj.pk)

    response_post_save_change = response_post_save_add  # type: ignore[assignment]

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Counted, where Django would list every event."""
        studies: Iterable[Study] = objs
        doomed = Session.objects.filter(Q(study__in=studies) | Q(assignment__study__in=studies))
        ratings = Rating.objects.filter(session__in=doomed).count()
        counts = {"sessions, with their screens and files": doomed.count(), "ratings": ratings}
        obstacles = [cause for study in studies if (cause := deleting.obstacle(study))]
        return [study.name for study in studies], counts, set(), obstacles

    def delete_model(self, request: HttpRequest, obj: Study) -> None:
        deleting.delete_study(obj)

    @admin.display(ordering="name")
    def study(self, study: Study) -> str:
        if study.deletion_tried_at:
            return format_html("{} (its files are being deleted)", study.name)
        url = reverse("admin:evaluations_study_overview", args=[study.pk])
        return format_html('<a href="{}"><strong>{}</strong></a>', url, study.name)

    @admin.display(ordering="run_key")
    def kind(self, study: Study) -> str:
        return "Run" if study.run_key else "Study"

    @admin.display(description="State", ordering="state")
    def standing(self, study: Study) -> str:
        return render_to_string("frontend/parts/study_state.html", {"study": study})

    @admin.display(description="Open its")
    def outcomes(self, study: Study) -> str:
        if study.state == Study.State.DRAFT:
            return ""
        pages = ("results", "findings", "sessions")
        links = ((reverse(page, query={"study": study.name}), page.capitalize()) for page in pages)
        return format_html_join(" · ", '<a href="{}">{}</a>', links)

    @admin.display(description="Sessions done")
    def work_done(self, study: Study) -> str:
        return "{done:,} of {planned:,}".format(**vars(study)) if study.launched_at else "–"

    @admin.display(description="Design")
    def pinned(self, study: Study) -> str:
        context = {
            "study": study,
            "arms": design.arms(study),
            "desktop": design.Frozen.model_validate(study.frozen).desktop_in_words,
            "rubric": rubric_of(study),
            "guardrails": guardrails_in_words(study),
        }
        return render_to_string("admin/evaluations/study/frozen.html", context)

    @admin.display(description="Spent so far")
    def spent(self, study: Study) -> str:
        if not study.pk:
            return "Nothing"
        return str(budget.spent(study))


def _twin(form: ModelForm[Study]) -> Study | None:
    try:
        return drafts.twin_of(form.instance, form.cleaned_data["consent"])
    except DesignError:
        return None
