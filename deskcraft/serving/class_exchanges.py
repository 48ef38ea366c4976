"""What a class's two hooks for training data give, made fit to send. Neither can fail a step."""

import json
import logging
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from evaluations.agents.base import Exchange
from evaluations.agents.remote.wire import MAX_BYTES_WITH_EXCHANGE, MAX_STEP_BYTES
from evaluations.agents.shared.api_keys import hidden, without_keys
from evaluations.text import megabytes, storable
from vmcontrol.actions import describe_problems

logger = logging.getLogger(__name__)

_MOST_BYTES = MAX_BYTES_WITH_EXCHANGE - MAX_STEP_BYTES


def exchange_fields(hooked: dict[str, Any], hide: Callable[[str], str]) -> dict[str, Any]:
    """A step's `exchange`, from what the host says of `last_exchange`."""
    if (value := _value(hooked, hide)) is None:
        return {}
    try:
        exchange = without_keys(Exchange.model_validate(value), lambda text: storable(hide(text)))
    except ValidationError as error:
        shape = '{"request": ..., "reply": ...}'
        logger.warning("last_exchange must return %s: %s", shape, describe_problems(error))
        return {}
    if (size := len(json.dumps(dict(exchange)))) > _MOST_BYTES:
        limit = megabytes(MAX_BYTES_WITH_EXCHANGE)
        logger.warning("An exchange of %s is not kept. The limit is %s.", megabytes(size), limit)
        return {}
    return {"exchange": dict(exchange)}


def spelling(hooked: dict[str, Any], hide: Callable[[str], str]) -> Any:
    """From what the host says of `spell_actions`."""
    return hidden(_value(hooked, hide), lambda text: storable(hide(text)))


def _value(hooked: dict[str, Any], hide: Callable[[str], str]) -> Any:
    if "fault" in hooked:
        logger.warning("%s", hide(hooked["fault"]))
    return hooked.get("value")
