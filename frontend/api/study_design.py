"""A study's design as JSON."""

from typing import Any

from django.core.exceptions import ValidationError
from ninja import Field, Schema
from ninja.errors import HttpError
from pydantic import ConfigDict

from evaluations.catalog import library
from evaluations.guardrails.choice import PolicyChoice
from evaluations.models import Study, Task
from evaluations.protocol.plan import Limits
from evaluations.studies import editing
from evaluations.text import storable

_COLUMNS = {
    "packs": "task_packs",
    "domains": "task_domains",
    "levels": "task_levels",
    "scenarios": "task_scenarios",
    "tasks": "task_keys",
    "users": "user_kinds",
    "repeats": "repeat_count",
    "rules": "rule_set",
}


class Design(Schema):
    model_config = ConfigDict(extra="forbid")

    name: str
    packs: list[str] = []
    domains: list[str] = []
    levels: list[str] = []
    scenarios: list[str] = []
    tasks: list[str] = Field([], description="Keys. An empty filter lets all tasks through.")
    agents: list[str] = Field([], description="Stored agents' names, `solution` or `noop`.")
    users: list[str] = Field(["script"], description="`rater`, `script`, `model` or `human`.")
    user_model: str = ""
    repeats: int = 1
    rules: str = "collaborative"
    desktop: str = Field("", description="Such as `sandbox` or `libvirt:studio`.")
    gui_only: bool = False
    seed: int = 1
    instructions: str = ""
    consent: str = ""
    practice_task: str = Field("", description="`PACK/KEY`.")
    allows_take_over: bool = True
    allows_stop: bool = True
    allows_rewind: bool = True
    blind: bool = True
    reviews_per_session: int = 0
    comparisons_per_pair: int = 0
    rubric: list[dict[str, Any]] = []
    policy: PolicyChoice = PolicyChoice()
    limits: Limits = Limits()
    budget_tokens: int | None = None
    budget_cost: float | None = None
    budget_hours: float | None = None


def create_study(design: Design) -> Study:
    given = design.model_dump(mode="json", exclude={"consent"})
    given["limits"] = design.limits.model_dump(mode="json", exclude_unset=True)
    given["practice_task"] = _practice_task(design.practice_task)
    study = Study(**{_COLUMNS.get(name, name): value for name, value in given.items()})
    try:
        editing.save_study(study, design.consent)
    except ValidationError as error:
        names = {column: name for name, column in _COLUMNS.items()}
        causes = (f"{names.get(k, k)}: {' '.join(v)}" for k, v in error.message_dict.items())
        raise HttpError(400, " ".join(causes)) from None
    return study


def _practice_task(name: str) -> Task | None:
    if not name:
        return None
    pack, _, key = storable(name).partition("/")
    latest = Task.objects.filter(pack__in=library.latest_packs(), pack__name=pack, key=key)
    if not (task := latest.first()):
        raise HttpError(400, f"practice_task: there is no task {name}.")
    return task
