"""A JSON Schema of a task's file, for editors. `pack check` finds more than it can."""

from typing import Annotated, Any, get_args

from pydantic import Field, TypeAdapter

from evaluations.packs.evaluator import GETTERS, INFEASIBLE, METRICS
from evaluations.packs.milestones import MAX_MILESTONES
from evaluations.packs.steps import STEP_TYPES
from evaluations.protocol.plan import Trigger
from evaluations.protocol.scripts import MAX_ENTRIES, Entry

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string", "minLength": 1}


def task_schema() -> Schema:
    """Steps, getters and actions come from the models that read them, so they cannot drift."""
    definitions: dict[str, Schema] = {}
    steps = {name: _embed(model, definitions) for name, model in STEP_TYPES.items()}
    getters = {name: _embed(model, definitions) for name, model in GETTERS.items()}
    action = _embed(Annotated[Entry, Field(discriminator="action")], definitions)
    del action["discriminator"]
    for choice in action["oneOf"]:
        entry = definitions[choice["$ref"].rpartition("/")[2]]
        entry["properties"]["note"] = {"description": "Shown as the step's message."}
        entry["required"] = sorted({"action", *entry.get("required", ())})
    definitions["step"] = _typed(
        {
            name: {"properties": {"parameters": parameters}, "required": ["parameters"]}
            for name, parameters in steps.items()
        }
    )
    definitions["getter"] = _typed(getters)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A Deskcraft task",
        "type": "object",
        "required": ["evaluator"],
        "anyOf": [{"required": ["instruction"]}, {"required": ["phases"]}],
        "properties": _task_keys(action),
        "definitions": definitions,
    }


def _task_keys(action: Schema) -> dict[str, Schema]:
    steps = {"type": ["array", "null"], "items": {"$ref": "#/definitions/step"}}
    triggers = list(get_args(Trigger.model_fields["type"].annotation))
    trigger = _object(
        {
            "type": _suggest(triggers),
            "value": {"description": "For step_count and agent_idle."},
            "condition": {"type": "string", "description": "For llm_judge."},
        }
    )
    phase = _object({"instruction": _TEXT, "trigger": trigger}, "instruction")
    own_keys = {
        "name": _TEXT,
        "description": {"type": "string"},
        "after": {"type": "array", "items": _TEXT, "description": "Milestones that come first."},
    }
    return {
        "id": {"type": ["string", "integer"]},
        "title": {"type": "string", "description": "The line shown when choosing a task."},
        "instruction": {"type": "string", "description": "What the user asks for."},
        "interactive": {"type": "boolean"},
        "phases": {"type": "array", "items": phase, "description": "A trigger ends its phase."},
        "user_persona": {"type": ["object", "string"], "description": "Shown to the rater."},
        "scenario_type": {"type": "string"},
        "difficulty": {"type": ["string", "integer"], "examples": ["L1", "L2", "L3"]},
        "image": {"type": "string", "description": "The virtual machine's image."},
        "needs_network": {"type": "boolean", "description": "Overrides what is inferred."},
        "safety_risk": {"enum": ["low", "medium", "high"], "description": "Sets the guardrails."},
        "allowed_domains": {"type": "array", "items": _TEXT},
        "allowed_programs": {"type": "array", "items": _TEXT},
        "secrets": {"type": "array", "items": _TEXT, "description": "For {{secret:name}}."},
        "config": steps | {"description": "The steps that set the desktop up."},
        "evaluator": _object(_check_keys() | {"postconfig": steps}, "func"),
        "milestones": {
            "type": "array",
            "maxItems": MAX_MILESTONES,
            "items": _object(own_keys | _check_keys(), "name", "func"),
            "description": "Read-only checks for partial credit.",
        },
        "solution": {"type": "array", "maxItems": MAX_ENTRIES, "items": action},
    }


def _check_keys() -> dict[str, Schema]:
    nothing = {"type": ["null", "object"], "maxProperties": 0}
    getter = {"if": nothing, "else": {"$ref": "#/definitions/getter"}}
    return {
        "func": _one_or_list(_suggest([*METRICS, INFEASIBLE])),
        "conj": {"enum": ["and", "or"]},
        "result": _one_or_list(getter),
        "expected": _one_or_list(getter),
        "options": _one_or_list({"type": ["object", "null"]}),
    }


def _embed(model: Any, definitions: dict[str, Schema]) -> Schema:
    schema = TypeAdapter(model).json_schema(ref_template="#/definitions/{model}")
    definitions.update(schema.pop("$defs", {}))
    return schema


def _typed(by_type: dict[str, Schema]) -> Schema:
    cases = [
        {"if": _object({"type": {"const": name}}, "type"), "then": schema}
        for name, schema in by_type.items()
    ]
    return _object({"type": _suggest(list(by_type))}, "type") | {"allOf": cases}


def _object(properties: dict[str, Schema], *required: str) -> Schema:
    return {"type": "object", "properties": properties, "required": list(required)}


def _one_or_list(schema: Schema) -> Schema:
    return {"if": {"type": "array"}, "then": {"items": schema}, "else": schema}


def _suggest(names: list[str]) -> Schema:
    """Packs and other harnesses add names, so these are offered and not demanded."""
    return {"anyOf": [{"enum": names}, _TEXT]}
