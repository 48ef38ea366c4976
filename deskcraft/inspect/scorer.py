"""A task's check as a score."""

from functools import partial

from inspect_ai.log import transcript
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import TaskState

from deskcraft.inspect.environment import DesktopEnvironment, current_environment
from deskcraft.inspect.episode import Episode
from deskcraft.inspect.solvers import episode_on
from deskcraft.inspect.threads import cancellable
from evaluations.protocol.events import CheckItem
from vmcontrol.errors import DesktopError


class CheckError(Exception):
    """The task cannot be checked, whatever the model did: the sample's error, and no score."""


@scorer(metrics=[mean(), stderr()])
def desktop_check() -> Scorer:
    """Score the desktop, from 0 to 1, with the task's own check."""

    async def score(state: TaskState, target: Target) -> Score:
        environment = current_environment()
        episode = episode_on(environment)
        if not episode.state and (
            len(episode.task.phases) > 1 or episode.task.evaluator.infeasible
        ):
            raise CheckError("Only desktop_agent plays a task's later phases, or can give it up.")
        try:
            return await _checked(environment, episode)
        except DesktopError as error:
            lost = await environment.blame(error)
        facts: dict[str, object] = {"passed": False, "blame": lost.blame, "flags": []}
        metadata = facts | _course(episode) | {"end_reason": lost.end_reason}
        return Score(value=0.0, explanation=lost.cause, metadata=metadata)

    return score


async def _checked(environment: DesktopEnvironment, episode: Episode) -> Score:
    if environment.lost:
        raise DesktopError(environment.lost.cause)
    # Another solver's last command may still be taking effect.
    await environment.observe()
    had_input = environment.input_at is not None
    for event in await cancellable(partial(episode.wait, had_input=had_input)):
        facts = event.model_dump(mode="json", exclude={"seq", "at", "version"})
        transcript().info(facts, source="deskcraft")
    verdict = await cancellable(partial(episode.check, had_input=had_input))
    # As in Deskcraft's own rates, a fault that may be the agent's is a miss.
    if verdict.score is None and verdict.blame != "unknown":
        raise CheckError(f"The check could not be evaluated: {verdict.error}")
    errors: dict[str, object] = {}
    if episode.state and episode.task.milestones:
        # Once more, since `postconfig` may have saved the work.
        last = await cancellable(episode.milestones)
        episode.record(last)
        errors = {"milestone_errors": last.errors}
    value = verdict.score or 0.0
    metadata = {
        "passed": value >= 1,
        "blame": verdict.blame,
        "flags": list(verdict.flags),
        "check": verdict.model_dump(mode="json", include={"items", "warnings", "checker"}),
        **_course(episode),
        **errors,
    }
    explanation = "\n".join(map(_explain, verdict.items)) or verdict.error
    return Score(value=value, explanation=explanation, metadata=metadata)


def _course(episode: Episode) -> dict[str, object]:
    if not (state := episode.state):
        return {}
    return {
        "end_reason": state.work_end or "inspect_limit",
        "steps": state.steps,
        "actions": state.actions,
        "phase": state.phase,
        "questions": state.questions,
        "missed_questions": state.missed_questions,
        **({"milestones": list(state.milestones_reached)} if episode.task.milestones else {}),
    }


def _explain(item: CheckItem) -> str:
    result = item.error or f"{item.score:g}"
    return f"{item.metric} of {item.subject}: {result}"
