"""Calling a function of `inside` on the machine, through OSWorld's route for commands.

The code travels with every call, so nothing is installed there, and nothing that a task deletes or
kills is missed by the next call.
"""

import functools
import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, JsonValue, TypeAdapter, ValidationError

from vmcontrol.errors import DesktopError, GuestCommandError
from vmcontrol.guest.transport import Connect, exchange

_ROOT = Path(__file__).parents[2]
_INSIDE = Path(__file__).with_name("inside")
_BORROWED = (
    "activity",
    "commands",
    "errors",
    "files",
    "limits",
    "sealing",
    "tampering",
    "timers",
    "text_input",
    "windows",
    "x11",
)
_START = _INSIDE / "start.py"
_CODE = (
    *(path for path in sorted(_INSIDE.glob("[a-z]*.py")) if path != _START),
    *(_ROOT / f"vmcontrol/guest/server/{name}.py" for name in _BORROWED),
)
# In hexadecimal, so that no task's `pkill -f name` or `ps | grep name` matches a remote call.
_UNPACK = "import sys,zlib;exec(zlib.decompress(bytes.fromhex(''.join(sys.argv[1:]))))"
# The server's PATH may begin with a folder in the home, where the agent can put a `python3`.
_PYTHON = (
    'for folder in $(IFS=:; echo $PATH); do case $folder in "${HOME:-/home}"/*|[!/]*) ;; '
    '*) [ -x "$folder/python3" ] && exec "$folder/python3" -IS "$@";; esac; done; '
    'exec python3 -IS "$@"'
)
SYSTEM_PYTHON = ("/bin/sh", "-c", _PYTHON, "sh")
"""With only the standard library."""
_ARGUMENT_LENGTH = 100_000  # Linux allows 128 KiB.
_ANSWER_SECONDS = 90  # Typing may wait twice for a slow program.
_SMALL_REPLY_BYTES = 2**20

_Result = TypeVar("_Result")


class UnfitMachineError(DesktopError):
    """The machine answers, but lacks something that waiting will not bring."""


class _Executed(BaseModel):
    output: str
    error: str


class _Outcome(BaseModel):
    result: JsonValue = None
    refusal: str | None = None
    unfit: str | None = None


def remote_call(
    connect: Connect,
    shape: TypeAdapter[_Result],
    function: str,
    *arguments: object,
    work_seconds: float = 0,
    max_bytes: int = _SMALL_REPLY_BYTES,
) -> _Result:
    """`function` is a module of `inside`, a dot and a name. Its arguments must suit JSON."""
    request = {"command": _command(function, arguments), "shell": False}
    status, reply = exchange(
        connect,
        "/execute",
        ("application/json", json.dumps(request).encode()),
        seconds=work_seconds + _ANSWER_SECONDS,
        max_bytes=max_bytes,
    )
    if status != 200:
        said = " ".join(reply[:300].decode(errors="replace").split())
        raise UnfitMachineError(f"the guest server did not run python3 (status {status}): {said!r}")
    try:
        executed = _Executed.model_validate_json(reply)
        if not executed.output:
            cause = executed.error.strip()[-300:] or "it was killed"
            if cause.endswith("python3: not found"):
                raise UnfitMachineError(f"the guest server did not run python3: {cause!r}")
            raise DesktopError(f"our helper on the machine gave no answer: {cause!r}")
        outcome = _Outcome.model_validate_json(executed.output)
        if outcome.unfit is not None:
            raise UnfitMachineError(f"the machine cannot be used: {outcome.unfit[:300]}")
        if outcome.refusal is not None:
            raise GuestCommandError(outcome.refusal[:1000])
        return shape.validate_python(outcome.result)
    except ValidationError:
        raise DesktopError(f"the desktop sent a malformed reply: {reply[:80]!r}") from None


def packed_command(
    python: Sequence[str], code: tuple[Path, ...], function: str, arguments: tuple[object, ...]
) -> list[str]:
    """A command that calls `function`, by its full name, in the files of `code` that it carries."""
    program = f"{_preamble(code)}\nmain(SOURCES, {json.dumps([function, arguments])!r})"
    packed = zlib.compress(program.encode()).hex()
    pieces = [packed[i : i + _ARGUMENT_LENGTH] for i in range(0, len(packed), _ARGUMENT_LENGTH)]
    return [*python, "-c", _UNPACK, *pieces]


def _command(function: str, arguments: tuple[object, ...]) -> list[str]:
    return packed_command(SYSTEM_PYTHON, _CODE, f"{__package__}.inside.{function}", arguments)


@functools.cache
def _preamble(code: tuple[Path, ...]) -> str:
    sources = {
        ".".join(path.relative_to(_ROOT).with_suffix("").parts): path.read_text() for path in code
    }
    return f"{_START.read_text()}\nSOURCES = {sources!r}"
