"""Open models as the agent, behind a server that speaks OpenAI's chat completions."""

import re
from functools import partial

from evaluations.agents.base import Agent, AgentConfigError
from evaluations.agents.chat import prompts, qwen, uitars
from evaluations.agents.chat.agent import ChatAgent
from evaluations.agents.chat.client import Client, checked_options
from evaluations.agents.chat.dialect import Dialect
from evaluations.protocol.plan import AgentConfig

# By kind and version: what marks the version in a model's name, and its dialect.
_DIALECTS = {
    "qwen": {
        "evocua": ("evocua", Dialect(32, True, partial(prompts.qwen, holds=True), qwen.read)),
        "2.5": (r"qwen-?2[._]5", Dialect(28, False, prompts.qwen, qwen.read)),
        "3.5": (r"qwen-?3[._]5", Dialect(32, True, partial(prompts.qwen, tags=True), qwen.read)),
        "3": (r"qwen-?3(?![._]\d)", Dialect(32, True, prompts.qwen, qwen.read)),
    },
    "uitars": {
        "1.5": (r"tars[-_]?1[._]5", Dialect(28, False, prompts.uitars, uitars.read)),
        "1": (r"tars[-_]?(\d+b|1\.0)", Dialect(28, True, prompts.uitars, uitars.read)),
    },
}


def check(config: AgentConfig) -> None:
    options = checked_options(config)
    if config.kind in _DIALECTS:
        _dialect_of(config, options.version)


def create(config: AgentConfig) -> Agent:
    if config.kind not in _DIALECTS:
        raise AgentConfigError(
            f"A chat model can only play the user. Use {' or '.join(_DIALECTS)}."
        )
    return ChatAgent(_dialect_of(config, checked_options(config).version), Client(config))


create_asker = Client


def _dialect_of(config: AgentConfig, version: str | float | None) -> Dialect:
    """Never a guess: with the wrong one, every click would miss and nothing would say why."""
    versions = _DIALECTS[config.kind]
    for name, (mark, dialect) in versions.items():
        if version is None and re.search(mark, config.model, re.IGNORECASE):
            return dialect
        if str(version).removesuffix(".0") == name:
            return dialect
    raise AgentConfigError(
        f"Set the option version to one of {', '.join(sorted(versions))}. "
        f"It decides how the coordinates of {config.model} are read."
    )
