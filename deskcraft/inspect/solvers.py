"""Setting a sample's task up, and working on it."""

from functools import partial
from typing import Any, Literal

from inspect_ai.log import transcript
from inspect_ai.model import get_model
from inspect_ai.model._generate_config import active_generate_config
from inspect_ai.solver import Generate, Solver, TaskState, solver
from pydantic import ValidationError

from deskcraft.inspect.dataset import TaskRefusedError, task_policy
from deskcraft.inspect.environment import DesktopEnvironment, current_environment
from deskcraft.inspect.episode import Episode
from deskcraft.inspect.packs import pack_of_sample
from deskcraft.inspect.session_loop import SessionLoop
from deskcraft.inspect.threads import cancellable, in_thread
from evaluations.protocol.plan import AgentConfig, Plan
from evaluations.protocol.rule_defaults import agent_under, gui_only_in, limits_under
from evaluations.protocol.rules import EDITION, RULES
from vmcontrol.actions import describe_problems


@solver
def desktop_setup() -> Solver:
    """Run the task's setup steps, and wait for the desktop to come to rest."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        environment, facts = current_environment(), state.metadata
        if not {"pack", "task", "task_hash"} <= facts.keys():
            raise TaskRefusedError("The sample is no pack's task. Make it with pack_dataset.")
        key = facts["task"]
        pack = await in_thread(lambda: pack_of_sample(facts["pack"], key, facts["task_hash"]))
        episode = Episode(pack, key, environment.desktop)
        trusted = facts.get("trusted") is True
        task_policy(episode.task, environment.options, trusted=trusted)
        await cancellable(partial(episode.set_up, trusted=trusted))
        await environment.observe()
        environment.episode = episode
        desktop = await in_thread(lambda: environment.backend.describe(environment.name))
        ready: dict[str, Any] = {"desktop": desktop, "warnings": episode.warnings}
        transcript().info({"kind": "desktop_ready", **ready}, source="deskcraft")
        return state

    return solve


@solver
def desktop_agent(
    rules: Literal["collaborative", "benchmark"] = "collaborative",
    max_steps: int = 100,
    scaled: bool = True,
    check_wait: float | None = None,
) -> Solver:
    """Have the model do the task, while the task's script plays the user.

    `check_wait` is the seconds before the check, if not those of the rules.
    """
    if rules not in RULES:
        raise ValueError(f"rules must be {' or '.join(RULES)}, not {rules!r}")
    # Inspect's own limits count time, since only it knows how long a provider kept us waiting.
    given: dict[str, object] = {"steps": max_steps, "working_seconds": None}
    if check_wait is not None:
        given["check_wait_seconds"] = check_wait
    try:
        limits = limits_under(rules, given)
    except ValidationError as error:
        problems = describe_problems(error).replace("steps", "max_steps", 1)
        raise ValueError(problems.replace("check_wait_seconds", "check_wait")) from None

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        environment = current_environment()
        episode = episode_on(environment)
        agent = agent_under(RULES[rules], _agent(state))
        plan = Plan(
            pack=episode.pack.name,
            task=state.metadata["task"],
            task_hash=state.metadata["task_hash"],
            interactive=episode.task.interactive,
            phases=episode.task.phases,
            agent=agent,
            user="script",
            rules=rules,
            rules_edition=EDITION,
            gui_only_in=gui_only_in(RULES[rules], agent, episode.task.related_apps),
            limits=limits,
            milestones=tuple(each.milestone for each in episode.task.milestones),
        )
        await SessionLoop(state, environment, episode, scaled).play(plan)
        return state

    return solve


def _agent(state: TaskState) -> AgentConfig:
    """With the settings that the user gave the model, the task or the eval."""
    config = get_model().config.merge(active_generate_config())
    given = {"effort": config.reasoning_effort, "temperature": config.temperature}
    options = {name: value for name, value in given.items() if value is not None}
    return AgentConfig(kind="inspect", model=str(state.model), options=options)


def episode_on(environment: DesktopEnvironment) -> Episode:
    if not environment.episode:
        raise RuntimeError("The task was not set up: desktop_setup() must finish first.")
    return environment.episode
