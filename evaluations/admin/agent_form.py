"""What the admin accepts as a stored agent."""

import copy
import re
from typing import Any

from django import forms
from pydantic import ValidationError

from evaluations.agents import registry
from evaluations.agents.base import AgentConfigError
from evaluations.agents.shared.pasted_keys import holds_a_key
from evaluations.catalog import stored_agents
from evaluations.models import StoredAgent
from evaluations.protocol.agent_kinds import kind_of
from vmcontrol.actions import describe_problems

PRICES = ("input_price", "output_price", "cache_write_price", "cache_read_price")
MAX_OPTIONS_CHARACTERS = 4000
NO_KEYS = (
    "This looks like a key or a password, and Deskcraft stores none. Put it in an environment "
    "variable of the server, and give that variable’s name."
)


class _NamedForm(forms.ModelForm[StoredAgent]):
    def _check_name(self) -> None:
        if cause := stored_agents.why_not_a_name(self.cleaned_data.get("name", "")):
            self.add_error("name", cause)

    def _check_prices(self) -> None:
        given = {name for name in PRICES if self.cleaned_data.get(name) is not None}
        for name in PRICES:
            if name in given and self.cleaned_data[name] < 0:
                self.add_error(name, "A price is 0 or more.")
            elif given and name in PRICES[:2] and name not in given and name not in self.errors:
                self.add_error(name, "Give the prices of both input and output, or no prices.")


class PoolForm(_NamedForm):
    """A name and prices. What the agent is, only its servers know."""

    class Meta:
        help_texts = {"name": "The name that it is served under. Letters, digits, - and _."}

    def clean(self) -> dict[str, Any]:
        self.instance.kind = "pool"
        self._check_name()
        self._check_prices()
        super().clean()
        return self.cleaned_data


class StoredAgentForm(_NamedForm):
    kind = forms.ChoiceField(choices=lambda: list(registry.kinds().items()))

    class Meta:
        widgets = {
            "prompt": forms.Textarea(attrs={"rows": 5, "class": "vLargeTextField"}),
            "options": forms.Textarea(attrs={"rows": 2, "class": "vLargeTextField"}),
        }

    def clean_options(self) -> dict[str, Any]:
        options = self.cleaned_data["options"] or {}
        if not isinstance(options, dict):
            raise forms.ValidationError('Options are a JSON object, such as {"retries": 3}.')
        text = repr(options)
        if len(text) > MAX_OPTIONS_CHARACTERS:
            raise forms.ValidationError(
                f"Options hold at most {MAX_OPTIONS_CHARACTERS:,} characters."
            )
        if re.search(r"\\x00|\\ud[89a-f]|: -?(nan|inf)\b", text):
            raise forms.ValidationError("Options hold a NUL, half a character or NaN.")
        if "effort" in options:
            raise forms.ValidationError("Effort has a field of its own.")
        return options

    def clean(self) -> dict[str, Any]:
        # First, since the other checks quote what they refuse.
        for name, value in list(self.cleaned_data.items()):
            if holds_a_key(value):
                self.add_error(name, NO_KEYS)
        self._check_name()
        self._check_key_variable()
        self._check_prices()
        if not self.errors:
            self._check_as_a_whole()
        super().clean()
        return self.cleaned_data

    def _check_key_variable(self) -> None:
        variable = self.cleaned_data.get("key_variable")
        if variable and not re.fullmatch(r"[A-Z][A-Z0-9_]*_API_KEY", variable):
            advice = "Give a variable’s name, in capitals and ending in _API_KEY. Never the key."
            self.add_error("key_variable", advice)
        is_provider = kind_of(self.cleaned_data.get("kind", "")).has_usual_key
        if variable == "" and is_provider and self.cleaned_data.get("endpoint"):
            advice = "Name the variable, even the usual one, whose key this endpoint may receive."
            self.add_error("key_variable", advice)

    def _check_as_a_whole(self) -> None:
        draft = copy.copy(self.instance)
        for name, value in self.cleaned_data.items():
            setattr(draft, name, value)
        try:
            registry.check_config(stored_agents.own_config_of(draft))
        except AgentConfigError as error:
            self.add_error(None, str(error))
        except ValidationError as error:
            self.add_error(None, describe_problems(error))
