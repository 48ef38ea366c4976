"""Running the lookup on a desktop. Its code travels with the call, so any backend can serve it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from vmcontrol.actions import Point
from vmcontrol.errors import GuestCommandError
from vmcontrol.foreign.remote_call import packed_command
from vmcontrol.interfaces import Guest

LOOKUP_SECONDS = 20
_MAX_CHARACTERS = 300
_CODE = (
    *sorted(Path(__file__).with_name("inside").glob("[a-z]*.py")),
    *(Path(__file__).parents[1] / f"guest/server/{name}.py" for name in ("errors", "x11")),
)


@dataclass(frozen=True)
class Found:
    program: str = ""
    """The window class in lower case, or `desktop`. Empty if it could not be told."""
    label: str = ""
    role: str = ""
    box: tuple[int, int, int, int] | None = None
    """Left, top, right and bottom."""
    doubt: str = ""
    """Why the label cannot be relied on, if so."""


_FOUND = TypeAdapter(Found)


def find_target(guest: Guest, at: Point | Literal["pointer", "focus"], *, label: bool) -> Found:
    """Without `label`, only the program. Raises only `DesktopError`, if the desktop is gone."""
    # The system's Python has the accessibility bindings, which the first on the path may lack.
    python = ["/usr/bin/python3", "-I" if label else "-IS"]
    command = packed_command(python, _CODE, f"{__package__}.inside.report.report", (at, label))
    try:
        result = guest.run(command, timeout=LOOKUP_SECONDS)
    except GuestCommandError as error:
        return Found(doubt=_tidy(f"the lookup failed: {error}"))
    # Each line improves on the last, so a lookup that crashes has still told the program.
    for line in reversed(result.stdout.splitlines()[:3]):
        try:
            found = _FOUND.validate_json(line)
        except ValidationError:
            continue
        if found != Found():
            words = ("program", "label", "role", "doubt")
            return replace(found, **{name: _tidy(getattr(found, name)) for name in words})  # type: ignore[arg-type]
    cause = (result.stderr or result.stdout).strip()[-200:] or "it gave no reason"
    return Found(doubt=_tidy(f"the lookup failed: {cause}"))


def _tidy(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split())))[:_MAX_CHARACTERS]
