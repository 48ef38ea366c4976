"""From an agent's name on the command line to its configuration, and from that to the agent.

An adapter is a module with `create(config)`, and optionally `check(config)` and
`try_connection(config)`, and `spell(config, actions, steps, size)` for training data.
One whose models can play the user has `create_asker(config)` and `longest_answer(config)`. One that
takes no model has `configure(kind, argument)`, which gives the configuration. Adapters are
imported on first use, so that a scripted session loads no SDK.
"""

import importlib
import logging
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from pydantic import JsonValue, ValidationError

from evaluations.agents import plugins
from evaluations.agents.base import Agent, AgentConfigError
from evaluations.agents.shared.question import Asker
from evaluations.protocol.agent_kinds import KINDS, AgentKind, kind_of, spec_forms
from evaluations.protocol.calls import AgentAction
from evaluations.protocol.events import StepTaken
from evaluations.protocol.plan import AgentConfig
from vmcontrol.errors import InvalidActionError
from vmcontrol.scaling import Pair

logger = logging.getLogger(__name__)

_NAME = re.compile(r"[\w.:@/-]{1,150}")


def kinds() -> dict[str, str]:
    """The label of each kind that takes a model."""
    return {name: label for name in (*KINDS, *_plugins()) if (label := kind_of(name).label)}


def parse_spec(spec: str, url: str = "", options: Sequence[str] = ()) -> AgentConfig:
    """Read a spec such as `noop` or `openai:MODEL`, or raise `AgentConfigError`."""
    name, colon, argument = spec.partition(":")
    kind = kind_of(name)
    if kind.is_pooled:
        raise AgentConfigError(
            f"{spec!r} is not an agent here. Only `deskcraft run` and `deskcraft agent serve` "
            "take python:FILE.py:CLASS, and a pool goes by its name alone."
        )
    if (url or options) and not kind.takes_model:
        raise AgentConfigError(f"A {kind.adapter} agent takes no URL and no options.")
    fits = _takes(kind, argument) if colon else not kind.needs_argument
    if not (fits and kind.can_act and (name in KINDS or name in _plugins())):
        raise AgentConfigError(f"{spec!r} is not an agent. Use one of {spec_forms(*_plugins())}.")
    if not kind.takes_model:
        config: AgentConfig = _adapter(name).configure(name, argument)
        return config
    chosen = dict(_parse_option(option) for option in options)
    revision = "" if name in KINDS else plugins.release(name)
    return AgentConfig(
        kind=name, model=argument, url=_checked_url(url), options=chosen, revision=revision
    )


def parse_user_spec(spec: str, url: str = "") -> AgentConfig:
    """Read the model that is to play the user, or raise `AgentConfigError`."""
    name, _, model = spec.partition(":")
    if not (kind_of(name).user_kind and _NAME.fullmatch(model)):
        forms = ", ".join(f"{each}:MODEL" for each in KINDS if KINDS[each].user_kind == each)
        raise AgentConfigError(f"{spec!r} is not a simulated user. Use one of {forms}.")
    config = AgentConfig(kind=kind_of(name).user_kind, model=model, url=url)
    check_config(config)
    return config


def with_key(config: AgentConfig, variable: str) -> AgentConfig:
    if not variable:
        return config
    if not kind_of(config.kind).takes_model:
        raise AgentConfigError("Only a model takes a key.")
    try:
        return AgentConfig.model_validate(dict(config) | {"key_variable": variable})
    except ValidationError:
        # The value is not repeated: it may be the key itself.
        raise AgentConfigError(
            "Give a variable's name, in capitals and ending in _API_KEY. Never the key."
        ) from None


def check_config(config: AgentConfig) -> None:
    """Raise `AgentConfigError` for what is wrong with it. Needs no key and no network."""
    _checked_url(config.url)
    if check := getattr(_adapter(config.kind), "check", None):
        check(config)


def create_agent(config: AgentConfig) -> Agent:
    if config.is_remote:
        raise AgentConfigError("A remote agent is not made here: it joins a session over HTTP.")
    agent: Agent = _adapter(config.kind).create(config)
    return agent


def create_asker(config: AgentConfig) -> Asker:
    if not kind_of(config.kind).user_kind:
        raise AgentConfigError(f"A {config.kind} agent cannot play the user.")
    asker: Asker = _adapter(config.kind).create_asker(config)
    return asker


def longest_answer(config: AgentConfig) -> int:
    """The output tokens, with any thinking, that its asker allows a question that pays once."""
    return int(_adapter(config.kind).longest_answer(config))


def spell(
    config: AgentConfig, actions: Sequence[AgentAction], steps: Sequence[StepTaken], size: Pair
) -> JsonValue:
    """The reply that would have given these actions at the last of `steps`. None if none would."""
    try:
        speller = getattr(_adapter(config.kind), "spell", None)
        return speller(config, actions, steps, size) if speller else None
    except (InvalidActionError, AgentConfigError):
        return None
    except Exception as error:
        if config.kind in KINDS:
            raise
        # A plug-in that trips over one gesture must not cost the whole export.
        logger.warning("The plug-in %s failed to spell an action: %r", config.kind, error)
        return None


def try_connection(config: AgentConfig) -> str:
    """Make one small request and say how it went, or raise `AgentConfigError` or `AgentError`."""
    from evaluations.agents.connection_test import ask_about_a_square

    check_config(config)
    kind = kind_of(config.kind)
    if kind.user_kind:
        once = config.model_copy(update={"options": config.options | {"retries": 0}})
        return ask_about_a_square(create_asker(once), config.model)
    if not kind.takes_model:
        return "This agent connects to no model."
    if test := getattr(_adapter(config.kind), "try_connection", None):
        return str(test(config))
    create_agent(config)
    return "The adapter loads. It has no test of its connection."


def _takes(kind: AgentKind, argument: str) -> bool:
    if kind.argument == "FILE":
        return bool(argument)
    return bool(kind.argument and _NAME.fullmatch(argument))


def _plugins() -> list[str]:
    return sorted(plugins.installed().keys() - KINDS.keys())


def _adapter(name: str) -> Any:
    if name in KINDS:
        return importlib.import_module(f"evaluations.agents.{KINDS[name].adapter}")
    return plugins.load(name)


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
