"""What a pool's server sends to Deskcraft."""

import re
from collections.abc import Iterable
from typing import Annotated, TypeVar
from uuid import UUID

from pydantic import ConfigDict, Field, ValidationError

from evaluations.protocol.value import Value
from vmcontrol.actions import describe_problems

MOST_SLOTS = 1000
MOST_ALIASES = 20
_ALIAS = r"^[^\x00-\x1f]{1,200}$"
Word = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.:+-]{0,99}$")]


class MalformedMessageError(ValueError):
    """The message names the cause."""


class FromServer(Value):
    model_config = ConfigDict(strict=True)

    server: Word
    """Chosen at random by the process, and kept for as long as it runs."""


class Heartbeat(FromServer):
    version: Word
    slots: int = Field(ge=1, le=MOST_SLOTS)
    name: str = Field(default="", max_length=100)
    """If given, the token must be this pool's."""
    aliases: tuple[Annotated[str, Field(pattern=_ALIAS)], ...] = Field((), max_length=MOST_ALIASES)
    """Other names that the agent may call itself by, which a blind rater must not read."""
    machine: str = Field(default="", max_length=100)
    playing: tuple[UUID, ...] = ()
    wait: float = Field(default=60, ge=0, le=60)


class GivingUp(FromServer):
    session: UUID
    cause: str = Field(min_length=1, max_length=20_000)


_Message = TypeVar("_Message", bound=FromServer)


def fitting_aliases(names: Iterable[str]) -> tuple[str, ...]:
    """Those that a heartbeat can carry."""
    fitting = (name for name in names if name.isprintable() and re.fullmatch(_ALIAS, name))
    return tuple(dict.fromkeys(fitting))[:MOST_ALIASES]


def parse(kind: type[_Message], body: bytes) -> _Message:
    try:
        return kind.model_validate_json(body)
    except ValidationError as error:
        raise MalformedMessageError(describe_problems(error)[:1000]) from None
