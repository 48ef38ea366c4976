"""What a browser may choose when it starts a session."""

import os
import secrets
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from evaluations.accounts.people import is_researcher
from evaluations.agents.base import AgentConfigError
from evaluations.agents.registry import parse_spec
from evaluations.catalog import library, stored_agents
from evaluations.fleet import routing
from evaluations.fleet.choice import choices
from evaluations.models import Session, StoredAgent, Study, Task
from evaluations.protocol.agent_kinds import READY_MADE
from evaluations.protocol.plan import AgentConfig, Limits
from evaluations.sessions import control, rater_allowance

MOST_STEPS = 10_000
STORED = "stored:"


def claude_is_available() -> bool:
    return bool(os.environ.get("ANTHROPIC_API_KEY"))


def current_tasks() -> QuerySet[Task]:
    return Task.objects.filter(pack__in=library.latest_packs()).select_related("pack")


class StartForm(forms.Form):
    """Agents are a closed choice: no file's path and no URL ever comes from a browser."""

    task = forms.ModelChoiceField(
        Task.objects.none(),
        error_messages={
            "required": "Choose a task.",
            "invalid_choice": "That task is no longer on offer. Choose another.",
        },
    )
    agent = forms.ChoiceField(
        error_messages={"required": "Choose an agent.", "invalid_choice": "Choose a listed agent."},
    )
    model = forms.CharField(required=False)
    desktop = forms.ChoiceField(
        required=False,
        error_messages={"invalid_choice": "That desktop is no longer on offer. Choose another."},
    )
    rules = forms.ChoiceField(
        choices=[(name, name) for name in ("collaborative", "benchmark")], required=False
    )
    steps = forms.IntegerField(
        min_value=1,
        max_value=MOST_STEPS,
        required=False,
        error_messages=dict.fromkeys(
            ("invalid", "min_value", "max_value"),
            f"The step limit is a whole number from 1 to {MOST_STEPS:,}.",
        ),
    )
    user = forms.ChoiceField(
        required=False, error_messages={"invalid_choice": "Choose a listed user."}
    )
    script_as_user = forms.BooleanField(required=False)
    """The same as choosing the script for `user`."""
    study = forms.ModelChoiceField(
        Study.objects.filter(run_key=""),
        required=False,
        error_messages={"invalid_choice": "That study is no longer on offer. Choose another."},
    )

    def __init__(self, user: User, data: Any = None) -> None:
        defaults = {
            "agent": "claude" if claude_is_available() else "solution",
            "model": settings.DESKCRAFT_CLAUDE_MODEL,
            "desktop": ":".join(routing.usual()).removesuffix(":"),
            "rules": "collaborative",
            "steps": control.default_limits().steps,
        }
        super().__init__(data, initial=defaults)
        self._user = user
        self.fields["task"].queryset = current_tasks()  # type: ignore[attr-defined]
        self.desktops = choices()
        stored = {STORED + each.name: each for each in StoredAgent.objects.all()}.items()
        self.agents = {value: each for value, each in stored if each.can_act}
        self.users = {value: each for value, each in stored if each.can_play_user}
        offered = {
            "desktop": [choice.value for choice in self.desktops],
            "agent": ["claude", *READY_MADE, "remote", *self.agents],
            "user": ["me", "script", *self.users],
        }
        for name, values in offered.items():
            self.fields[name].choices = [(each, each) for each in values]  # type: ignore[attr-defined]

    def clean_agent(self) -> str:
        agent: str = self.cleaned_data["agent"]
        if agent == "claude" and not claude_is_available():
            raise forms.ValidationError("Claude needs ANTHROPIC_API_KEY to be set on the server.")
        if agent == "remote":
            self._require_researcher("start a remote agent")
        return agent

    def clean_user(self) -> str:
        user: str = self.cleaned_data["user"] or "me"
        if user != "me":
            self._require_researcher("start a session with no rater")
        return user

    def clean_study(self) -> Study | None:
        study: Study | None = self.cleaned_data["study"]
        if study:
            self._require_researcher("choose a study")
        return study

    def clean_script_as_user(self) -> bool:
        chosen: bool = self.cleaned_data["script_as_user"]
        if chosen:
            self._require_researcher("start a session with no rater")
        return chosen

    def _require_researcher(self, to: str) -> None:
        if not is_researcher(self._user):
            raise forms.ValidationError(f"Only researchers can {to}.")

    def start(self) -> Session | None:
        """The new session, or None with the reason among the form's errors."""
        if not self.is_valid():
            return None
        chosen = self.cleaned_data
        rater = self._user if chosen["user"] == "me" and not chosen["script_as_user"] else None
        user_model = self.users.get(chosen["user"])
        try:
            plan = control.plan_session(
                chosen["task"],
                self._agent(),
                with_rater=rater is not None,
                user_model=stored_agents.user_config_of(user_model) if user_model else None,
                study=chosen["study"],
                rules=chosen["rules"] or "collaborative",
                limits=Limits(steps=chosen["steps"]) if chosen["steps"] else None,
                desktop=control.default_desktop(chosen["desktop"]),
            )
            with transaction.atomic():
                rater_allowance.require(self._user, plan)
                return control.start_session(chosen["task"], plan, rater)
        except (AgentConfigError, control.SessionRefusedError) as refusal:
            self.add_error(None, str(refusal))
        return None

    def _agent(self) -> AgentConfig:
        chosen, usual = self.cleaned_data["agent"], settings.DESKCRAFT_CLAUDE_MODEL
        if chosen in self.agents:
            return stored_agents.config_of(self.agents[chosen])
        if chosen == "remote":
            # Nothing says that it is the agent of any other session.
            return AgentConfig(kind="remote", revision=secrets.token_hex(4))
        if chosen != "claude":
            return parse_spec(chosen)
        try:
            return parse_spec(f"anthropic:{self.cleaned_data['model'] or usual}")
        except AgentConfigError:
            raise AgentConfigError(f"That is not a model’s name. One is {usual}.") from None
