"""The entries of a script file or a task's solution."""

from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from evaluations.protocol.calls import Ask, Code, EndTurn
from vmcontrol import actions
from vmcontrol.actions import Action, describe_problems
from vmcontrol.errors import InvalidActionError
from vmcontrol.keys import parse_chord

MAX_ENTRIES = 10_000

Entry = Action | Code | Ask | EndTurn

_ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="action")])
_WITH_KEYS = (
    actions.Key,
    actions.HoldKey,
    actions.KeyChange,
    actions.Click,
    actions.Drag,
    actions.Scroll,
)


class ScriptError(ValueError):
    pass


def parse_script(data: object) -> list[tuple[Entry, str]]:
    """Each entry with its `note`, which the pages show as the step's message."""
    if not isinstance(data, list | tuple):
        raise ScriptError("a script is a JSON list of steps")
    if len(data) > MAX_ENTRIES:
        raise ScriptError(f"a script holds at most {MAX_ENTRIES:,} steps, not {len(data):,}")
    return [_parse_entry(entry, number) for number, entry in enumerate(data, 1)]


def check_script(data: object) -> None:
    """Also refuses unknown keys, which `parse_script` lets by so that stored scripts still open."""
    for number, (entry, _) in enumerate(parse_script(data), 1):
        if isinstance(entry, _WITH_KEYS) and entry.text:
            try:
                parse_chord(entry.text)
            except InvalidActionError as error:
                raise ScriptError(f"step {number}: {error}") from None


def _parse_entry(entry: object, number: int) -> tuple[Entry, str]:
    if not isinstance(entry, dict):
        raise ScriptError(f'step {number}: expected an object with an "action"')
    fields = {name: value for name, value in entry.items() if name != "note"}
    note = entry.get("note")
    try:
        return _ENTRY.validate_python(fields), "" if note is None else str(note)
    except ValidationError as error:
        raise ScriptError(f"step {number}: {describe_problems(error)}") from None
