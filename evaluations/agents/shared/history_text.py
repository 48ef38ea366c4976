"""What has happened in a session, in words for a model."""

import json
from collections.abc import Sequence
from typing import Protocol

from evaluations.protocol.calls import Ask, Call, CallResult, Code, EndTurn
from evaluations.protocol.events import StepTaken
from vmcontrol.actions import Type

_LOGGED_STEPS = 40
_LOGGED_CHARACTERS = 400


class News(Protocol):
    """What has come since the latest step. A prompt has it, and so has a session's state."""

    @property
    def results(self) -> Sequence[CallResult]: ...
    @property
    def messages(self) -> Sequence[str]: ...


def dialogue(prompt: News) -> list[str]:
    """What was said since the latest step, to be kept word for word for the whole session."""
    return exchanged(prompt) + [f"The user said:\n{words}" for words in prompt.messages]


def exchanged(prompt: News) -> list[str]:
    lines = []
    for result in prompt.results:
        match result.call.action, result.status:
            case Ask(text=question), "ok":
                lines += [f"You asked:\n{question}", f"The user answered:\n{result.text}"]
            case EndTurn(action=claim, text=text), "ok":
                verdict = "was done" if claim == "done" else "could not be done"
                lines.append(f"You said that the task {verdict}:\n{text}")
    return lines


def shortfall(result: CallResult) -> str:
    """Why a call did not complete."""
    action, text = result.call.action, result.text.strip()
    match result.status:
        case "skipped" | "refused":
            return f"Not executed. {text}".strip()
        case "unknown":
            return text or "This action may or may not have run."
        case "cut_short":
            progress = ""
            if isinstance(action, Type) and result.typed is not None:
                progress = (
                    f" Only the first {result.typed} of {len(action.text)} characters were typed."
                )
            return f"Stopped before it finished.{progress} {text}".strip()
        case _:
            return text or "The action failed."


def setbacks(results: Sequence[CallResult]) -> str:
    """What became of each call. Empty if all of them completed."""
    if all(result.status == "ok" for result in results):
        return ""
    lines = ["What became of your latest actions:"]
    for number, result in enumerate(results, 1):
        outcome = "Done." if result.status == "ok" else shortfall(result)
        lines.append(f"{number}. {result.call.action.action}: {outcome}")
    return "\n".join(lines)


def recap(said: Sequence[str], steps: Sequence[StepTaken], mishaps: Sequence[str]) -> str:
    """Stands for these steps. `mishaps` holds what `setbacks` said of each."""
    lines = ["So far, oldest first, you and the user have said this.", *said]
    first = max(0, len(steps) - _LOGGED_STEPS)
    log = []
    for step, mishap in zip(steps[first:], mishaps[first : len(steps)], strict=True):
        # Points are left out: they are native pixels, which the model has never seen.
        calls = " ".join(
            json.dumps(
                call.action.model_dump(include=_logged_fields(call), exclude_none=True),
                ensure_ascii=False,
            )
            for call in step.calls
        )
        parts = (step.message or step.reasoning, calls, mishap)
        line = " ".join(" ".join(part[:_LOGGED_CHARACTERS] for part in parts).split())
        log.append(f"Step {step.number}: {line}")
    if log:
        lines.append("\n".join(["Your earlier steps. These are not the user's words.", *log]))
    return "\n\n".join(lines)


def _logged_fields(call: Call) -> set[str]:
    return {"action", "source" if isinstance(call.action, Code) else "text"}
