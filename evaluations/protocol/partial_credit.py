"""Partial credit: how far a session got through its milestones, and at what cost."""

from dataclasses import dataclass

from evaluations.protocol.state import State


@dataclass(frozen=True)
class Completion:
    """Each is None for a task without milestones, and a rate also without a whole count."""

    completion_ratio: float | None = None
    completion_per_action: float | None = None
    completion_per_token: float | None = None


def completion(state: State) -> Completion:
    if not state.plan.milestones:
        return Completion()
    ratio = len(state.milestones_reached) / len(state.plan.milestones)
    tokens = 0 if state.usage.has_gaps else state.usage.tokens
    return Completion(
        completion_ratio=ratio,
        completion_per_action=ratio / state.actions if state.actions else None,
        completion_per_token=ratio / tokens if tokens else None,
    )
