"""Setting a sample's task up, and working on it."""

from functools import partial
from typing import Any, Literal

from inspect_ai.log import transcript
from inspect_ai.solver import Generate, Solver, TaskState, solver
from pydantic import ValidationError

from deskcraft.inspect.dataset import TaskRefusedError, task_policy
from deskcraft.inspect.environment import DesktopEnvironment, current_environment
from deskcraft.inspect.episode import Episode
from deskcraft.inspect.packs import pack_of_sample
from deskcraft.inspect.session_loop import SessionLoop
from deskcraft.inspect.threads import cancellable, in_thread
from evaluations.protocol.plan import AgentConfig, Limits, Plan
from evaluations.protocol.rules import RULES
from vmcontrol.actions import describe_problems

# Inspect's own limits count time, since only it knows how long a provider kept us waiting.
_UNTIMED = 7 * 86_400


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
) -> Solver:
    """Have the model do the task, while the task's script plays the user."""
    if rules not in RULES:
        raise ValueError(f"rules must be {' or '.join(RULES)}, not {rules!r}")
    try:
        limits = Limits(steps=max_steps, working_seconds=_UNTIMED)
    except ValidationError as error:
        raise ValueError(f"max_{describe_problems(error)}") from None

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        environment = current_environment()
        episode = episode_on(environment)
        plan = Plan(
            pack=episode.pack.name,
            task=state.metadata["task"],
            task_hash=state.metadata["task_hash"],
            interactive=episode.task.interactive,
            phases=episode.task.phases,
            agent=AgentConfig(kind="inspect", model=str(state.model)),
            user="script",
            rules=rules,
            limits=limits,
            milestones=tuple(each.milestone for each in episode.task.milestones),
        )
        await SessionLoop(state, environment, episode, scaled).play(plan)
        return state

    return solve


def episode_on(environment: DesktopEnvironment) -> Episode:
    if not environment.episode:
        raise RuntimeError("The task was not set up: desktop_setup() must finish first.")
    return environment.episode
