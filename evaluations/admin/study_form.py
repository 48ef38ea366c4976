"""A study's design as a form, and the little of it that may change after the launch."""

from collections.abc import Iterable
from typing import Any, cast

from django import forms
from django.db.models import Q

from evaluations.admin.guardrail_fields import FIELDSETS, GuardrailsForm, Lines
from evaluations.catalog import library
from evaluations.fleet import choice
from evaluations.models import StoredAgent, Study, Task
from evaluations.protocol.agent_kinds import READY_MADE
from evaluations.ratings.rubric import RubricField
from evaluations.studies import design, enrolment

MOST_JUDGES = 20
_FILTERS = {
    "task_domains": "domain",
    "task_levels": "difficulty",
    "task_scenarios": "scenario_type",
}
_WORDING = {
    "name": ("Name", "Letters, digits and hyphens, such as pilot-1. Raters see it."),
    "seed": ("Seed", "Fixes the order of the work, and which rater meets which agent."),
    "claim_minutes": ("Minutes a claim lasts", "Work left alone so long returns to the queue."),
    "blind": ("Blind", None),
}


def _ticks(label: str, help_text: str = "") -> forms.Field:
    widget = forms.CheckboxSelectMultiple({"class": "ticks-wrapped"})
    return forms.MultipleChoiceField(
        label=label, help_text=help_text, required=False, widget=widget
    )


def _prose(label: str, help_text: str) -> forms.Field:
    widget = forms.Textarea({"rows": 5, "class": "vLargeTextField"})
    return forms.CharField(
        label=label, help_text=help_text, required=False, max_length=20_000, widget=widget
    )


def _judges(label: str, help_text: str) -> forms.Field:
    return forms.IntegerField(label=label, help_text=help_text, min_value=0, max_value=MOST_JUDGES)


class _TaskField(forms.ModelChoiceField[Task]):
    def label_from_instance(self, obj: Task) -> str:
        return f"{obj.pack.name}: {obj.key}"


class LaunchedForm(forms.ModelForm[Study]):
    consent = _prose(
        "Consent text",
        "Raters also always read that their messages reach the model’s provider, what is "
        "recorded, and that they can withdraw. After a change, each must agree again.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial = {**self.initial, "consent": enrolment.consent_text(self.instance)}
        for name, (label, help_text) in _WORDING.items():
            if field := self.fields.get(name):
                field.label, field.help_text = label, help_text or field.help_text


class DesignForm(GuardrailsForm, LaunchedForm):
    """Nothing but the name is required until the preview."""

    task_packs = _ticks("Packs", "The launch pins the latest version of each.")
    task_domains = _ticks("Domain")
    task_levels = _ticks("Level")
    task_scenarios = _ticks("Scenario")
    task_keys = Lines("Only these tasks", "Their keys, as listed under Tasks, one a line.", rows=2)
    agents = _ticks("Agents", "solution plays each task’s own solution, and noop does nothing.")
    user_kinds = _ticks(
        "The user", "Each runs with every agent. In a human baseline the rater does the task alone."
    )
    user_model = forms.ChoiceField(label="Model as the user", required=False)
    repeat_count = forms.IntegerField(
        label="Times each is run", min_value=1, max_value=100, help_text="By different raters."
    )
    rule_set = forms.ChoiceField(
        label="Rules", choices=[("collaborative", "Collaborative"), ("benchmark", "Benchmark")]
    )
    desktop = forms.ChoiceField(label="Desktop", required=False)
    instructions = _prose("Instructions for raters", "Shown with every piece of work.")
    practice_task = _TaskField(
        Task.objects.none(),
        required=False,
        empty_label="None",
        help_text="Each rater does it first. It is left out of the study’s tasks.",
    )
    reviews_per_session = _judges("Reviews of each session", "By raters who did not run it.")
    comparisons_per_pair = _judges(
        "Comparisons of each pair", "A pair is two sessions of one task, by different agents."
    )
    rubric = RubricField(label="Questions")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial = forms.model_to_dict(self.instance, self.fields) | dict(self.initial)
        packs, stored = library.latest_packs(), list(StoredAgent.objects.all())
        tasks = Task.objects.filter(pack__in=packs)
        self._offer("task_packs", _plain(pack.name for pack in packs))
        for name, column in _FILTERS.items():
            values = tasks.exclude(**{column: ""}).order_by(column).values_list(column, flat=True)
            self._offer(name, _plain(values.distinct()))
            if not values.exists():
                self.fields[name].help_text = "No stored task has one."
        agents = (each.name for each in stored if each.can_act)
        self._offer("agents", _plain([*agents, *READY_MADE]))
        self._offer("user_kinds", design.USER_KINDS)
        users = _plain(each.name for each in stored if each.can_play_user)
        self._offer("user_model", {"": "None", **users})
        desktops = {each.value: each.label for each in choice.choices()}
        self._offer("desktop", {"": "The default", **desktops})
        practice = Q(pack__in=packs, status=Task.Status.READY) | Q(
            pk=self.instance.practice_task_id
        )
        cast(_TaskField, self.fields["practice_task"]).queryset = (
            Task.objects.filter(practice).select_related("pack").defer("definition")
        )

    def _offer(self, name: str, choices: dict[str, str]) -> None:
        """What was chosen stays on offer, so that saving never drops it unseen."""
        chosen = getattr(self.instance, name)
        kept = [chosen] if isinstance(chosen, str) else chosen
        gone = {each: f"{each} (gone)" for each in kept if each not in choices}
        cast(forms.ChoiceField, self.fields[name]).choices = list((choices | gone).items())

    def clean_task_keys(self) -> list[str]:
        packs = library.latest_packs().filter(name__in=self.cleaned_data.get("task_packs", []))
        known = set(Task.objects.filter(pack__in=packs).values_list("key", flat=True))
        keys = [
            key
            for line in self.cleaned_data["task_keys"]
            for key in ([line] if line in known else line.replace(",", " ").split())
        ]
        if unknown := [key for key in keys if key not in known]:
            raise forms.ValidationError(f"The chosen packs have no task {', '.join(unknown[:5])}.")
        return keys


def guardrails_in_words(study: Study) -> dict[str, list[tuple[object, str]]]:
    """Each section of the form, with the label and value of every field that is set."""
    form = forms.modelform_factory(Study, GuardrailsForm, fields=[])(instance=study)
    return {
        title: [(form[name].label, said) for name in part["fields"] if (said := _said(form[name]))]
        for title, part in FIELDSETS
    }


def _said(field: forms.BoundField) -> str:
    value = field.initial
    if isinstance(value, list | tuple):
        return ", ".join(value)
    if isinstance(value, bool):
        return "Yes" if value else "No"
    words = dict(getattr(field.field, "choices", ()))
    return str(words.get("", "") if value is None else words.get(value, value))


def _plain(values: Iterable[str]) -> dict[str, str]:
    return {value: value for value in values}
