"""The tables of events in docs/reference/traces.md, from the models' docstrings."""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from evaluations.protocol.calls import Ask, Code, EndTurn, Invalid
from evaluations.protocol.events import KINDS, BaseEvent
from evaluations.protocol.plan import Plan
from evaluations.protocol.value import Value

PAGE = "docs/reference/traces.md"
START = "<!-- `python -m codegen` writes these tables from evaluations/protocol/events.py. -->\n"
END = "<!-- End of the generated tables. -->\n"
_DESCRIBED_ELSEWHERE = {Plan, Ask, Code, EndTurn, Invalid}


def files() -> dict[str, str]:
    before, rest = (Path(__file__).parents[1] / PAGE).read_text().split(START)
    objects = {each.__name__: each for event in KINDS.values() for each in _objects(event)}
    events = _table("Kind", {f"`{kind}`": model for kind, model in KINDS.items()})
    inner = _table("Object", dict(sorted(objects.items())))
    tables = f"\n{events}\n\nSome of those fields hold these objects:\n\n{inner}\n\n"
    return {PAGE: before + START + tables + END + rest.split(END)[1]}


def _table(heading: str, models: dict[str, Any]) -> str:
    rows = [f"| {name} | {_fields(model)} | {_meaning(model)} |" for name, model in models.items()]
    return "\n".join([f"| {heading} | Fields | Meaning |", "|---|---|---|", *rows])


def _own_fields(model: type[Value]) -> dict[str, Any]:
    common = {"kind", *BaseEvent.model_fields} if issubclass(model, BaseEvent) else set()
    return {
        name: field.annotation for name, field in model.model_fields.items() if name not in common
    }


def _leaves(annotation: Any) -> Iterator[Any]:
    """The objects and the fixed values that a field can hold."""
    if get_origin(annotation) is Literal:
        yield from get_args(annotation)
    elif get_origin(annotation):
        for argument in get_args(annotation):
            yield from _leaves(argument)
    elif inspect.isclass(annotation) and issubclass(annotation, Value):
        yield from {annotation} - _DESCRIBED_ELSEWHERE


def _objects(model: type[Value]) -> Iterator[type[Value]]:
    for annotation in _own_fields(model).values():
        for leaf in _leaves(annotation):
            if not isinstance(leaf, str):
                yield from (leaf, *_objects(leaf))


def _fields(model: type[Value]) -> str:
    described = []
    for name, annotation in _own_fields(model).items():
        held = [getattr(leaf, "__name__", f"`{leaf}`") for leaf in _leaves(annotation)]
        described.append(f"`{name}` ({', '.join(held)})" if held else f"`{name}`")
    return ", ".join(described)


def _meaning(model: type[Value]) -> str:
    definition = ast.parse(inspect.getsource(model)).body[0]
    assert isinstance(definition, ast.ClassDef)
    sentences = [ast.get_docstring(definition) or ""]
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(str(text))):
                sentences.append(f"**{name}:** {text}")
    return " ".join(" ".join(sentences).split()).replace("None", "`null`")
