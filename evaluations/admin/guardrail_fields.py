"""A study's policy and limits, as the fields of a form."""

import re
from typing import Any

from django import forms
from pydantic import BaseModel, ValidationError

from evaluations.admin.base import section
from evaluations.guardrails.choice import INPUT_ACTIONS, PolicyChoice
from evaluations.models import Study
from evaluations.protocol import rule_defaults
from evaluations.protocol.plan import Limits
from evaluations.protocol.policy import ApprovalRules
from evaluations.sessions.planning import default_limits

_BY_RISK = "As the risk says"
_BY_RULES = {name for limits in rule_defaults.LIMITS.values() for name in limits}


class Lines(forms.CharField):
    def __init__(self, label: str, help_text: str, rows: int = 3) -> None:
        widget = forms.Textarea({"rows": rows, "cols": 40, "spellcheck": "false"})
        super().__init__(
            label=label, help_text=help_text, required=False, strip=False, widget=widget
        )

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list | tuple) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in re.split(r"[\r\n]", super().clean(value)) if line.strip()]

    def has_changed(self, initial: Any, data: Any) -> bool:
        return list(initial or ()) != self.clean(data)


def _choice(label: str, help_text: str, default: str, **choices: str) -> forms.Field:
    return forms.TypedChoiceField(
        label=label,
        help_text=help_text,
        choices=[("", default), *choices.items()],
        required=False,
        empty_value=None,
    )


def _switch(label: str, help_text: str) -> forms.Field:
    choices = [("unknown", _BY_RISK), ("true", "Yes"), ("false", "No")]
    widget = forms.NullBooleanSelect()
    widget.choices = choices
    return forms.NullBooleanField(label=label, help_text=help_text, widget=widget, required=False)


def _count(label: str, help_text: str = "", *, required: bool = False) -> forms.Field:
    return forms.IntegerField(label=label, help_text=help_text, required=required)


def _amount(label: str, help_text: str = "", *, required: bool = False) -> forms.Field:
    return forms.FloatField(label=label, help_text=help_text, required=required)


class GuardrailsForm(forms.ModelForm[Study]):
    """Its fields are named as those of `PolicyChoice`, `ApprovalRules` and `Limits`."""

    risk = _choice(
        "Risk",
        "Low records everything. Medium adds the allowlists. High adds approvals and a review.",
        "As each task says",
        low="Low",
        medium="Medium",
        high="High",
    )
    review = _switch("Mandatory review", "By a researcher or a reviewer, not the session’s rater.")
    secrets = Lines("Secrets", "Names only, one a line. The values are the workers’.", rows=2)
    approval = _choice(
        "Ask the rater",
        "With no rater, or no answer, the action is refused.",
        _BY_RISK,
        never="Never",
        matching="When a rule matches",
        every_step="At every step",
    )
    labels = Lines("Labels", "Words on what is clicked. A help, not a security boundary.", rows=6)
    typed = Lines("Typed text", "One a line, in any case. * stands for anything.", rows=4)
    keys = Lines("Key chords", "One a line, such as ctrl+q.", rows=2)
    actions = forms.MultipleChoiceField(
        label="Kinds of action",
        choices=[(name, name) for name in INPUT_ACTIONS],
        required=False,
        widget=forms.CheckboxSelectMultiple({"class": "columns"}),
    )
    strict = _switch("Strict", "Ask also when a label cannot be read reliably.")
    approval_seconds = _amount("Seconds to answer", required=True)
    network = _choice(
        "Network", "", _BY_RISK, none="None", allowlist="Only the listed domains", open="Open"
    )
    domains = Lines("Domains", "One a line. A private address must be listed as an address.")
    restrict_programs = _switch("Only listed programs", "With none listed, all are allowed.")
    programs = Lines("Programs", "Window classes, such as mousepad or libreoffice, one a line.")

    steps = _count("Steps", required=True)
    questions = _count("Questions", "Usually 10, or 100 under the benchmark rules.")
    working_seconds = _amount(
        "Working seconds",
        "The agent’s own time. Usually 3,600, or no limit under the benchmark rules.",
    )
    reply_seconds = _amount("Seconds for a reply", "From the rater.", required=True)
    wall_seconds = _amount("Seconds in all", "Waits included.")
    idle_seconds = _amount("Idle seconds", "Working time with no input to the desktop.")
    actions_per_minute = _count("Actions per minute")
    tokens = _count("Tokens")
    cost = _amount("Cost, in US dollars", "The models need prices.")
    repeats = _count("Repeats", "Of one action on an unchanged screen, to flag it.", required=True)
    check_wait_seconds = _amount(
        "Seconds before the check", "A fixed wait. Usually 0, or 20 under the benchmark rules."
    )
    busy_seconds = _amount(
        "Busy seconds",
        "The longest that the check waits for a render or an export. "
        "Usually 120, or 0 under the benchmark rules.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in _BY_RULES:
            self.fields[name].widget.attrs["placeholder"] = "As usual"
        policy = PolicyChoice.model_validate(self.instance.policy)
        limits = default_limits().model_dump(exclude=_BY_RULES) | self.instance.limits
        stored = {**policy.model_dump(exclude={"rules"}), **policy.rules.model_dump(), **limits}
        self.initial = {name: _plain(value) for name, value in stored.items()} | dict(self.initial)

    def clean(self) -> dict[str, Any] | None:
        rules = self._given(ApprovalRules)
        policy = self._validated(PolicyChoice, self._given(PolicyChoice) | {"rules": rules})
        limits = self._validated(Limits, self._given_limits())
        if policy and limits:
            self.instance.policy = policy.model_dump(mode="json")
            self.instance.limits = limits.model_dump(mode="json", exclude_unset=True)
        return super().clean()

    def _given_limits(self) -> dict[str, Any]:
        """Only the API can lift a limit that the rules set, and an empty field leaves that so."""
        lifted = {name for name, value in self.instance.limits.items() if value is None}
        given = self._given(Limits).items()
        return {k: v for k, v in given if v is not None or k in lifted & _BY_RULES}

    def _given(self, model: type[BaseModel]) -> dict[str, Any]:
        return {k: v for k, v in self.cleaned_data.items() if k in model.model_fields}

    def _validated(self, model: type[BaseModel], fields: dict[str, Any]) -> BaseModel | None:
        try:
            return model.model_validate(fields)
        except ValidationError as error:
            for problem in error.errors():
                field = next((str(part) for part in problem["loc"] if part in self.fields), None)
                self.add_error(field, problem["msg"].removeprefix("Value error, "))
            return None


def _plain(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


FIELDSETS = [
    section("Guardrails", "risk", "review", "secrets"),
    section(
        "Approval",
        *("approval", "labels", "typed", "keys", "actions", "strict", "approval_seconds"),
        closed=True,
    ),
    section("Allowlists", "network", "domains", "restrict_programs", "programs", closed=True),
    section(
        "Limits on each session",
        *Limits.model_fields,
        note="“As usual” follows the study’s rules. Any other empty field sets no limit.",
        closed=True,
    ),
]
