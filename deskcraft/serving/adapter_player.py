"""One session of a script, a model or a plug-in, played from outside the worker."""

import base64
import hashlib
import logging
import traceback
from collections.abc import Collection, Sequence
from functools import partial
from threading import Event
from typing import Any

from pydantic import JsonValue, TypeAdapter

from deskcraft.serving.session import FieldNeededError
from evaluations.agents.base import AgentError, CutShortError, Decision, Prompt
from evaluations.agents.registry import create_agent, spell
from evaluations.agents.remote import wire
from evaluations.agents.remote.turns_wire import load_turns
from evaluations.protocol.calls import AgentAction, Ask, Call, CallResult, EndTurn, Invalid
from evaluations.protocol.events import StepTaken
from evaluations.protocol.plan import AgentConfig
from evaluations.protocol.turns import Turn
from evaluations.text import storable

log = logging.getLogger(__name__)

_ACTIONS: TypeAdapter[list[AgentAction]] = TypeAdapter(list[AgentAction])
_LEFT_OUT = "It came after the end of the step."


class _Images:
    def __init__(self) -> None:
        self._contents: dict[str, bytes] = {}

    def put(self, content: bytes, extension: str) -> str:
        self._contents[name := f"{hashlib.sha256(content).hexdigest()}.{extension}"] = content
        return name

    def get(self, name: str) -> bytes:
        return self._contents[name]


class AdapterPlayer:
    """It keeps the steps that a worker would read from the trace."""

    def __init__(self, config: AgentConfig) -> None:
        self._config, self._agent, self._images = config, create_agent(config), _Images()
        # The neutral agent reads the whole session each time, and so has no memory to lose.
        self._reads_turns = config.kind == "neutral"
        self.wants: Collection[str] = ("webp", "turns") if self._reads_turns else ("webp",)
        self.can_spell = not config.scripted
        self._steps: list[StepTaken] = []
        self._first_step = 1
        self._offered: StepTaken | None = None
        """The latest decision. Only the next observation tells whether it was taken."""

    def decide(self, observation: dict[str, Any], cancel: Event) -> dict[str, Any]:
        """A fault of the provider is raised as `AgentError`, since it is not the agent's."""
        self._catch_up(number := observation["step"])
        is_restart = number > 1 and not (self._steps or self._reads_turns)
        if is_restart and not self._config.scripted and "history" not in observation:
            raise FieldNeededError("history")
        try:
            decision = self._agent.decide(self._prompt(observation), cancel)
        except (CutShortError, FieldNeededError):
            raise
        except Exception as error:
            if not isinstance(error, AgentError):
                return _failure(traceback.format_exc())
            if error.blame in ("provider", "infrastructure"):
                raise
            return _failure(str(error))
        self._offered = decision.event(len(self._steps) + 1)
        step = _step(decision, is_free=self._config.scripted)
        return step | {"restarted": is_restart, "watch": not self._config.scripted}

    def spell(self, actions: list[dict[str, Any]], screen: tuple[int, int]) -> JsonValue:
        steps = [*self._steps, *filter(None, [self._offered])]
        return spell(self._config, _ACTIONS.validate_python(actions), steps, screen)

    def close(self) -> None:
        pass

    def _catch_up(self, number: int) -> None:
        expected = self._first_step + len(self._steps)
        if self._offered and number == expected + 1:
            self._steps.append(self._offered)
        elif number != expected:
            # A branch, whose earlier steps another player took. A script goes on where they left.
            self._steps, self._first_step = [], number
            rest = self._config.script[number - 1 :]
            self._agent = create_agent(self._config.model_copy(update={"script": rest}))
        self._offered = None

    def _prompt(self, observation: dict[str, Any]) -> Prompt:
        screen, history = observation["screen"], observation.get("history")
        return Prompt(
            steps=tuple(self._steps),
            results=self._results(observation["results"]) if self._steps else (),
            messages=[history] if history else observation["messages"],
            screen=self._frame(screen["webp"]),
            unmarked_screen=self._frame(screen.get("unmarked", screen["webp"])),
            turns=partial(_turns, observation),
            screen_size=(screen["width"], screen["height"]),
            may_ask=observation["may_ask"],
            images=self._images,
            notify=log.warning,
            briefing=observation["briefing"],
            instruction=observation["instruction"],
            rules=observation["rules"],
            related_apps=observation["related_apps"],
        )

    def _results(self, told: Sequence[dict[str, Any]]) -> list[CallResult]:
        calls = self._steps[-1].calls
        results = [
            CallResult(
                call=call,
                status=each["status"],
                text=each["text"],
                typed=each.get("typed"),
                approved=each.get("approved", False),
                image=self._frame(each["webp"]) if "webp" in each else None,
            )
            for call, each in zip(calls, told, strict=False)
        ]
        unsent = calls[len(results) :]
        return results + [CallResult(call=c, status="skipped", text=_LEFT_OUT) for c in unsent]

    def _frame(self, webp: str) -> str:
        return self._images.put(base64.b64decode(webp), "webp")


def _turns(observation: dict[str, Any]) -> list[Turn]:
    if "turns" not in observation:
        raise FieldNeededError("turns")
    return load_turns(observation["turns"])


def _step(decision: Decision, *, is_free: bool) -> dict[str, Any]:
    step: dict[str, Any] = {
        "message": storable(decision.message)[: wire.MAX_WORDS_CHARACTERS],
        "reasoning": storable(decision.reasoning)[: wire.MAX_REASONING_CHARACTERS],
    }
    usage = decision.usage
    if (usage.tokens and not usage.unreported) or is_free or decision.without_model:
        step["usage"] = usage.model_dump(exclude={"unreported", "cut_off"})
    if decision.exchange:
        step["exchange"] = decision.exchange.model_dump(mode="json")
    if decision.halt:
        return step | {"halt": decision.halt}
    calls = _within_one_step(decision.calls)
    # A step needs an action, and this one does nothing.
    step["actions"] = [_action(call) for call in calls] or [{"action": "screenshot"}]
    if uncounted := [index for index in decision.uncounted if index < len(calls)]:
        step["uncounted"] = uncounted
    if any(call.safety_checks for call in calls):
        step["safety_checks"] = [call.safety_checks for call in calls]
    return step


def _within_one_step(calls: Sequence[Call]) -> Sequence[Call]:
    ends = (n for n, call in enumerate(calls, 1) if isinstance(call.action, Ask | EndTurn))
    return calls[: min(next(ends, len(calls)), wire.MAX_ACTIONS)]


def _action(call: Call) -> dict[str, Any]:
    action = call.action
    if isinstance(action, Ask) and not action.text.strip():
        action = Invalid(error="A question needs some text.")
    elif isinstance(action, Ask | EndTurn):
        action = action.model_copy(update={"text": action.text[: wire.MAX_WORDS_CHARACTERS]})
    return action.model_dump(mode="json", exclude_none=True)


def _failure(cause: str) -> dict[str, Any]:
    return {"error": storable(cause)[-wire.MAX_WORDS_CHARACTERS :]}
