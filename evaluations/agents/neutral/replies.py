"""Reading a reply, which is a JSON list of actions as in a script file."""

import json
import re

from evaluations.protocol.scripts import Entry, ScriptError, parse_script
from vmcontrol.errors import InvalidActionError

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)
_FORM = "Reply with only a JSON list of one or more actions."


def read(reply: str) -> list[tuple[Entry, str]]:
    """Each action with its note, or `InvalidActionError` if any of them is malformed."""
    fenced = _FENCED.fullmatch(reply)
    try:
        data = json.loads(fenced[1] if fenced else reply)
    except (ValueError, RecursionError):
        raise InvalidActionError(f"It is not JSON. {_FORM}") from None
    if not (data and isinstance(data, list | dict)):
        raise InvalidActionError(_FORM)
    try:
        return parse_script(data if isinstance(data, list) else [data])
    except ScriptError as error:
        raise InvalidActionError(f"In the list, {error}") from None
