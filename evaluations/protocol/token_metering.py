"""What the count of tokens lacks. It is read off the trace, so it holds for any kind of agent."""

from evaluations.protocol import events as ev
from evaluations.protocol.calls import CUT_OFF, UNREPORTED, Usage
from evaluations.protocol.state import State, replace

CRASHES = (
    "worker_lost",
    "host_lost",
    "shutdown",
    "desktop_destroyed",
    "storage_failed",
    "internal_error",
)
"""The ends that can come while a request is under way, and leave no event for it."""


def of_step(state: State, step: ev.StepTaken) -> Usage:
    # A request that does not fit is refused, and costs nothing.
    is_free = step.without_model or step.halt == "context_full" or not state.agent_uses_model
    return step.usage if is_free or state.imported else _answered(step.usage)


def of_abandoned_step(state: State, step: ev.StepAbandoned) -> Usage:
    if not state.agent_uses_model:
        return step.usage
    return _answered(step.usage) if step.answered else _unanswered(step.usage)


def of_user_call(call: ev.UserModelCalled) -> Usage:
    return _unanswered(call.usage) if call.record is None else _answered(call.usage)


def after_crash(state: State) -> State:
    """Count the request that was next, since the lost worker may have made it."""
    if state.hold:
        asks_user = state.user == "model" and state.hold.reason not in ("paused", "approval")
        return replace(state, user_usage=state.user_usage + CUT_OFF) if asks_user else state
    if not state.agent_has_floor or state.pending_calls or not state.screen_is_fresh:
        return state
    if state.judgement_is_due:
        return replace(state, user_usage=state.user_usage + CUT_OFF)
    return replace(state, usage=state.usage + CUT_OFF) if state.agent_uses_model else state


def refusal(state: State) -> ev.SessionEnded | None:
    """The end of a session that spends, unseen, against a limit or a budget."""
    plan = state.plan
    # After a halt nothing more is bought, and the agent answers for how it ended.
    is_unseen = state.usage.unreported or state.user_usage.unreported
    if state.halt or not (is_unseen and plan.needs_usage):
        return None
    if plan.limits.tokens or plan.limits.cost:
        bound = "the limit on tokens or cost"
    else:
        bound = "the study’s budget of tokens or cost"
    advice = "Use an endpoint that reports usage"
    if plan.user_model and not state.usage.unreported:
        who = f"The simulated user, {plan.user_model.label},"
    elif plan.agent.is_remote:
        who, advice = "The remote agent", 'Have it send "usage" with every step'
    else:
        who = f"The agent, {plan.agent.label},"
    cause = (
        f"{who} replied without a count of its tokens, so {bound} cannot be enforced. "
        f"{advice}, or remove {bound}."
    )
    return ev.failure("usage_unreported", "infrastructure", cause)


def _answered(usage: Usage) -> Usage:
    return usage if usage.tokens or usage.unreported else usage + UNREPORTED


def _unanswered(usage: Usage) -> Usage:
    return usage if usage.cut_off else usage + CUT_OFF
