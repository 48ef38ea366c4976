"""The arguments of a class's constructor, from the options that were given."""

from __future__ import annotations

import ast
import enum
import inspect
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from .errors import UnusableError

USUAL_SCREEN = [1920, 1080]
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
_LITERALS = {"True": True, "False": False, "None": None, "true": True, "false": False}


def parameters_of(maker: Any) -> tuple[dict[str, inspect.Parameter], bool]:
    """The named parameters, with those that **kwargs may pass up, and whether it takes others."""
    own = inspect.signature(maker).parameters.values()
    named = {each.name: each for each in own if each.kind not in _VARIADIC}
    takes_any = any(each.kind is each.VAR_KEYWORD for each in own)
    for base in getattr(maker, "__mro__", ())[1:] if takes_any else ():
        if inspect.isfunction(vars(base).get("__init__")):
            for name, each in inspect.signature(base).parameters.items():
                if each.kind not in _VARIADIC and each.default is not each.empty:
                    named.setdefault(name, each)
    return named, takes_any


def arguments_for(maker: Any, options: dict[str, Any], screen: list[int]) -> dict[str, Any]:
    named, takes_any = parameters_of(maker)
    if not takes_any and (unknown := [name for name in options if name not in named]):
        known = ", ".join(named) or "none"
        raise UnusableError(f"It has no option {unknown[0]}. Its options: {known}.")
    arguments = {name: _typed(name, value, named.get(name)) for name, value in options.items()}
    for name, value in screen_arguments(screen).items():
        if name in named and (screen != USUAL_SCREEN or _is_required(named[name])):
            arguments.setdefault(name, value)
    if "env" in named and _is_required(named["env"]):
        arguments.setdefault("env", Env())
    if missing := [name for name in named if _is_required(named[name]) and name not in arguments]:
        advice = " ".join(f"--agent-option {name}=VALUE" for name in missing)
        raise UnusableError(f"It needs more options: {advice}")
    return arguments


def screen_arguments(screen: list[int]) -> dict[str, Any]:
    return {"screen_size": tuple(screen), "screen_width": screen[0], "screen_height": screen[1]}


def _is_required(parameter: inspect.Parameter) -> bool:
    return parameter.default is parameter.empty


def _typed(name: str, value: Any, parameter: inspect.Parameter | None) -> Any:
    """An option's value, as the parameter's annotation or default says that it should be."""
    kind = _kind_of(parameter) if parameter else None
    if value is None or value == "None":
        return None
    if kind and issubclass(kind, (str, enum.Enum, Path)):
        try:
            return kind(value if isinstance(value, str) else json.dumps(value))
        except ValueError as error:
            raise UnusableError(f"Option {name}: {error}.") from None
    if isinstance(value, str):
        size = re.fullmatch(r"\(?(\d+) ?[x,] ?(\d+)\)?", value)
        if size and (kind in (tuple, list) or "size" in name):
            value = (int(size[1]), int(size[2]))
        elif value in _LITERALS:
            value = _LITERALS[value]
        elif kind or (re.fullmatch(r"-?\d+(\.\d+)?(e-?\d+)?", value) and not value.isdigit()):
            with suppress(ValueError, SyntaxError):
                value = ast.literal_eval(value)
    if kind is None:
        return value
    if kind in (int, float) and type(value) in (int, float):
        return value if kind is int else float(value)
    alike = {bool: (True, False)}.get(kind, ())
    if value in alike or type(value) is kind or {kind, type(value)} == {tuple, list}:
        return kind(value)
    wanted = {bool: "true or false", dict: "a JSON object", int: "a number", float: "a number"}
    raise UnusableError(f"Option {name} takes {wanted.get(kind, 'a list')}, not {value!r}.")


def _kind_of(parameter: inspect.Parameter) -> Any:
    if isinstance(parameter.default, enum.Enum):
        return type(parameter.default)
    if isinstance(parameter.annotation, enum.EnumMeta):
        return parameter.annotation
    known: tuple[type, ...] = (str, bool, int, float, tuple, list, dict, Path)
    kinds = {each.__name__.lower(): each for each in known}
    if parameter.annotation is parameter.empty:
        return kinds.get(type(parameter.default).__name__)
    hint = parameter.annotation
    written = hint if isinstance(hint, str) else inspect.formatannotation(hint)
    found = re.fullmatch(r"(?:Optional\[)?(?:\w+\.)*(\w+)(?:\[.*\])?\]?(?: \| None)?", written)
    return kinds.get(found[1].lower()) if found else None


class Env:
    """Stands in for the environment, for a class whose `step` passes each action on to it.

    Deskcraft has run the action by then, so this only hands back the screen that followed.
    """

    def __init__(self) -> None:
        self.obs: dict[str, Any] | None = None
        self.is_stepping = False

    def step(self, action: object, pause: float = 0) -> tuple[Any, int, bool, dict[str, Any]]:
        if not self.is_stepping:
            raise RuntimeError("Deskcraft runs only the actions that predict returns")
        return self.obs, 0, False, {}

    def _get_obs(self) -> dict[str, Any] | None:
        return self.obs
