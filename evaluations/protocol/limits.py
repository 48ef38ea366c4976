"""When a session's limits run out."""

from datetime import datetime, timedelta

from evaluations.protocol.events import Limit
from evaluations.protocol.plan import Plan
from evaluations.protocol.state import State

SNIPPET_SECONDS = 120
"""Of working time. OSWorld's server kills a snippet after as long."""
SNIPPET_ACTIONS = 1000
SILENCE_SECONDS = 3600


def idle_limit(plan: Plan) -> float | None:
    """A remote agent may never come, or die unseen, and must not keep its desktop for ever."""
    limits = plan.limits
    is_endless = plan.agent.is_remote and not (limits.working_seconds or limits.wall_seconds)
    return limits.idle_seconds or (SILENCE_SECONDS if is_endless else None)


def deadline(state: State) -> datetime | None:
    """When whatever is now going on must be cut short."""
    moments = [reply_due(state), snippet_due(state), *_clocks(state).values()]
    return min(filter(None, moments), default=None)


def snippet_due(state: State) -> datetime | None:
    if not (state.snippet and state.agent_has_floor):
        return None
    used = state.working_seconds - state.snippet.began
    return state.at + timedelta(seconds=SNIPPET_SECONDS - used)


def reply_due(state: State) -> datetime | None:
    if not state.hold:
        return None
    plan = state.plan
    asks_approval = state.hold.reason == "approval"
    seconds = plan.policy.approval_seconds if asks_approval else plan.limits.reply_seconds
    return state.hold.since + timedelta(seconds=seconds)


def out_of_time(state: State, now: datetime) -> Limit | None:
    return next((limit for limit, due in _clocks(state).items() if now >= due), None)


def overspent(state: State) -> Limit | None:
    limits = state.plan.limits
    if limits.tokens and state.tokens >= limits.tokens:
        return "token_limit"
    if limits.cost and (state.cost or 0) >= limits.cost:
        return "cost_limit"
    return None


def next_action_at(state: State) -> datetime | None:
    """The earliest moment that the limit on actions per minute allows."""
    if len(state.recent_actions) == state.plan.limits.actions_per_minute:
        return state.recent_actions[0] + timedelta(minutes=1)
    return None


def _clocks(state: State) -> dict[Limit, datetime]:
    limits = state.plan.limits
    clocks: dict[Limit, datetime] = {}
    if state.stage == "working" and state.ready_at and limits.wall_seconds:
        span = limits.wall_seconds + state.stalled_seconds
        clocks["wall_limit"] = state.ready_at + timedelta(seconds=span)
    if state.agent_has_floor:
        if limits.working_seconds:
            left = limits.working_seconds - state.working_seconds
            clocks["time_limit"] = state.at + timedelta(seconds=left)
        if (idle := idle_limit(state.plan)) and not state.is_giving_input:
            left = idle - state.idle_seconds
            clocks["idle_limit"] = state.at + timedelta(seconds=left)
    return clocks
