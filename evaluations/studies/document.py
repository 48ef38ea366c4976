"""A study's design as one document: what the API takes, and what a study's file holds."""

import difflib
import json
from typing import Any

import pydantic
from django.core.exceptions import ValidationError
from pydantic import BaseModel, ConfigDict, Field

from evaluations.guardrails.choice import PolicyChoice
from evaluations.models import Study
from evaluations.packs.jsontext import JsonError, parse_json
from evaluations.protocol.agent_kinds import READY_MADE
from evaluations.protocol.plan import Limits
from evaluations.sessions import planning
from evaluations.studies import editing, enrolment

_COLUMNS = {
    "packs": "task_packs",
    "domains": "task_domains",
    "levels": "task_levels",
    "scenarios": "task_scenarios",
    "languages": "task_languages",
    "interactive": "task_interactive",
    "tasks": "task_keys",
    "users": "user_kinds",
    "repeats": "repeat_count",
    "rules": "rule_set",
}
_UNORDERED = ("packs", "domains", "levels", "scenarios", "languages", "tasks", "users")
_LINE_LENGTH = 100
_MOST_FAULTS = 5


class DesignError(ValueError):
    """The message names the line or the field at fault, and not the file."""

    @classmethod
    def of(cls, error: ValidationError) -> "DesignError":
        names = {column: name for name, column in _COLUMNS.items()}
        causes = (f"{names.get(k, k)}: {' '.join(v)}" for k, v in error.message_dict.items())
        return cls(" ".join(causes))


class Design(BaseModel):
    """Packs, agents and secrets are only named. A launch takes them as they are stored then."""

    model_config = ConfigDict(extra="forbid")

    name: str
    pilot: bool = Field(default=False, description="It counts only where it is chosen by name.")
    packs: list[str] = []
    domains: list[str] = []
    levels: list[str] = []
    scenarios: list[str] = []
    languages: list[str] = Field(default=[], description="Codes, such as `en`.")
    interactive: bool | None = Field(default=None, description="Null lets both kinds through.")
    tasks: list[str] = Field(
        default=[], description="`KEY` or `PACK/KEY`. An empty filter lets all tasks through."
    )
    agents: list[str] = Field(default=[], description="Stored agents, `solution` or `noop`.")
    users: list[str] = Field(
        default=["script"], description="`rater`, `script`, `model` or `human`."
    )
    user_model: str = ""
    repeats: int = 1
    rater_share: float = Field(
        default=1.0, description="Below 1, raters play a random share of the tasks."
    )
    rules: str = "collaborative"
    desktop: str = Field(
        default="", description="Such as `sandbox`, `libvirt:studio` or `auto:studio`."
    )
    gui_only: bool = False
    seed: int = 1
    instructions: str = ""
    consent: str = ""
    practice_task: str = Field(default="", description="`PACK/KEY`.")
    claim_minutes: int = 30
    claims_per_rater: int = 3
    allows_take_over: bool = True
    allows_stop: bool = True
    allows_rewind: bool = True
    blind: bool = True
    reviews_per_session: int = 0
    comparisons_per_pair: int = 0
    rubric: list[dict[str, Any]] = []
    policy: PolicyChoice = PolicyChoice()
    limits: Limits = Field(
        default=Limits(), description="The rules choose those that are left out."
    )
    budget_tokens: int | None = None
    budget_cost: float | None = None
    budget_hours: float | None = None

    def as_json(self) -> dict[str, Any]:
        limits = self.limits.model_dump(mode="json", exclude_unset=True)
        return self.model_dump(mode="json") | {"limits": limits}

    def but(self, **changes: object) -> "Design":
        return self.model_copy(update=changes)

    def differences(self, other: "Design") -> list[str]:
        """The fields by which the two would give different studies."""
        ours, theirs = self._meaning(), other._meaning()
        return [name for name in ours if ours[name] != theirs[name]]

    def _meaning(self) -> dict[str, object]:
        sets = {name: set(getattr(self, name)) for name in _UNORDERED}
        return (
            dict(self) | sets | {"limits": dict(planning.complete_limits(self.rules, self.limits))}
        )


