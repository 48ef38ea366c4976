"""A model plays the user. When it cannot, that is an error: the script never speaks for it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from threading import Event
from typing import Any, Literal, TypeVar

from pydantic import JsonValue

from evaluations.agents.base import AgentError, CutShortError, ImageStore
from evaluations.agents.registry import create_asker
from evaluations.agents.shared.action_parts import json_at
from evaluations.agents.shared.question import Question
from evaluations.protocol.calls import Usage
from evaluations.protocol.commands import MAX_MESSAGE_CHARACTERS, Command
from evaluations.protocol.events import UserModelCalled
from evaluations.protocol.plan import AgentConfig
from evaluations.users import model_prompts
from evaluations.users.base import Cue, Reply
from vmcontrol.errors import InvalidActionError

TRIES = 3
_OPENING = re.compile(r'\{\s*"')
T = TypeVar("T")


class _UnusableError(Exception):
    """The message tells the model what to change."""


class ModelUser:
    def __init__(self, config: AgentConfig, images: ImageStore) -> None:
        """Raises `AgentConfigError`, and uses no network."""
        self._asker = create_asker(config)
        self._images = images
        self._prompt = config.prompt
        self._actor = f"model:{config.label}"

    def respond(self, cue: Cue, cancel: Event) -> Reply | None:
        """Raises `CutShortError` soon after `cancel` is set, or `AgentError`."""
        moves = _moves(cue)
        if not moves:
            # A pause or an approval is a person's to end.
            cancel.wait()
            return None
        question = Question(
            model_prompts.playing(cue, self._prompt),
            model_prompts.turn(cue, moves),
            [cue.screen] if cue.screen else [],
            self._images,
            _schema(move={"type": "string", "enum": moves}, message={"type": "string"}),
        )
        return Reply(*self._consult("reply", question, partial(self._command, moves), cancel))

    def judge(self, cue: Cue, cancel: Event) -> UserModelCalled:
        """Whether the phase's condition is met. Raises as `respond` does."""
        question = Question(
            model_prompts.judging(self._prompt),
            model_prompts.verdict(cue),
            [cue.screen] if cue.screen else [],
            self._images,
            _schema(met={"type": "boolean"}),
        )
        met, exchange = self._consult("judge", question, _is_met, cancel)
        return exchange.model_copy(update={"condition_met": met})

    def _consult(
        self,
        purpose: Literal["reply", "judge"],
        question: Question,
        read: Callable[[dict[str, Any]], T],
        cancel: Event,
    ) -> tuple[T, UserModelCalled]:
        usage, asked = Usage(), question
        replies: list[JsonValue] = []
        for _ in range(TRIES):
            try:
                answer = self._asker.ask(asked, cancel)
            except (AgentError, CutShortError) as error:
                error.usage += usage
                raise
            usage += answer.usage
            replies.append(answer.text)
            try:
                given = _object_in(answer.text)
                outcome = read(given)
            except _UnusableError as error:
                problem = str(error)
                asked = replace(
                    question, text=question.text + model_prompts.again(answer.text, problem)
                )
                continue
            return outcome, UserModelCalled(
                actor=self._actor,
                purpose=purpose,
                reasoning=str(given.get("explanation") or answer.reasoning),
                usage=usage,
                record={"format": 1, "replies": replies},
            )
        raise AgentError(
            f"The simulated user gave {TRIES} unusable replies. {problem} "
            f"The last was {answer.text[:300]!r}.",
            usage=usage,
        )

    def _command(self, moves: Sequence[str], given: dict[str, Any]) -> Command:
        move, message = given.get("move"), given.get("message")
        if move not in moves:
            raise _UnusableError(f"The move must be {' or '.join(moves)}.")
        if move == "accept":
            return Command(kind="accept", actor=self._actor)
        if not isinstance(message, str) or not message.strip():
            raise _UnusableError("The message must hold some text.")
        if len(message) > MAX_MESSAGE_CHARACTERS:
            raise _UnusableError(f"The message may have {MAX_MESSAGE_CHARACTERS} characters.")
        text = message.strip()
        return Command(kind="message", actor=self._actor, text=text, advance=move == "next")


def _moves(cue: Cue) -> list[str]:
    if "message" not in cue.allowed or cue.reason in ("paused", "approval"):
        return []
    if cue.due_instruction is not None:
        may_reject = cue.may_keep_phase and cue.reason in ("done", "fail")
        return ["next", "reject"] if may_reject else ["next"]
    return ["accept", "reject"] if "accept" in cue.allowed else ["answer"]


def _schema(**fields: object) -> dict[str, Any]:
    properties = {**fields, "explanation": {"type": "string"}}
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _object_in(text: str) -> dict[str, Any]:
    """The last one. Models put words, code fences and drafts before it."""
    found: dict[str, Any] | None = None
    position = 0
    while opening := _OPENING.search(text, position):
        try:
            found, position = json_at(text, opening.start())
        except InvalidActionError:
            # A draft does not stand in for a final object that is broken.
            found, position = None, opening.end()
    if found is None:
        raise _UnusableError("The reply must be one JSON object.")
    return found


def _is_met(given: dict[str, Any]) -> bool:
    if not isinstance(met := given.get("met"), bool):
        raise _UnusableError("met must be true or false.")
    return met
