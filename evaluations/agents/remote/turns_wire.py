"""A session's turns as JSON, for an adapter that a pool serves."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from evaluations.protocol.turns import Decision, Message, Turn

_TURNS: TypeAdapter[list[Any]] = TypeAdapter(list[Message | Decision])


def dump_turns(turns: Sequence[Turn]) -> Any:
    return _TURNS.dump_python([_anonymous(turn) for turn in turns], mode="json")


def load_turns(data: object) -> list[Turn]:
    return _TURNS.validate_python(data)


def _anonymous(turn: Turn) -> Turn:
    """No agent is told who its user is."""
    if isinstance(turn, Decision) and turn.refusal:
        turn = replace(turn, refusal=turn.refusal.model_copy(update={"actor": ""}))
    return replace(turn, actor="")
