"""What an agent that joins a branch has missed."""

from collections.abc import Sequence
from dataclasses import dataclass

from evaluations.agents.remote.wire import EarlierStep
from evaluations.protocol import events as ev
from evaluations.protocol.calls import Ask
from evaluations.protocol.fold import advance, fold


@dataclass(frozen=True)
class BranchHistory:
    first_step: int = 1
    messages: tuple[str, ...] = ()
    steps: tuple[EarlierStep, ...] = ()


def read_history(events: Sequence[ev.Event]) -> BranchHistory:
    """Up to the last step before the branch. What followed that step is in the prompt."""
    state = fold(events[:1])
    first_step = state.plan.origin.step if state.plan.origin else 1
    messages: list[str] = []
    steps: list[EarlierStep] = []
    said = ""
    for event in events[1:]:
        if isinstance(event, ev.StepTaken):
            if event.number >= first_step:
                break
            results = tuple(each.model_copy(update={"image": None}) for each in state.results)
            if state.steps:
                steps.append(EarlierStep(step=state.steps, message=said, results=results))
            messages += [
                f"[You asked: {each.call.action.text}]\n{each.text}"
                for each in results
                if isinstance(each.call.action, Ask) and each.status == "ok"
            ]
            messages += state.messages
            said = event.message
        state = advance(state, event)
    return BranchHistory(first_step, tuple(messages), tuple(steps))
