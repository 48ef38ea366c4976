"""Keeping API keys out of the requests and replies that are stored."""

import os
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

from evaluations.agents.base import Exchange
from evaluations.agents.shared.data_urls import ENCODED_IMAGE

# A server of one's own often has a key such as "x", which is no secret and is in every reply.
SHORTEST_KEY = 8
_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET)$")


def without_keys(exchange: Exchange, hide: Callable[[str], str] | None = None) -> Exchange:
    """`hide` is by default for this process's keys."""
    hide = hide or _hider()
    return Exchange(request=hidden(exchange.request, hide), reply=hidden(exchange.reply, hide))


def hidden(value: Any, hide: Callable[[str], str]) -> Any:
    """JSON, with `hide` applied to each text but the images."""
    match value:
        case str() if not ENCODED_IMAGE.match(value):
            return hide(value)
        case list():
            return [hidden(item, hide) for item in value]
        case dict():
            return {name: hidden(item, hide) for name, item in value.items()}
    return value


def _hider() -> Callable[[str], str]:
    found = (value for name, value in os.environ.items() if _VARIABLE.search(name))
    keys = sorted((key for key in found if len(key) >= SHORTEST_KEY), key=len, reverse=True)
    return lambda text: reduce(lambda told, key: told.replace(key, "[key]"), keys, text)
