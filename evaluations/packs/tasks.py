"""One task's file, validated."""

from collections.abc import Container
from dataclasses import dataclass, field
from posixpath import basename, normpath
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, Field, JsonValue, field_validator

from evaluations.guardrails.choice import Domains, Entries, SecretNames, TaskSafety
from evaluations.packs.checkers import Checkers
from evaluations.packs.errors import InvalidTaskError, Problem, unknown_name
from evaluations.packs.evaluator import Evaluator, parse_evaluator
from evaluations.packs.fields import Part, Text, parse_part
from evaluations.packs.milestones import MilestoneCheck, parse_milestones
from evaluations.packs.paths import pack_path
from evaluations.packs.steps import Download, Step, UploadFile, parse_steps, supplied_path
from evaluations.protocol.plan import Phase, Trigger
from evaluations.protocol.policy import Risk
from evaluations.protocol.scripts import ScriptError, parse_script
from vmcontrol.network import is_address

_TRIGGERS = get_args(Trigger.model_fields["type"].annotation)
_DEFAULT_COUNTS = {"step_count": Trigger().value, "agent_idle": 3}


@dataclass(frozen=True)
class TaskSpec:
    phases: tuple[Phase, ...]
    """A standard task has one."""
    interactive: bool
    persona: dict[str, JsonValue]
    """Only what the user may know from the start."""
    solution: tuple[dict[str, JsonValue], ...] | None
    config: tuple[Step, ...]
    evaluator: Evaluator
    unrunnable: tuple[Problem, ...]
    """What it names and cannot be run here."""
    milestones: tuple[MilestoneCheck, ...] = ()
    cache_folder: str = "cache"
    """Where in the pack `cache_file` looks."""
    safety: TaskSafety = field(default_factory=TaskSafety)
    related_apps: tuple[str, ...] = ()

    @property
    def evaluators(self) -> list[Evaluator]:
        return [self.evaluator, *(each.evaluator for each in self.milestones)]

    @property
    def unsupported(self) -> tuple[Problem, ...]:
        """What cannot be run here, in a pack that brings no code."""
        return self._unsupported(Checkers())

    def lacks(self, checkers: Checkers, paths: Container[str]) -> list[Problem]:
        """All that blocks the task in a pack with this code and these files, `assets` aside."""
        return [
            *self._unsupported(checkers),
            *(
                Problem("missing_gold", f"the pack lacks the gold file {path}")
                for path in self.gold_files
                if path not in paths
            ),
        ]

    def needs_code(self, checkers: Checkers) -> bool:
        """Whether the task can run only if its pack is trusted."""
        return any(each.needs_code(checkers) for each in self.evaluators)

    def _unsupported(self, checkers: Checkers) -> tuple[Problem, ...]:
        missing = [problem for each in self.evaluators for problem in each.lacks(checkers)]
        return (*self.unrunnable, *dict.fromkeys(missing))

    @property
    def gold_files(self) -> list[str]:
        """The files that `cache_file` takes from the pack: those that the task does not make."""
        steps = [step.parameters for step in (*self.config, *self.evaluator.postconfig)]
        made = {getattr(step, stream, None) for step in steps for stream in ("stdout", "stderr")}
        read = set()
        for each in self.evaluators:
            made.update(each.cache_names("vm_file", "dest"), each.cache_names("cloud_file", "dest"))
            read.update(each.cache_names("cache_file", "path"))
        gold = set(map(pack_path, read)) - {normpath(name) for name in made if name}
        return sorted(f"{self.cache_folder}/{name}" for name in gold)

    @property
    def has_postconfig(self) -> bool:
        return bool(self.evaluator.postconfig)

    @property
    def assets(self) -> list[str]:
        """The files that the task takes from its pack."""
        steps = [step.parameters for step in (*self.config, *self.evaluator.postconfig)]
        uploads = [file for step in steps if isinstance(step, UploadFile) for file in step.files]
        return sorted({upload.local_path for upload in uploads})

    def downloads(self, paths: Container[str] = ()) -> list[str]:
        """The addresses that the host fetches for it, in a pack that has these files."""
        steps = [step.parameters for step in (*self.config, *self.evaluator.postconfig)]
        urls = [file.url for step in steps if isinstance(step, Download) for file in step.files]
        for each in self.evaluators:
            remote, names = (each.cache_names("cloud_file", key) for key in ("path", "dest"))
            for url, name in zip(remote, names, strict=False):
                if normpath(f"{self.cache_folder}/{name}") not in paths:
                    urls.append(url)
        return [url for url in dict.fromkeys(urls) if own_copy(url) not in paths]

    @property
    def input_names(self) -> set[str]:
        """The names, without folders, that the files put on the desktop have at their source."""
        steps = [step.parameters for step in self.config]
        urls = [file.url for step in steps if isinstance(step, Download) for file in step.files]
        return {basename(path) for path in (*self.assets, *map(supplied_path, urls))}


def own_copy(url: str) -> str:
    """Where a pack may hold the download. Empty if no pack can hold a file of that name."""
    try:
        return pack_path(supplied_path(url))
    except ValueError:
        return ""


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty")
    return text


class _Trigger(Part):
    type: Text = "agent_done"
    value: JsonValue = None
    condition: JsonValue = None


