"""Parts of an action that several APIs spell alike. Each raises `InvalidActionError`."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from evaluations.text import storable
from vmcontrol.actions import Action, parse_action
from vmcontrol.errors import InvalidActionError
from vmcontrol.scaling import View

PIXELS_PER_NOTCH = 100
MOST_ACTIONS = 200
"""In one reply."""


def native_action(given: object, view: View) -> Action:
    """Read an action that is spelled as `vmcontrol` spells it, but in the model's pixels."""
    action = parse_action(given)
    return action.model_copy(update=view.native_fields(dict(action)))


def chord(keys: object) -> str:
    match keys:
        case str() if keys:
            return keys
        case [_, *_] if all(isinstance(key, str) and key for key in keys):
            # A lone capital names the key here, where the desktop would add Shift.
            return "+".join(key.lower() if len(key) == 1 else key for key in map(str, keys))
    raise InvalidActionError("keys: a list of key names is required")


def check_arguments(action: object, given: Mapping[str, object], known: Collection[str]) -> None:
    """To act without one of them would be to do what the model did not mean."""
    for name, value in given.items():
        if name not in known and value not in (None, "", []):
            takes = f"It takes {', '.join(known)}." if known else "It takes none."
            raise InvalidActionError(f"{action} has no argument {name[:40]!r}. {takes}")


def sole_words(tool: str, given: Mapping[str, object], field: str) -> str:
    check_arguments(tool, given, [field])
    return words(given.get(field), field)


def words(value: object, field: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InvalidActionError(f"{field}: some text is required")
    return value


def notches(pixels: float) -> int:
    if not abs(pixels) <= 1000 * PIXELS_PER_NOTCH:
        raise InvalidActionError("That is too far to scroll at once.")
    return max(1, round(abs(pixels) / PIXELS_PER_NOTCH))


def json_at(text: str, start: int = 0) -> tuple[Any, int]:
    """The JSON value that begins there, and where it ends."""
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(text, start)
        spelled = json.dumps(value, allow_nan=False, ensure_ascii=False)
    except (ValueError, RecursionError) as error:
        raise InvalidActionError(f"The JSON is malformed: {error}") from None
    if storable(spelled) != spelled or "\\u0000" in spelled.replace("\\\\", ""):
        raise InvalidActionError("The JSON holds a NUL or half of a surrogate pair.")
    return value, end
