"""What a class's `predict` returned, as a step. The meanings are those of OSWorld's runners."""

import json
import re
from collections.abc import Callable
from typing import Any

from deskcraft.serving import computer_13
from deskcraft.serving.reply_words import words_of
from evaluations.agents.remote.wire import MAX_ACTIONS, MAX_TOKENS, MAX_WORDS_CHARACTERS
from evaluations.text import storable

WAIT_SECONDS = 2
BARE_QUESTION = "I need your help to go on. What should I do?"
_SIGNALS = ("WAIT", "DONE", "FAIL", "CALL_USER")
_GIVES_UP = re.compile(
    r"(?i)^\W*fail\W*$|[iu]nfeasible|impossible|cannot be done|not feasible",
)

Action = dict[str, Any]


class MalformedReturnError(Exception):
    """The message names the cause."""


def step_of(returned: dict[str, Any], hide: Callable[[str], str] = str) -> dict[str, Any]:
    """`returned` holds the `reply`, `actions` and `info`. `hide` takes keys out of text."""

    def clean(text: str) -> str:
        return storable(hide(text))[:MAX_WORDS_CHARACTERS]

    reply, info = returned["reply"], returned["info"]
    details = {
        **(info if isinstance(info, dict) else {}),
        **(reply if isinstance(reply, dict) else {}),
    }
    raw = hide(_text_of(reply))
    words = words_of(raw)
    commands = [_command(each, number) for number, each in enumerate(returned["actions"], 1)]
    only_says = details.get("state_correct") is False and "CALL_USER" not in commands
    if only_says:
        # That runner takes one more action at most, and then ends the turn.
        commands = [*commands[:1], "FAIL" if _GIVES_UP.search(raw) else "DONE"]
    actions = _actions(commands)
    message, last = clean(words.message), actions[-1]
    if last["action"] == "ask":
        last["text"] = clean(words.question).strip() or message.strip() or BARE_QUESTION
    elif last["action"] in ("done", "fail"):
        last["text"] = clean(words.answer) or message
    thought = _first_text(details, "reasoning_content", "reasoning") or words.reasoning
    step: dict[str, Any] = {"actions": actions, "message": message, "reasoning": clean(thought)}
    if only_says:
        step["uncounted"] = [len(actions) - 1]
    if clean(raw) != message:
        step["raw_reply"] = clean(raw)
    if usage := _usage(details.get("model_usage") or details.get("usage")):
        step["usage"] = usage
    return step


def _text_of(reply: Any) -> str:
    if isinstance(reply, dict):
        names = ("response", "content", "text", "message")
        if any(isinstance(reply.get(name), str) for name in names):
            return _first_text(reply, *names)
    if reply is None or isinstance(reply, str):
        return reply or ""
    return f"```json\n{json.dumps(reply, ensure_ascii=False)}\n```"


def _first_text(fields: dict[str, Any], *names: str) -> str:
    return next((text for name in names if (text := fields.get(name)) and type(text) is str), "")


def _command(action: str | dict[str, Any], number: int) -> str:
    """A signal, or a snippet."""
    if isinstance(action, dict):
        kind, command = action.get("action_type"), action.get("command", action.get("action"))
        if kind in _SIGNALS:
            return str(kind)
        if not isinstance(command, str):
            try:
                return computer_13.snippet(action)
            except ValueError as error:
                shown = json.dumps(action, ensure_ascii=False)[:300]
                cause = f"predict returned {shown} as action {number}: {error}."
                raise MalformedReturnError(cause) from None
        action = command
    word = action.strip()
    return word.upper() if word in _SIGNALS or word.upper() == "CALL_USER" else action


def _actions(commands: list[str]) -> list[Action]:
    """Nothing runs after DONE or FAIL, and a question waits until the rest has run."""
    actions: list[Action] = []
    ending = [{"action": "ask"}] if "CALL_USER" in commands else []
    for command in commands:
        if command in ("DONE", "FAIL"):
            ending = [{"action": command.lower()}]
            break
        if command == "WAIT":
            actions.append({"action": "wait", "duration": WAIT_SECONDS})
        elif command != "CALL_USER" and command.strip():
            actions.append({"action": "code", "source": storable(command)})
    if len(actions) + len(ending) > MAX_ACTIONS:
        # Some classes give a snippet for each key of a text.
        rest = [each.get("source", f"time.sleep({WAIT_SECONDS})") for each in actions]
        actions = [{"action": "code", "source": "\n".join(rest)}]
    # With nothing to do, the step is spent and the agent looks again.
    return [*actions, *ending] or [{"action": "screenshot"}]


def _usage(reported: Any) -> dict[str, int] | None:
    if not isinstance(reported, dict):
        return None
    counts = {
        "input_tokens": reported.get("input_tokens", reported.get("prompt_tokens")),
        "output_tokens": reported.get("output_tokens", reported.get("completion_tokens")),
    }
    usage = {name: n for name, n in counts.items() if type(n) is int and 0 <= n <= MAX_TOKENS}
    # Classes whose server counts nothing report zeros, which would pass for a free step.
    return usage if len(usage) == len(counts) and any(usage.values()) else None