def design_of(study: Study, consent: str | None = None) -> Design:
    """Nothing of its raters, its invitation or what its launch pinned."""
    given = {
        "consent": enrolment.consent_text(study) if consent is None else consent,
        "practice_task": editing.name_of_task(study.practice_task),
        "instructions": editing.plain_text(study.instructions),
        "agents": [_agent_name(study, each) for each in study.agents],
        "limits": _own_limits(study),
    }
    stored = Design.model_fields.keys() - given.keys()
    return Design(**given, **{name: getattr(study, _COLUMNS.get(name, name)) for name in stored})


def _agent_name(study: Study, label: str) -> str:
    """A run knows its agent by its label, which for a scripted one is not its name."""
    kind = study.frozen.get("agents", {}).get(label, {}).get("kind")
    return str(kind) if kind in READY_MADE else label


def _own_limits(study: Study) -> dict[str, Any]:
    """A launch pins them all, and the usual ones should follow a copy's rules again."""
    if not study.launched_at:
        return dict(study.limits)
    usual = planning.default_limits(study.rule_set)
    return {k: v for k, v in planning.limits_of(study) if v != getattr(usual, k)}


def study_of(design: Design, copy_of: Study | None = None) -> Study:
    """Checked but for a name that is taken, and not stored. Raises `DesignError`."""
    given = design.as_json()
    del given["consent"]
    try:
        kept = copy_of.practice_task if copy_of else None
        given["practice_task"] = editing.find_task(design.practice_task, kept)
    except ValidationError as error:
        raise DesignError(f"practice_task: {error.messages[0]}") from None
    study = Study(**{_COLUMNS.get(name, name): value for name, value in given.items()})
    try:
        editing.clean_study(study, design.consent, copy_of, needs_free_name=False)
    except ValidationError as error:
        raise DesignError.of(error) from None
    return study


def read_file(content: bytes) -> Design:
    """Raises `DesignError`."""
    try:
        found = parse_json(content)
    except JsonError as error:
        raise DesignError(str(error)) from None
    if not isinstance(found, dict):
        raise DesignError('a study’s file holds one JSON object, such as {"name": "first"}')
    try:
        return Design.model_validate(found)
    except pydantic.ValidationError as error:
        raise DesignError("; ".join(map(_fault, error.errors()[:_MOST_FAULTS]))) from None


def _fault(problem: Any) -> str:
    *parents, last = place = [str(part)[:100] for part in problem["loc"]]
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "missing":
        cause = "it is missing"
    elif problem["type"] == "extra_forbidden":
        model: Any = Design
        for name in parents:
            model = model.model_fields[name].annotation
        near = difflib.get_close_matches(last, model.model_fields, n=1)
        cause = "there is no such field" + "".join(f" (did you mean {each}?)" for each in near)
    elif problem["type"] in ("list_type", "tuple_type"):
        cause = 'it must be a list, such as ["a", "b"]'
    return f"{'.'.join(place)}: {cause}"


def file_text(design: Design) -> str:
    """With every field, so that a later release's defaults do not change it."""
    return _laid_out(design.as_json(), "", 0) + "\n"


def _laid_out(value: object, indent: str, used: int) -> str:
    """As `json.dumps` indents it, but a short list or object stays on its line."""
    flat = json.dumps(value, ensure_ascii=False)
    if used + len(flat) < _LINE_LENGTH or not isinstance(value, dict | list):
        return flat
    inner = indent + "  "
    if isinstance(value, dict):
        parts = [(f"{inner}{json.dumps(key)}: ", each) for key, each in value.items()]
    else:
        parts = [(inner, each) for each in value]
    lines = ",\n".join(start + _laid_out(each, inner, len(start)) for start, each in parts)
    return f"{flat[0]}\n{lines}\n{indent}{flat[-1]}"
