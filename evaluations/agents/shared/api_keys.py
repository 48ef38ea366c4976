"""Keeping API keys out of the requests and replies that are stored."""

import os
import re
from typing import Any

from evaluations.agents.base import Exchange

# A server of one's own often has a key such as "x", which is no secret and is in every reply.
SHORTEST_KEY = 8
_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET)$")
# Clients take these beside the body's own fields, so an agent may well hand them on.
_FIELD = re.compile(r"(?i)(api[-_]?key|headers|authorization|secret|password|[-_]token)$")


def without_keys(exchange: Exchange) -> Exchange:
    """Drops the request's fields for credentials, and hides the keys in this environment."""
    keys = [value for name, value in os.environ.items() if _VARIABLE.search(name)]
    keys = sorted((key for key in keys if len(key) >= SHORTEST_KEY), key=len, reverse=True)
    request = {name: value for name, value in exchange.request.items() if not _FIELD.search(name)}
    return Exchange(request=_hidden(request, keys), reply=_hidden(exchange.reply, keys))


def _hidden(value: Any, keys: list[str]) -> Any:
    match value:
        case str():
            for key in keys:
                value = value.replace(key, "[key]")
        case list():
            return [_hidden(item, keys) for item in value]
        case dict():
            return {name: _hidden(item, keys) for name, item in value.items()}
    return value
