"""A study's design as a form, and the little of it that may change after the launch."""

from typing import Any, cast

from django import forms
from django.forms.models import construct_instance

from evaluations.admin.guardrail_fields import FIELDSETS, GuardrailsForm, Lines
from evaluations.models import Study, Task
from evaluations.ratings.rubric import RubricField
from evaluations.studies import editing, enrolment

_SHARE_DIGITS = 10
_WORDING = {
    "name": ("Name", "Letters, digits and hyphens, such as first-study. Raters see it."),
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
    widget = forms.Textarea({"rows": 3, "class": "vLargeTextField", "maxlength": limit})
    return forms.CharField(label=label, help_text=help_text, required=False, widget=widget)


class _Percent(forms.FloatField):
    """For a column that holds a share."""

    def clean(self, value: Any) -> float:
        return round(float(super().clean(value)) / 100, _SHARE_DIGITS)


def interactive_field() -> forms.Field:
    choices = [("", "Either"), ("True", "Interactive"), ("False", "Not interactive")]
    widget = forms.RadioSelect({"class": "ticks-wrapped"}, choices)
    return forms.NullBooleanField(label="Kind", required=False, widget=widget)


class LaunchedForm(forms.ModelForm[Study]):
    consent = _prose(
        "Consent text",
        "Raters also always read what is recorded, which models may read it, and that they can "
        "withdraw. After a change, each must agree again.",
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

    task_packs = _ticks("Packs")
    task_domains = _ticks("Domain")
    task_levels = _ticks("Level")
    task_scenarios = _ticks("Scenario")
    task_languages = _ticks("Language")
    task_interactive = interactive_field()
    task_keys = Lines("Keys of the ticked tasks", "One a line, as KEY or as PACK/KEY.", rows=4)
    agents = _ticks("Agents", "solution plays each task’s own solution, and noop does nothing.")
    user_kinds = _ticks(
        "The user", "Each runs with every agent. In a human baseline the rater does the task alone."
    )
    user_model = forms.ChoiceField(label="Model as the user", required=False)
    repeat_count = forms.IntegerField(label="Times each is run", help_text="By different raters.")
    rater_share = _Percent(
        label="Raters’ share of the tasks, in %",
        min_value=1,
        max_value=100,
        help_text="Below 100, the launch draws their tasks at random, and the script or a model "
        "plays all. The results then estimate the rate with people.",
    )
    rule_set = forms.ChoiceField(label="Rules")
    desktop = forms.ChoiceField(label="Desktop", required=False)
    instructions = _prose("Instructions for raters", "Shown with every piece of work.")
    practice_task = forms.CharField(
        required=False,
        widget=forms.TextInput({"list": "practice-tasks", "spellcheck": "false"}),
        help_text="As PACK/KEY. Each rater does it first. It is left out of the study’s tasks.",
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
        for name, (least, most) in editing.RANGES.items():
            self.fields[name].widget.attrs |= {"min": least, "max": most}
        self.initial["practice_task"] = editing.name_of_task(self.instance.practice_task)
        self.initial["rater_share"] = f"{self.instance.rater_share * 100:.{_SHARE_DIGITS}g}"
        if self.instance.task_interactive is None:
            self.initial["task_interactive"] = ""

    def clean_practice_task(self) -> Task | None:
        return editing.find_task(self.cleaned_data["practice_task"], self.instance.practice_task)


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
