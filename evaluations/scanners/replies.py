"""Reading a model's reply strictly. Whatever it says stays plain text."""

import json
import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from evaluations.scanners.excerpts import Excerpt
from evaluations.scanners.prompts import MOST_CITED, MOST_TAGS

_LONGEST_TEXT = 1000
_LONGEST_NAME = 60
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)


class UnusableError(Exception):
    """The message is for the model too, so it never quotes the reply."""


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class AnswerReply(_Strict):
    explanation: str
    steps: list[int]
    answer: Literal["yes", "no"]


class _Example(_Strict):
    trace: int
    step: int


class _Tag(_Strict):
    name: str
    description: str
    question: str
    examples: list[_Example]


class TagsReply(_Strict):
    tags: list[_Tag]


_Reply = TypeVar("_Reply", bound=_Strict)


class Verdict(NamedTuple):
    state: str
    cited: list[tuple[int, int]]
    explanation: str


class Proposed(NamedTuple):
    name: str
    description: str
    question: str
    examples: list[tuple[str, int]]


def read_answer(text: str, excerpt: Excerpt) -> Verdict:
    """A citation of a step that the model was not shown is dropped."""
    reply = _parsed(text, AnswerReply)
    steps = [step for step in dict.fromkeys(reply.steps) if step in excerpt.steps]
    if reply.answer == "no":
        steps = []
    elif not steps:
        raise UnusableError("A yes must cite a step that is in the trace.")
    cited = [(step, excerpt.steps[step]) for step in sorted(steps[:MOST_CITED])]
    return Verdict(reply.answer, cited, _plain(reply.explanation))


def read_tags(text: str, excerpts: Sequence[Excerpt]) -> list[Proposed]:
    """A tag with no example in the traces is dropped."""
    reply, numbered = _parsed(text, TagsReply), dict(enumerate(excerpts, 1))
    found: dict[str, Proposed] = {}
    for tag in reply.tags:
        examples = [
            (str(excerpt.session), each.step)
            for each in tag.examples
            if (excerpt := numbered.get(each.trace)) and each.step in excerpt.steps
        ]
        name = "_".join(re.findall(r"[^\W_]+", tag.name.lower()))[:_LONGEST_NAME]
        if name and examples and (question := _plain(tag.question)):
            examples = list(dict.fromkeys(examples))[:MOST_CITED]
            found.setdefault(name, Proposed(name, _plain(tag.description), question, examples))
    if reply.tags and not found:
        raise UnusableError("A tag needs a name, a question and a step that is in its trace.")
    return list(found.values())[:MOST_TAGS]


def _parsed(text: str, kind: type[_Reply]) -> _Reply:
    """The object must be the whole reply: one among other words could be a quote of the trace."""
    text = text.strip()
    inner = fenced[1] if (fenced := _FENCED.fullmatch(text)) else text
    try:
        return kind.model_validate(json.loads(inner, strict=False, object_pairs_hook=_once_each))
    except ValidationError:
        raise UnusableError("The JSON must have exactly the keys and types asked for.") from None
    except (ValueError, RecursionError):
        raise UnusableError("The reply must be one JSON object and nothing else.") from None


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise UnusableError("The JSON must have each key only once.")
    return found


def _plain(text: str) -> str:
    """One line, with nothing that a terminal obeys or a database refuses."""
    line = "".join(filter(str.isprintable, " ".join(text[: 2 * _LONGEST_TEXT].split())))
    return line if len(line) <= _LONGEST_TEXT else f"{line[: _LONGEST_TEXT - 1]}…"