class _Condition(Part):
    condition: str = ""


class _Count(Part):
    value: int = Field(ge=1)


class _Phase(Part):
    instruction: Annotated[str, AfterValidator(_not_blank)]
    trigger: _Trigger | None = None


class _Fields(Part):
    instruction: str | None = None
    interactive: bool | None = None
    phases: list[JsonValue] | None = None
    user_persona: dict[str, JsonValue] | str | None = None
    config: list[JsonValue] | None = None
    evaluator: JsonValue
    milestones: list[JsonValue] | None = None
    solution: list[dict[str, JsonValue]] | None = None


def parse_task(definition: object) -> TaskSpec:
    """Raises `PackError` if the task is malformed."""
    if not isinstance(definition, dict):
        raise InvalidTaskError("bad_task", "a task's file holds one JSON object")
    fields = parse_part(_Fields, definition, "", "bad_task")
    interactive = bool(fields.phases) if fields.interactive is None else fields.interactive
    phases = _phases(fields, interactive)
    config = parse_steps(fields.config or [], "config")
    evaluator = parse_evaluator(fields.evaluator)
    unsupported = [
        Problem("unsupported_step", step.refusal)
        for step in (*config, *evaluator.postconfig)
        if step.parameters is None
    ]
    safety, unsafe = _parse_safety(definition)
    persona = fields.user_persona or {}
    apps = definition.get("related_apps")
    return TaskSpec(
        phases=phases,
        interactive=interactive,
        persona={"description": persona} if isinstance(persona, str) else persona,
        solution=_solution(fields),
        config=config,
        evaluator=evaluator,
        unrunnable=(*unsupported, *unsafe),
        milestones=parse_milestones(fields.milestones or []),
        cache_folder=_cache_folder(definition.get("id")),
        safety=safety,
        related_apps=tuple(map(str, apps)) if isinstance(apps, list) else (),
    )


def _cache_folder(task_id: object) -> str:
    try:
        return pack_path(f"cache/{task_id}") if isinstance(task_id, str | int) else "cache"
    except ValueError:
        return "cache"


def _phases(fields: _Fields, interactive: bool) -> tuple[Phase, ...]:
    if not interactive:
        if not fields.instruction or not fields.instruction.strip():
            cause = 'a task needs an instruction, or "interactive": true and phases'
            raise InvalidTaskError("bad_task", cause)
        return (Phase(instruction=fields.instruction),)
    if not fields.phases:
        raise InvalidTaskError("bad_task", "an interactive task needs phases")
    phases = []
    for number, data in enumerate(fields.phases, 1):
        place = f"phase {number}"
        phase = parse_part(_Phase, data, place, "bad_phase")
        trigger = phase.trigger or _Trigger()
        phases.append(Phase(instruction=phase.instruction, trigger=_trigger(trigger, place)))
    return tuple(phases)


def _trigger(trigger: _Trigger, place: str) -> Trigger:
    if trigger.type not in _TRIGGERS:
        cause = unknown_name("trigger", trigger.type, _TRIGGERS)
        raise InvalidTaskError("unknown_trigger", f"{place}: {cause}", unknown_type=trigger.type)
    fields: dict[str, object] = {"type": trigger.type}
    if default := _DEFAULT_COUNTS.get(trigger.type):
        value = default if trigger.value is None else trigger.value
        fields["value"] = parse_part(_Count, {"value": value}, place, "bad_phase").value
    if trigger.type == "llm_judge":
        given = trigger.model_dump(exclude_none=True)
        fields["condition"] = parse_part(_Condition, given, place, "bad_phase").condition
    return Trigger.model_validate(fields)


def _solution(fields: _Fields) -> tuple[dict[str, JsonValue], ...] | None:
    if fields.solution is None:
        return None
    try:
        parse_script(fields.solution)
    except ScriptError as error:
        raise InvalidTaskError("bad_solution", f"solution, {error}") from None
    return tuple(fields.solution)


class _GuardrailKeys(Part):
    safety_risk: Risk = "low"
    allowed_domains: Domains = ()
    allowed_programs: Entries = ()
    secrets: SecretNames = ()

    @field_validator("safety_risk", mode="before")
    @classmethod
    def _in_any_case(cls, risk: object) -> object:
        return risk.strip().lower() if isinstance(risk, str) else risk

    @field_validator("allowed_domains")
    @classmethod
    def _are_names(cls, domains: tuple[str, ...]) -> tuple[str, ...]:
        if any(map(is_address, domains)):
            raise ValueError("may hold only names: an address is for a study's policy to allow")
        return domains


def _parse_safety(definition: dict[str, Any]) -> tuple[TaskSafety, list[Problem]]:
    """A fault here blocks the task, and leaves its earlier sessions readable."""
    given = {key: value for key, value in definition.items() if value is not None}
    try:
        keys = parse_part(_GuardrailKeys, given, "", "bad_safety")
    except InvalidTaskError as error:
        return TaskSafety(), [Problem("bad_safety", str(error))]
    safety = TaskSafety(
        risk=keys.safety_risk,
        domains=keys.allowed_domains,
        programs=keys.allowed_programs,
        secrets=keys.secrets,
    )
    return safety, []
