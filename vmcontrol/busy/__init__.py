"""Finding a program that is still making a file. The code travels with the call to any desktop."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError, field_validator

from vmcontrol.errors import GuestCommandError
from vmcontrol.foreign.remote_call import SYSTEM_PYTHON, packed_command
from vmcontrol.interfaces import Guest

_LOOK_SECONDS = 10
_MAX_CHARACTERS = 300
_CODE = (
    Path(__file__).with_name("inside.py"),
    Path(__file__).parents[1] / "guest/server/errors.py",
)


class Work(BaseModel):
    program: str
    file: str = ""
    """The one that it is writing, if that is known."""
    is_guess: bool = False
    """It only computes, as an endless loop would, while an awaited file is missing."""

    @field_validator("program", "file")
    @classmethod
    def _tidy(cls, text: str) -> str:
        return "".join(filter(str.isprintable, text))[:_MAX_CHARACTERS]


class _Answer(BaseModel):
    result: Work | None


def find_work(
    guest: Guest, *, since_setup: float, since_seen: float, awaited: Sequence[str] = ()
) -> Work | None:
    """Takes the seconds since the setup ended, and since the screen last came to rest.

    `awaited` are files that the work should leave. Raises only `DesktopError`.
    """
    arguments = (since_setup, since_seen, list(awaited))
    command = packed_command(SYSTEM_PYTHON, _CODE, f"{__package__}.inside.find", arguments)
    # A desktop in which nothing can be started is the check's to judge.
    with suppress(GuestCommandError, ValidationError):
        return _Answer.model_validate_json(guest.run(command, timeout=_LOOK_SECONDS).stdout).result
    return None
