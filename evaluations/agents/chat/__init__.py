"""Open models as the agent, behind a server that speaks OpenAI's chat completions."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from evaluations.agents.base import Agent, AgentConfigError
from evaluations.agents.chat import prompts, qwen, spelling, uitars
from evaluations.agents.chat.agent import ChatAgent, held_before
from evaluations.agents.chat.client import Client, checked_options
from evaluations.agents.chat.dialect import Dialect, InputState
from evaluations.agents.shared.spelling import check_spelling
from evaluations.protocol.calls import AgentAction
from evaluations.protocol.events import StepTaken
from evaluations.protocol.plan import AgentConfig
from vmcontrol.scaling import Pair

_QWEN = Dialect(32, True, prompts.qwen, qwen.read, spelling.qwen)
_QWEN_WITH_TAGS = replace(
    _QWEN, grammar=partial(prompts.qwen, tags=True), spell=partial(spelling.qwen, tags=True)
)
_UITARS = Dialect(28, True, prompts.uitars, uitars.read, spelling.uitars, reply_is_one_action=True)
# By kind and version: what marks the version in a model's name, and its dialect.
_DIALECTS = {
    "qwen": {
        "evocua": ("evocua", replace(_QWEN, grammar=partial(prompts.qwen, holds=True))),
        "2.5": (r"qwen-?2[._]5", replace(_QWEN, patch=28, on_grid=False)),
        "3.5": (r"qwen-?3[._]5", _QWEN_WITH_TAGS),
        "3": (r"qwen-?3(?![._]\d)", _QWEN),
    },
    "uitars": {
        "1.5": (r"tars[-_]?1[._]5", replace(_UITARS, on_grid=False)),
        "1": (r"tars[-_]?(\d+b|1\.0)", _UITARS),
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


def longest_answer(config: AgentConfig) -> int:
    return checked_options(config).max_tokens


def spell(
    config: AgentConfig, actions: Sequence[AgentAction], steps: Sequence[StepTaken], size: Pair
) -> str:
    options = checked_options(config)
    dialect = _dialect_of(config, options.version)
    view = dialect.view(size, options.max_pixels)
    text = dialect.spell(actions, view)
    read = dialect.read(text, view, InputState(held=held_before(steps)))
    check_spelling(actions, read.actions, view)
    return text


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
