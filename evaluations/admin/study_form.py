"""A study's design as a form, and the little of it that may change after the launch."""

from typing import Any, cast

from django import forms
from django.forms.models import construct_instance

from evaluations.admin.guardrail_fields import FIELDSETS, GuardrailsForm, Lines
from evaluations.models import Study, Task
from evaluations.ratings.rubric import RubricField
from evaluations.studies import design, editing, enrolment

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
    limit = editing.MOST_CHARACTERS
    widget = forms.Textarea({"rows": 5, "class": "vLargeTextField", "maxlength": limit})
    return forms.CharField(label=label, help_text=help_text, required=False, widget=widget)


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

    def clean(self) -> dict[str, Any] | None:
        construct_instance(self, self.instance)
        try:
            editing.clean_study(self.instance, self.cleaned_data.get("consent", ""))
        except forms.ValidationError as error:
            for name, causes in error.message_dict.items():
                if name not in self.errors:
                    self.add_error(name if name in self.fields else None, " ".join(causes))
        return super().clean()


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
    repeat_count = forms.IntegerField(label="Times each is run", help_text="By different raters.")
    rule_set = forms.ChoiceField(label="Rules")
    desktop = forms.ChoiceField(label="Desktop", required=False)
    instructions = _prose("Instructions for raters", "Shown with every piece of work.")
    practice_task = _TaskField(
        Task.objects.none(),
        required=False,
        empty_label="None",
        help_text="Each rater does it first. It is left out of the study’s tasks.",
    )
    reviews_per_session = forms.IntegerField(
        label="Reviews of each session", help_text="By raters who did not run it."
    )
    comparisons_per_pair = forms.IntegerField(
        label="Comparisons of each pair",
        help_text="A pair is two sessions of one task, by different agents.",
    )
    rubric = RubricField(label="Questions")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial = forms.model_to_dict(self.instance, self.fields) | dict(self.initial)
        for name in editing.CHOSEN:
            offered = editing.choices(name)
            # What was chosen stays on offer, so that saving never drops it unseen.
            kept = editing.chosen(self.instance, name)
            gone = {each: f"{each} (gone)" for each in kept if each not in offered}
            cast(forms.ChoiceField, self.fields[name]).choices = list((offered | gone).items())
            if name in design.FILTERS and not offered:
                self.fields[name].help_text = "No stored task has one."
        for name, (least, most) in editing.RANGES.items():
            self.fields[name].widget.attrs |= {"min": least, "max": most}
        practice = editing.practice_tasks(self.instance).select_related("pack").defer("definition")
        cast(_TaskField, self.fields["practice_task"]).queryset = practice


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
