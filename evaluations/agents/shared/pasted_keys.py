"""Telling a key that was pasted into a form from the text that belongs there."""

import os
import re

from pydantic import JsonValue

_KEY = re.compile(
    r"(?<![A-Za-z0-9])("
    r"(sk|xai|pplx|nvapi)-[\w-]{20,}|(sk|hf|gsk|ghp|r8|fw)_[A-Za-z0-9]{20,}|AIza[\w-]{30,}"
    r"|AKIA[A-Z0-9]{16}|eyJ[\w-]{10,}\.eyJ|Bearer\s+[\w.~+/-]{20,}"
    r"|[A-Z0-9_]*API_KEY\s*=\s*\S{8,}"
    r")"
)
_URL_WITH_PASSWORD = re.compile(r"://[^\s/:@]+:[^\s/@]+@")
_SECRET_OPTION = re.compile(
    r"(.*[_-])?(api[_-]?key|key|token|secret|password|authorization)", re.IGNORECASE
)
# Local servers are given keys such as EMPTY, which are ordinary words too.
_SHORTEST_KEY = 12


def holds_a_key(value: JsonValue) -> bool:
    match value:
        case str():
            return bool(_KEY.search(value) or _URL_WITH_PASSWORD.search(value)) or any(
                key in value for key in _keys_of_this_server()
            )
        case list():
            return any(map(holds_a_key, value))
        case dict():
            return any(
                _SECRET_OPTION.fullmatch(name) or holds_a_key([name, each])
                for name, each in value.items()
            )
        case _:
            return False


def _keys_of_this_server() -> list[str]:
    keys = (value.strip() for name, value in os.environ.items() if name.endswith("_API_KEY"))
    return [key for key in keys if len(key) >= _SHORTEST_KEY]
