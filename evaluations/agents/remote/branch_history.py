"""What an agent has missed that joins a branch, or that has lost its memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evaluations.agents.remote.wire import EarlierStep
from evaluations.agents.shared import history_text
from evaluations.protocol import events as ev
from evaluations.protocol.calls import Ask
from evaluations.protocol.fold import advance, fold
from evaluations.protocol.state import State


@dataclass(frozen=True)
class BranchHistory:
    first_step: int = 1
    messages: tuple[str, ...] = ()
    steps: tuple[EarlierStep, ...] = ()


def read_history(events: Sequence[ev.Event]) -> BranchHistory:
    """Up to the last step before the branch. What followed that step is in the prompt."""
    origin = fold(events[:1]).plan.origin
    first_step = origin.step if origin else 1
    messages: list[str] = []
    steps: list[EarlierStep] = []
    said = ""
    for state, step in _before_each_step(events):
        if not step or step.number >= first_step:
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
        said = step.message
    return BranchHistory(first_step, tuple(messages), tuple(steps))


def history_in_words(events: Sequence[ev.Event]) -> str:
    """The whole conversation and the steps so far, as our own adapters recap them."""
    moments = list(_before_each_step(events))
    said = [line for state, _ in moments for line in history_text.dialogue(state)]
    mishaps = [history_text.setbacks(state.results) for state, _ in moments[1:]]
    return history_text.recap(said, [step for _, step in moments if step], mishaps)


def _before_each_step(events: Sequence[ev.Event]) -> Iterator[tuple[State, ev.StepTaken | None]]:
    """Each step with the state that it was taken in, and last the present state."""
    state = fold(events[:1])
    for event in events[1:]:
        if isinstance(event, ev.StepTaken):
            yield state, event
        state = advance(state, event)
    yield state, None
