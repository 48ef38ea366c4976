"""Why a rater stops a session. The answer decides whether it counts against the agent."""

from typing import Literal

from evaluations.protocol.events import SessionEnded
from evaluations.protocol.state import State

StopReason = Literal["agent_failing", "leaving", "broken", "corrected"]
"""The last is not the rater's to choose: it comes with the branch in which the work goes on."""

UNSAID = "The agent has begun, so say why you stop it."
_CAUSES: dict[StopReason, str] = {
    "agent_failing": "",
    "leaving": "The rater had to leave.",
    "broken": "The rater reported the task as broken.",
    "corrected": "",
}


def may_stop(state: State) -> bool:
    """Of the rater. A branch is no trial, and would hold its desktop for nothing."""
    return not state.delay and ("stop" not in state.plan.barred or state.plan.origin is not None)


def asks_why(state: State) -> bool:
    """Only once an agent's own work is under way can a stop flatter it."""
    is_a_trial = not (state.plan.agent.is_human or state.plan.origin)
    return is_a_trial and state.stage == "working" and state.steps > 0


def objection(state: State, why: StopReason | None) -> str:
    """To a stop by the session's rater. Empty if there is none."""
    if state.delay:
        return "The agent's work has ended."
    if not may_stop(state):
        return "This study does not let raters stop a session."
    if asks_why(state):
        return "" if why else UNSAID
    return "No agent has begun, so none can be failing." if why == "agent_failing" else ""


def stopped(actor: str, why: StopReason | None, note: str) -> SessionEnded:
    quoted = f"They wrote: “{note.strip()}”" if note.strip() else ""
    return SessionEnded(
        actor=actor,
        outcome="cancelled",
        end_reason=why if why and why in ("agent_failing", "corrected") else "stopped",
        cause=f"{_CAUSES[why]} {quoted}".strip() if why else "",
    )
