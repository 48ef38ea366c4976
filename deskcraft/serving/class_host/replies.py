"""What a class returns, checked and made fit for JSON."""

from __future__ import annotations

import reprlib
from base64 import b64encode
from io import BytesIO
from typing import Any

from .errors import UnusableError


def parts_of(returned: Any) -> tuple[Any, list[Any], Any]:
    if not (isinstance(returned, (tuple, list)) and len(returned) in (2, 3)):
        shape = "(reply, actions) or (reply, actions, info)"
        raise UnusableError(f"predict returned {_brief(returned)}. It must return {shape}.")
    reply, actions, info = (*returned, None)[:3]
    if not isinstance(actions, (list, tuple)):
        raise UnusableError(f"predict returned {_brief(actions)} as its actions, not a list.")
    for number, action in enumerate(actions, 1):
        if not isinstance(action, (str, dict)):
            cause = f"predict returned {_brief(action)} as action {number}, not a string or a dict."
            raise UnusableError(cause)
    return reply, list(actions), info


def _brief(value: object) -> str:
    short = reprlib.Repr()
    short.maxstring = short.maxother = 200
    return "None" if value is None else f"the {type(value).__name__} {short.repr(value)}"


def plain(value: Any, depth: int = 5) -> Any:
    """As JSON can hold it. A reply's `messages` may be the whole conversation, with its images."""
    if value is None or isinstance(value, (str, bool, int, float)):
        return value
    if not depth:
        return None
    if hasattr(value, "model_dump"):
        value = value.model_dump()
    elif hasattr(value, "tolist"):
        return plain(value.tolist(), depth - 1)
    if isinstance(value, dict):
        return {str(k): plain(each, depth - 1) for k, each in value.items() if k != "messages"}
    if isinstance(value, (list, tuple)):
        return [plain(each, depth - 1) for each in value]
    return str(value)


def as_json(value: Any) -> Any:
    """An SDK's object becomes its fields, and an image becomes base64."""
    if hasattr(value, "model_dump"):
        return value.model_dump(exclude_none=True)
    if hasattr(value, "getbands"):
        file = BytesIO()
        value.save(file, "PNG")
        value = file.getvalue()
    if isinstance(value, bytes):
        return b64encode(value).decode()
    return value.tolist() if hasattr(value, "tolist") else str(value)
