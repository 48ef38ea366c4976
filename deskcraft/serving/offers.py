"""From a spec on the command line to an agent that this process can serve."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from deskcraft.refusal import Refused
from deskcraft.serving.adapter_player import AdapterPlayer
from deskcraft.serving.lab_class import LabClass
from deskcraft.serving.session import Player
from evaluations.agents import registry
from evaluations.agents.base import AgentConfigError
from evaluations.agents.remote.pool_wire import fitting_aliases
from evaluations.protocol.plan import AgentConfig
from evaluations.text import storable

_PYTHONS_WORDS: dict[str, JsonValue] = {"True": True, "False": False, "None": None}


@dataclass(frozen=True)
class Offer:
    name: str
    version: str
    new_player: Callable[[], Player]
    aliases: tuple[str, ...] = ()
    """Other names that the agent may call itself by."""


def names_a_class(spec: str) -> bool:
    return spec.partition(":")[0] == "python"


def require_fitting_options(spec: str, python: str | None, *of_a_model: str) -> None:
    """`of_a_model` are the values of --agent-url and --agent-key-variable."""
    if python and not names_a_class(spec):
        raise Refused("--agent-python is for a class, named as python:FILE.py:CLASS.")
    if any(of_a_model) and names_a_class(spec):
        raise Refused(
            "A class finds its own model, so it takes no --agent-url and no --agent-key-variable. "
            "Give its arguments with --agent-option."
        )


def class_options(options: Sequence[str]) -> dict[str, JsonValue]:
    """A value is JSON if it reads as such, and otherwise text."""
    found = {}
    for option in options:
        name, equals, text = option.partition("=")
        if not (name and equals):
            raise Refused(f"The agent's option {option!r} must read NAME=VALUE.")
        if storable(option) != option:
            raise Refused(f"The agent's option {name!r} holds text that is not whole UTF-8.")
        try:
            found[name] = json.loads(text)
            # A checkpoint named 1.10 is not 1.1. The class's process makes it a number if need be.
            if json.dumps(found[name], allow_nan=False) != text and type(found[name]) is float:
                found[name] = text
        except (ValueError, RecursionError):
            found[name] = _PYTHONS_WORDS.get(text, text)
    return found


def of_class(spec: str, python: str | None, options: Mapping[str, JsonValue]) -> Offer:
    """Builds the class once. Raises `Refused` with the cause."""
    found = LabClass(spec, python, options)
    return Offer(found.name, found.check(), found.player, found.aliases)


def of_adapter(config: AgentConfig) -> Offer:
    """Makes the agent once, so that a missing key shows now. Raises `Refused`."""
    if config.is_remote:
        raise Refused(f"{config.label} runs elsewhere already, so it cannot be served from here.")
    if config.kind == "solution":
        raise Refused("No pool is told a task's solution. Serve script:FILE instead.")
    try:
        registry.check_config(config)
        registry.create_agent(config)
    except AgentConfigError as error:
        raise Refused(str(error)) from None
    irrelevant = {"name", "file", "key_variable", "prices"}
    behaviour = config.model_dump(mode="json", exclude=irrelevant, exclude_defaults=True)
    digest = hashlib.sha256(json.dumps(behaviour, sort_keys=True).encode()).hexdigest()
    aliases = fitting_aliases((config.name, config.model))
    return Offer(config.label, digest[:12], lambda: AdapterPlayer(config), aliases)
