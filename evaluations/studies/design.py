"""What a study's design amounts to: its tasks, its arms and the settings that a launch pins."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, cast

from django.db.models import Q, QuerySet
from django.db.models import Value as Literally
from django.db.models.functions import Concat

from evaluations.agents.base import AgentConfigError
from evaluations.catalog import library, stored_agents
from evaluations.fleet import routing
from evaluations.models import Session, StoredAgent, Study, Task
from evaluations.protocol.agent_kinds import READY_MADE
from evaluations.protocol.plan import AgentConfig, DesktopConfig
from evaluations.protocol.rule_defaults import agent_under
from evaluations.protocol.rules import EDITION, rules_of
from evaluations.protocol.setups import Setup, planned_setup
from evaluations.protocol.value import Value
from evaluations.sessions.planning import default_desktop, edition_of, limits_of
from evaluations.studies import languages

USER_KINDS = {"rater": "Rater", "script": "Script", "model": "Model", "human": "Human baseline"}
WITH_RATER = ("rater", "human")
SIMULATED = ("script", "model")
NOTHING_TO_SEE = Q(imported_from="table") | Q(imported_from="folder", steps=0)
FILTERS = {
    "task_domains": "domain",
    "task_levels": "difficulty",
    "task_scenarios": "scenario_type",
    "task_languages": "language",
}
"""A study's filters, each with the column of `Task` that it applies to."""
ADJUSTABLE = ("claim_minutes", "claims_per_rater", "budget_tokens", "budget_cost", "budget_hours")
"""What a researcher may still change after the launch."""
Rules = Literal["collaborative", "benchmark"]


class StudyRefusedError(ValueError):
    """The study cannot do that now. The message says why."""


class Arm(NamedTuple):
    """One way in which every task is run. A human baseline has no agent."""

    agent: str
    user_kind: str

    @property
    def needs_rater(self) -> bool:
        return self.user_kind in WITH_RATER

    @property
    def label(self) -> str:
        if self.user_kind == "human":
            return USER_KINDS["human"]
        return f"{self.agent} with {'the' if self.user_kind == 'script' else 'a'} {self.user_kind}"


class Omission(Value):
    """A chosen task that a launch left out."""

    pack: str
    task: str
    cause: str
    """A refusal's label, or the task's status."""
    problem: str = ""
    """The code of a blocked task's first problem."""
    arm: Arm | None = None
    """If only for this one."""


class Frozen(Value):
    """The settings that a launch pins, since they are stored elsewhere and could change."""

    agents: dict[str, AgentConfig]
    user_model: AgentConfig | None
    desktop: DesktopConfig
    rules: Rules
    packs: dict[str, int]
    """Their versions, by name."""
    rules_edition: int = 1
    routes: dict[str, str] = {}
    """If the desktop is `auto`, where each task was sent, by its pack and key."""
    builds: dict[str, list[str]] = {}
    """For each image that its sessions have used, the builds that they may have."""
    omissions: tuple[Omission, ...] | None = None
    """None if the launch kept no record of them."""
    drawn_tasks: list[tuple[str, str]] = []
    """If raters play only a share of the tasks, those, by pack and key."""

    def desktop_of(self, task: Task) -> DesktopConfig:
        route = self.routes.get(_route_key(task))
        return routing.with_value(self.desktop, route) if route else self.desktop

    def note_route(self, task: Task, desktop: DesktopConfig) -> None:
        """So that its trials all have one desktop, whatever is built or removed meanwhile."""
        if self.desktop.backend == routing.AUTO:
            self.routes[_route_key(task)] = routing.value_of(desktop)

    @property
    def tasks_by_desktop(self) -> dict[str, int]:
        return routing.tally(self.routes.values())

    @property
    def desktop_in_words(self) -> list[str]:
        lines = [routing.label(routing.value_of(self.desktop))]
        if self.routes:
            lines.append(f"Tasks: {routing.in_words(self.tasks_by_desktop)}")
        return lines + [
            f"Build of {name}: {' or '.join(each)}" for name, each in self.builds.items()
        ]

    def agent_of(self, arm: Arm) -> AgentConfig:
        if arm.user_kind == "human":
            return AgentConfig(kind="human")
        return self.agents.get(arm.agent) or _agent(arm.agent)

    def user_model_of(self, arm: Arm) -> AgentConfig | None:
        return self.user_model if arm.user_kind == "model" else None


def arms(study: Study) -> list[Arm]:
    return [
        Arm(agent, kind)
        for kind in USER_KINDS
        if kind in study.user_kinds
        for agent in ([""] if kind == "human" else study.agents)
    ]


def draws_share(study: Study) -> bool:
    """A share means nothing in a study without raters."""
    return study.rater_share < 1 and any(kind in WITH_RATER for kind in study.user_kinds)


