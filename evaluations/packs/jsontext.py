"""JSON as people save it: any Unicode encoding, comments, trailing commas."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import JsonValue

from evaluations.packs.errors import PackError, quote
from evaluations.packs.limits import MAX_BAD_LINES, MAX_JSON_BYTES, MAX_JSON_DEPTH
from evaluations.text import decode, megabytes, storable

# Not a JSON5 library: those read "\d" as "d", which would silently change a task's commands.
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])", re.DOTALL)
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_TOO_DEEP = f"values are nested more than {MAX_JSON_DEPTH} deep"


class JsonError(ValueError):
    """The message gives the cause and, where there is one, the line; not the file."""


def read_json_file(path: Path) -> object:
    name = storable(str(path))
    try:
        with path.open("rb") as file:
            return parse_json(file.read(MAX_JSON_BYTES + 1))
    except OSError as error:
        raise PackError(f"{name}: {error.strerror}") from None
    except JsonError as error:
        raise PackError(f"{name}: {error}") from None


def parse_json(content: bytes) -> JsonValue:
    text = _plain_text(content)
    with _explained():
        return _clean(json.loads(text, object_pairs_hook=_without_conflicts), depth=0)


def parse_json_lines(content: bytes) -> Iterator[JsonValue | JsonError]:
    """Values that follow one another. After a bad one, it goes on at the next line to open one."""
    text = _plain_text(content)
    decoder = json.JSONDecoder(object_pairs_hook=_without_conflicts)
    position = bad_lines = 0
    while (gap := _BETWEEN_VALUES.match(text, position)) and gap.end() < len(text):
        try:
            with _explained():
                value, position = decoder.raw_decode(text, gap.end())
                value = _clean(value, depth=0)
        except JsonError as error:
            if (bad_lines := bad_lines + 1) > MAX_BAD_LINES:
                raise JsonError(f"over {MAX_BAD_LINES} lines are bad, such as {error}") from None
            position = text.find("\n{", gap.end()) + 1 or len(text)
            line = text.count("\n", 0, gap.end()) + 1
            # A line that is cut short goes wrong only somewhere in the next ones.
            ran_on = getattr(error.__context__, "pos", 0) >= position
            yield JsonError(f"line {line}: not valid JSON: it ends too early") if ran_on else error
        else:
            yield value


def _plain_text(content: bytes) -> str:
    if len(content) > MAX_JSON_BYTES:
        raise JsonError(f"the file is larger than the limit of {megabytes(MAX_JSON_BYTES)}")
    text = _normalised(content)
    if not text.strip():
        raise JsonError("the file is empty")
    return _STRING_OR_LAST_COMMA.sub(_blank, _STRING_OR_COMMENT.sub(_blank, text))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        raise JsonError(f"line {error.lineno}, column {error.colno}: {_cause(error)}") from None
    except RecursionError:
        raise JsonError(_TOO_DEEP) from None
    except JsonError:
        raise
    except ValueError:
        raise JsonError("a number has too many digits") from None


def find_line(content: bytes, key: str, value: str) -> int | None:
    """Where valid JSON first gives `key` this value."""
    text = _STRING_OR_COMMENT.sub(_blank, _normalised(content))
    match = re.search(rf'"{re.escape(key)}"\s*:\s*"{re.escape(value)}"', text)
    return text.count("\n", 0, match.start()) + 1 if match else None


def _normalised(content: bytes) -> str:
    try:
        text = decode(content)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        name = error.encoding.upper()
        raise JsonError(f"line {line}: the text is not {name}; save the file as UTF-8") from None
    return re.sub(r"\r\n?", "\n", text).lstrip("\ufeff").rstrip("\0\x1a")


def _blank(match: re.Match[str]) -> str:
    """Spaces in place of anything but a string, so that errors keep their line and column."""
    return match[0] if match[0].startswith('"') else re.sub(r"[^\n]", " ", match[0])


def _cause(error: json.JSONDecodeError) -> str:
    if not error.doc[error.pos :].strip():
        return "not valid JSON: the file ends too early"
    if error.msg.startswith("Invalid control character"):
        return r"not valid JSON: a string is not closed, or holds a raw line break or tab (use \n)"
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    found = error.doc[error.pos : error.pos + 20].partition("\n")[0]
    return f"not valid JSON: {cause[0].lower()}{cause[1:]} at {found!r}"


def _without_conflicts(pairs: list[tuple[str, JsonValue]]) -> dict[str, JsonValue]:
    fields: dict[str, JsonValue] = {}
    for key, value in pairs:
        if key in fields and fields[key] != value:
            raise JsonError(f"the key {quote(key)} appears twice in one object; keep one")
        fields[key] = value
    return fields


def _clean(value: JsonValue, depth: int) -> JsonValue:
    if depth > MAX_JSON_DEPTH:
        raise JsonError(_TOO_DEEP)
    match value:
        case str():
            return storable(value)
        case float() if not math.isfinite(value):
            raise JsonError(f"not valid JSON: a number must be finite, not {value}")
        case list():
            return [_clean(item, depth + 1) for item in value]
        case dict():
            return {storable(key): _clean(item, depth + 1) for key, item in value.items()}
        case _:
            return value
