"""Values made fit to store and to show. Scores are reached on the whole values."""

import math
from itertools import islice

from pydantic import JsonValue

from evaluations.text import storable
from vmcontrol.interfaces import CommandResult

MAX_CHARACTERS = 2000
MAX_ITEMS = 50
MAX_DEPTH = 6


def shorten(text: str, limit: int = MAX_CHARACTERS) -> str:
    if len(text) > limit:
        half = limit // 2
        text = f"{text[:half]}… [{len(text) - 2 * half:,} more characters] …{text[-half:]}"
    return storable(text)


def displayed(value: JsonValue, depth: int = 0) -> JsonValue:
    match value:
        case str():
            return shorten(value)
        case float() if not math.isfinite(value):
            return str(value)
        case list() | dict() if depth >= MAX_DEPTH:
            return "…"
        case list():
            items = [displayed(item, depth + 1) for item in value[:MAX_ITEMS]]
            return items + ([f"… [{len(value) - MAX_ITEMS:,} more]"] if value[MAX_ITEMS:] else [])
        case dict():
            first = islice(value.items(), MAX_ITEMS)
            fields = {shorten(key, 200): displayed(item, depth + 1) for key, item in first}
            more = len(value) - MAX_ITEMS
            return fields | ({"…": f"[{more:,} more]"} if more > 0 else {})
        case _:
            return value


def describe_exit(result: CommandResult) -> str:
    complaint = shorten(result.stderr.strip(), 400)
    return f"exit status {result.returncode}" + (f": {complaint}" if complaint else "")