def setup_of_arm(study: Study, arm: Arm) -> Setup:
    """What the sessions of a launched study's arm will have."""
    frozen, governing = Frozen.model_validate(study.frozen), study.governing
    edition = edition_of(governing)
    return planned_setup(
        agent_under(rules_of(frozen.rules, edition), frozen.agent_of(arm)),
        user_kind=arm.user_kind,
        user_model=frozen.user_model_of(arm),
        rules=frozen.rules,
        rules_edition=edition,
        gui_only=governing.gui_only,
        limits=limits_of(governing, frozen.rules),
    )


def tasks_of_packs(names: Sequence[str]) -> QuerySet[Task]:
    """In the packs' latest versions."""
    return Task.objects.filter(pack__in=library.latest_packs().filter(name__in=names))


def filtered_tasks(study: Study) -> QuerySet[Task]:
    """Those that its filters let through, whichever of them it names."""
    tasks = tasks_of_packs(study.task_packs)
    if study.task_languages:
        languages.describe(tasks)
    for name, column in FILTERS.items():
        if wanted := getattr(study, name):
            tasks = tasks.filter(**{f"{column}__in": wanted})
    if study.task_interactive is not None:
        tasks = tasks.filter(interactive=study.task_interactive)
    return tasks


def chosen_tasks(study: Study) -> QuerySet[Task]:
    """A key names its task in every chosen pack, and `PACK/KEY` in one."""
    tasks = filtered_tasks(study)
    if keys := study.task_keys:
        in_full = Concat("pack__name", Literally("/"), "key")
        tasks = tasks.alias(in_full=in_full).filter(Q(key__in=keys) | Q(in_full__in=keys))
    return tasks.prefetch_related("pack")


def names_of(tasks: QuerySet[Task]) -> set[str]:
    """Every way in which a study can name one of them."""
    rows = tasks.order_by().values_list("pack__name", "key")
    return {name for pack, key in rows for name in (key, f"{pack}/{key}")}


def imported_sessions(study: Study) -> QuerySet[Session]:
    """Those that raters can judge. A study that has some need not run any session itself."""
    if not study.pk:
        return Session.objects.none()
    judgeable = study.sessions.filter(outcome__in=("passed", "failed")).exclude(NOTHING_TO_SEE)
    return judgeable.exclude(imported_from="")


def freeze(study: Study) -> Frozen:
    """The settings as they are now. Raises `StudyRefusedError` if the design is incomplete."""
    if not study.task_packs and imported_sessions(study).exists():
        return Frozen(
            agents={},
            user_model=None,
            desktop=default_desktop(),
            rules=cast(Rules, study.rule_set),
            packs={},
            rules_edition=EDITION,
        )
    if not study.task_packs:
        raise StudyRefusedError("Choose at least one pack.")
    if not study.user_kinds:
        raise StudyRefusedError("Choose who plays the user.")
    if not study.agents and study.user_kinds != ["human"]:
        raise StudyRefusedError("Choose at least one agent.")
    if draws_share(study) and not any(kind in SIMULATED for kind in study.user_kinds):
        raise StudyRefusedError(
            "Raters play only a share of the tasks, so the script or a model must play them all."
        )
    with_model = "model" in study.user_kinds
    if with_model and not study.user_model:
        raise StudyRefusedError("Choose the model that plays the user.")
    latest = library.latest_packs().filter(name__in=study.task_packs)
    packs = dict(latest.values_list("name", "version"))
    if gone := [name for name in study.task_packs if name not in packs]:
        raise StudyRefusedError(f"The pack {gone[0]} is no longer stored. Choose another.")
    try:
        user = stored_agents.user_config_of(_stored(study.user_model)) if with_model else None
        rules = rules_of(study.rule_set, EDITION)
        return Frozen(
            agents={name: agent_under(rules, _agent(name)) for name in study.agents},
            user_model=user,
            desktop=default_desktop(study.desktop),
            rules=cast(Rules, study.rule_set),
            packs=packs,
            rules_edition=EDITION,
        )
    except AgentConfigError as error:
        raise StudyRefusedError(str(error)) from None


def practice_arm(study: Study, task: Task) -> Arm:
    """The task's solution if it has one, which costs nothing and shows none of the agents."""
    if "rater" not in study.user_kinds and "human" in study.user_kinds:
        return Arm("", "human")
    return Arm("solution" if task.has_solution else study.agents[0], "rater")


def _route_key(task: Task) -> str:
    return f"{task.pack.name}/{task.key}"


def _agent(name: str) -> AgentConfig:
    if name in READY_MADE:
        return AgentConfig(kind=name)
    return stored_agents.config_of(_stored(name))


def _stored(name: str) -> StoredAgent:
    if stored := StoredAgent.objects.filter(name=name).first():
        return stored
    raise StudyRefusedError(f"The agent {name} is no longer stored. Choose another.")
