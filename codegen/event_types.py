"""The TypeScript types of events as viewers get them, from the models and their rules."""

import json
from collections import defaultdict
from collections.abc import Set
from datetime import datetime
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, JsonValue

from evaluations.protocol.calls import AgentAction
from evaluations.protocol.events import KINDS
from evaluations.visibility.event_rules import HIDDEN, RULES

_HEAD = """\
// Written by `python -m codegen`. Do not edit.
// Events as evaluations/visibility/event_rules.py lets them through.
// Only some viewers get an optional field.

interface Envelope<Kind> { kind: Kind; seq: number; actor: string; at: string }
"""
_PLAIN: dict[Any, str] = {
    **dict.fromkeys((str, datetime), "string"),
    **dict.fromkeys((int, float), "number"),
    bool: "boolean",
    NoneType: "null",
    JsonValue: "unknown",
}
_ACTIONS = get_args(get_args(AgentAction)[0])

_Interfaces = dict[str, str]
"""Each one's declaration, by its name."""


def files() -> dict[str, str]:
    interfaces: _Interfaces = {}
    names = []
    for kind, model in KINDS.items():
        if model not in RULES:
            raise LookupError(f"Give {model.__name__} a rule in visibility/event_rules.py.")
        if (rule := RULES[model]) is not HIDDEN:
            body = _body(model, rule.fields, rule.more, interfaces)
            interfaces[model.__name__] = f'extends Envelope<"{kind}"> {body}'
            names.append(model.__name__)
    interfaces["Action"] = _any_action(interfaces)
    declared = "".join(f"interface {name} {body}\n" for name, body in interfaces.items())
    union = " | ".join([*names, 'Envelope<"withheld">'])
    return {"frontend/events.d.ts": f"{_HEAD}{declared}type TraceEvent = {union};\n"}


def _body(model: type[BaseModel], always: Set[str], optional: Set[str], found: _Interfaces) -> str:
    return _braces(
        [
            f"{name}{'?' * (name in optional)}: {_type(field.annotation, found)}"
            for name, field in model.model_fields.items()
            if name in always | optional
        ]
    )


def _any_action(found: _Interfaces) -> str:
    """Pages treat all actions alike, so one interface has the fields of them all."""
    fields: dict[str, list[Any]] = defaultdict(list)
    for model in _ACTIONS:
        for name, field in model.model_fields.items():
            fields[name].append(field.annotation)
    return _braces(
        [
            f"{name}{'?' * (name != 'action')}: {_union(each, found)}"
            for name, each in fields.items()
        ]
    )


def _type(annotation: Any, found: _Interfaces) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type(arguments[0], found)
    if origin is Literal:
        return " | ".join(map(json.dumps, arguments))
    if origin in (Union, UnionType):
        return _union(arguments, found)
    if origin is dict:
        return f"Record<string, {_type(arguments[1], found)}>"
    if origin is tuple and arguments[-1] is ...:
        return f"Array<{_type(arguments[0], found)}>"
    if origin is tuple:
        return f"[{', '.join(_type(each, found) for each in arguments)}]"
    if annotation in _ACTIONS:
        return "Action"
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        found[annotation.__name__] = _body(annotation, annotation.model_fields.keys(), set(), found)
        return annotation.__name__
    return _PLAIN[annotation]


def _union(annotations: Any, found: _Interfaces) -> str:
    return " | ".join(dict.fromkeys(_type(each, found) for each in annotations))


def _braces(members: list[str]) -> str:
    return f"{{ {'; '.join(members)} }}" if members else "{}"
