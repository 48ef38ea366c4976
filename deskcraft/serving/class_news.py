"""The words that a lab's class is given at a step: its instruction, and messages for its hook."""

from dataclasses import dataclass, replace
from typing import Any, Self

from evaluations.agents.shared.history_text import setbacks
from evaluations.protocol.calls import Ask, Call, CallResult

RESUMING = (
    "You are taking this task up part of the way through. "
    "The screen shows where it stands now, so do not repeat what is done."
)
NOTES = "Also from this session, oldest first:"
_NOT_RUN = ("refused", "skipped", "cut_short", "unknown")


@dataclass(frozen=True)
class Told:
    instruction: str
    messages: list[str]
    """For `receive_user_message`."""
    must_be_read: bool
    """The instruction holds news that reaches the class in no other way."""


@dataclass(frozen=True)
class Briefer:
    """What has been said in a session. Each method gives the next briefer, and what to tell."""

    takes_messages: bool
    task: str = ""
    history: str = ""
    notes: tuple[str, ...] = ()
    """For a class with no hook, what its instruction must carry besides the task."""

    def afresh(self, observation: dict[str, Any]) -> tuple[Self, Told]:
        """For a class that has just been reset."""
        history = f"{RESUMING}\n\n{observation['history']}" if observation["step"] > 1 else ""
        is_first = observation["step"] == observation["first_step"]
        # A program's first messages begin with the task's first instruction.
        news = {**observation, "messages": observation["messages"][is_first:]}
        if history and not self.takes_messages:
            news |= {"messages": [], "results": []}
        return replace(self, task="", history=history, notes=()).after(news)

    def after(self, observation: dict[str, Any]) -> tuple[Self, Told]:
        task, is_ours = observation["instruction"], observation["rules"] != "benchmark"
        news = _news(observation, is_ours)
        notes = self.notes
        if is_ours and not self.takes_messages:
            is_new = task != self.task
            notes += tuple(note for words, note in news if not (is_new and task.endswith(words)))
        parts = [task, observation["briefing"] if is_ours else "", self.history]
        told = Told(
            instruction="\n\n".join(filter(None, [*parts, NOTES if notes else "", *notes])),
            # The benchmark's hook gets the user's words, and the instruction has the phase's own.
            messages=[words if is_ours else words.removesuffix(f"\n\n{task}") for words, _ in news],
            must_be_read=is_ours
            and not self.takes_messages
            and (task, notes) != (self.task, self.notes),
        )
        return replace(self, task=task, notes=notes), told


def _news(observation: dict[str, Any], is_ours: bool) -> list[tuple[str, str]]:
    """Each piece as a hook gets it, and as a note that says whose words they are."""
    results = [_result(each) for each in observation["results"]]
    news = []
    # OSWorld tells an agent nothing of its actions, and an error shows on the screen.
    if is_ours and any(result.status in _NOT_RUN for result in results):
        news.append((setbacks(results), f"Step {observation['step'] - 1}. {setbacks(results)}"))
    for result in results:
        if isinstance(ask := result.call.action, Ask) and result.status in ("ok", "failed"):
            news.append((result.text, f"You asked:\n{ask.text}\nThe answer:\n{result.text}"))
    news += [(words, f"The user said:\n{words}") for words in observation["messages"]]
    return [(words, note) for words, note in news if words]


def _result(shown: dict[str, Any]) -> CallResult:
    call = Call(id="", action=shown["action"])
    return CallResult(call=call, status=shown["status"], text=shown["text"])
