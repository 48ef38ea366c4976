"""Reading the lines of `sessions.jsonl`."""

import json
from collections.abc import Iterator
from typing import IO

from evaluations.exports.record import SessionRecord
from evaluations.imports import limits
from evaluations.imports.errors import BadResultError, quoted
from evaluations.protocol import events as ev
from evaluations.text import megabytes


def numbered_lines(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank. A line that is too long is cut a byte past the limit."""
    number = 0
    while text := file.readline(limits.MAX_LINE_BYTES + 1):
        number, rest = number + 1, text
        while rest and not rest.endswith(b"\n"):
            rest = file.readline(limits.MAX_LINE_BYTES)
        if text.strip():
            yield number, text


def parse_line(text: bytes) -> SessionRecord:
    if len(text) > limits.MAX_LINE_BYTES:
        raise BadResultError(f"it is over the limit of {megabytes(limits.MAX_LINE_BYTES)}")
    try:
        data = json.loads(text)
    except ValueError:
        raise BadResultError("it is not JSON, or it is cut short") from None
    match data:
        case {"format_version": version} if version != ev.FORMAT_VERSION:
            raise BadResultError(f"its format, {quoted(version)}, needs a later release")
        case {"events": [{"kind": "session_started"} as first, *_]} if "plan" not in first:
            raise BadResultError("it is a rater's download, which lacks the session's plan")
        case {"events": _}:
            return SessionRecord.model_validate(data)
    raise BadResultError("it is not an exported session, since it has no events")
