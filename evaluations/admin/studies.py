"""Studies in the admin."""

from collections.abc import Iterable
from typing import Any

from django.contrib import admin, messages
from django.db.models import Count, Q, QuerySet
from django.forms import ModelForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html

from evaluations.admin import guardrail_fields
from evaluations.admin.base import section
from evaluations.admin.quality import QualityPages
from evaluations.admin.study_form import DesignForm, LaunchedForm, guardrails_in_words
from evaluations.models import Rating, Session, Study
from evaluations.ratings.rubric import rubric_of
from evaluations.sessions import budget
from evaluations.studies import deleting, design, editing, enrolment

_CLAIMS = ["claim_minutes", "claims_per_rater"]
_BUDGET = section(
    "Budget for the whole study",
    *("spent", "budget_tokens", "budget_cost", "budget_hours"),
    note="Once one is spent, running sessions are cancelled and the study pauses.",
)
_DRAFT = [
    section(None, "name"),
    section(
        "Tasks",
        *("task_packs", *design.FILTERS, "task_keys"),
        note="A filter that is left empty lets every task of the packs through.",
    ),
    section(
        "Sessions",
        *("agents", "user_kinds", "user_model", "repeat_count"),
        *("rule_set", "desktop", "gui_only", "seed"),
    ),
    section("Raters", "instructions", "consent", "practice_task", *_CLAIMS),
    section(
        "What raters may do",
        *("allows_take_over", "allows_stop", "allows_rewind"),
        note="Where raters may not stop a session, they cannot skip it either once the agent has "
        "begun. They can still report a broken task.",
    ),
    section("Judging", "blind", "reviews_per_session", "comparisons_per_pair"),
    section("Rubric", "rubric", closed=True),
    *guardrail_fields.FIELDSETS,
    _BUDGET,
]
_LAUNCHED = [
    section("Frozen at the launch", "pinned"),
    section("Raters", "consent", *_CLAIMS),
    _BUDGET,
]


@admin.register(Study)
class StudyAdmin(QualityPages):
    list_display = ["study", "state", "work_done", "created_at"]
    list_display_links = None
    list_filter = ["state"]
    search_fields = ["name"]

    class Media:
        css = {"all": ["evaluations/studies.css"]}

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
        return _DRAFT if not obj or self.has_change_permission(request, obj) else [_BUDGET]

    def get_form(
        self, request: HttpRequest, obj: Study | None = None, change: bool = False, **kwargs: Any
    ) -> type[ModelForm[Study]]:
        form = LaunchedForm if obj and obj.state != Study.State.DRAFT else DesignForm
        return super().get_form(request, obj, change, **kwargs | {"form": form})

    def get_readonly_fields(self, request: HttpRequest, obj: Study | None = None) -> list[str]:
        return ["spent", "pinned", "name"] if obj else ["spent"]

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
