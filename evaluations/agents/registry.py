"""From an agent's name on the command line to its configuration, and from that to the agent."""

import importlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import JsonValue

from evaluations.agents import plugins
from evaluations.agents.base import Agent, AgentConfigError
from evaluations.agents.shared.question import Asker
from evaluations.protocol.plan import AgentConfig
from evaluations.protocol.scripts import ScriptError, check_script

# Imported on first use, so that a scripted session loads no SDK.
_MODELS = {
    "anthropic": "evaluations.agents.claude",
    "openai": "evaluations.agents.openai",
    "qwen": "evaluations.agents.chat",
    "uitars": "evaluations.agents.chat",
    "chat": "evaluations.agents.chat",
}
_SCRIPTED = dict.fromkeys(("noop", "script", "solution"), "evaluations.agents.scripted")
_BUILT_IN = {*_MODELS, *_SCRIPTED, "remote"}
_LABELS = {"anthropic": "Claude", "openai": "OpenAI", "qwen": "Qwen-VL", "uitars": "UI-TARS"}
_MODEL_NAME = re.compile(r"[\w.:@/-]{1,150}")


def kinds() -> dict[str, str]:
    """The label of each kind of agent that takes a model."""
    return _LABELS | {kind: f"{kind} (plug-in)" for kind in _plugin_kinds()}


def parse_spec(spec: str, url: str = "", options: Sequence[str] = ()) -> AgentConfig:
    """Read a spec such as `noop` or `openai:MODEL`, or raise `AgentConfigError`."""
    kind, colon, argument = spec.partition(":")
    if (url or options) and (kind in _SCRIPTED or kind == "remote"):
        which = "remote" if kind == "remote" else "scripted"
        raise AgentConfigError(f"A {which} agent takes no URL and no options.")
    if spec in ("solution", "noop", "remote"):
        return AgentConfig(kind=spec)
    if kind == "remote" and _MODEL_NAME.fullmatch(argument):
        return AgentConfig(kind=kind, name=argument)
    if kind == "script" and argument:
        return _script_config(Path(argument).expanduser())
    named = _MODEL_NAME.fullmatch(argument)
    if (kind in _LABELS and named) or (kind in _plugin_kinds() and (named or not colon)):
        chosen = dict(_parse_option(option) for option in options)
        revision = "" if kind in _LABELS else plugins.release(kind)
        return AgentConfig(
            kind=kind, model=argument, url=_checked_url(url), options=chosen, revision=revision
        )
    models = ", ".join(f"{kind}:MODEL" for kind in kinds())
    raise AgentConfigError(
        f"{spec!r} is not an agent. Use solution, noop, script:FILE, {models} or remote."
    )


def parse_user_spec(spec: str, url: str = "") -> AgentConfig:
    """Read the model that is to play the user, or raise `AgentConfigError`."""
    kind, _, model = spec.partition(":")
    if kind not in _MODELS or not _MODEL_NAME.fullmatch(model):
        raise AgentConfigError(
            f"{spec!r} is not a simulated user. Use anthropic:MODEL, openai:MODEL, "
            "or chat:MODEL with its server's URL."
        )
    # An agent's kind says how its actions are read, and a user takes none.
    kind = "chat" if kind in ("qwen", "uitars") else kind
    config = AgentConfig(kind=kind, model=model, url=_checked_url(url))
    check_config(config)
    return config


def check_config(config: AgentConfig) -> None:
    """Raise `AgentConfigError` for what is wrong with it. Needs no key and no network."""
    _checked_url(config.url)
    if config.kind == "remote":
        return
    if config.scripted:
        create_agent(config)
    elif check := getattr(_adapter(config.kind), "check", None):
        check(config)


def create_agent(config: AgentConfig) -> Agent:
    agent: Agent = _adapter(config.kind).create(config)
    return agent


def create_asker(config: AgentConfig) -> Asker:
    if config.kind not in _MODELS:
        raise AgentConfigError(f"A {config.kind} agent cannot play the user.")
    asker: Asker = _adapter(config.kind).create_asker(config)
    return asker


def try_connection(config: AgentConfig) -> str:
    """Make one small request and say how it went, or raise `AgentConfigError` or `AgentError`."""
    from evaluations.agents.connection_test import greet

    check_config(config)
    if config.kind in _MODELS:
        once = config.model_copy(update={"options": config.options | {"retries": 0}})
        return greet(create_asker(once), config.model)
    if config.kind in _BUILT_IN:
        return "This agent connects to no model."
    if test := getattr(_adapter(config.kind), "try_connection", None):
        return str(test(config))
    create_agent(config)
    return "The plug-in loads. It has no test of its connection."


def _plugin_kinds() -> list[str]:
    return sorted(plugins.installed().keys() - _BUILT_IN)


def _adapter(kind: str) -> Any:
    if module := (_MODELS | _SCRIPTED).get(kind):
        return importlib.import_module(module)
    if kind == "remote":
        raise AgentConfigError("A remote agent is not made here: it joins a session over HTTP.")
    return plugins.load(kind)


def _script_config(path: Path) -> AgentConfig:
    from evaluations.packs import PackError, read_json_file

    try:
        script = read_json_file(path)
        check_script(script)
    except PackError as error:
        raise AgentConfigError(str(error)) from None
    except ScriptError as error:
        raise AgentConfigError(f"{path}: {error}") from None
    return AgentConfig.model_validate({"kind": "script", "script": script, "file": path.name})


def _parse_option(option: str) -> tuple[str, JsonValue]:
    name, equals, value = option.partition("=")
    if not (name and equals):
        raise AgentConfigError(f"The agent's option {option!r} must read NAME=VALUE.")
    if re.fullmatch(r"[0-9]{1,12}", value):
        return name, int(value)
    if re.fullmatch(r"[0-9]{1,12}\.[0-9]{1,12}", value):
        return name, float(value)
    return name, {"true": True, "false": False}.get(value, value)


def _checked_url(url: str) -> str:
    if not url:
        return ""
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise AgentConfigError(f"The agent's URL is malformed: {error}") from None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise AgentConfigError("The agent's URL must start with http:// or https:// and a host.")
    if parts.username or parts.password or parts.query:
        raise AgentConfigError("The agent's URL goes into the trace: leave out passwords and keys.")
    return url
