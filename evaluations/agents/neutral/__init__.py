"""A model trained on the `sft` and `dpo` exports, behind a chat completions server."""

from collections.abc import Sequence

from evaluations.agents.base import Agent, AgentConfigError
from evaluations.agents.chat.client import Client, checked_options
from evaluations.agents.connection_test import ask_about_a_square
from evaluations.agents.neutral.agent import NeutralAgent
from evaluations.protocol.calls import AgentAction
from evaluations.protocol.events import StepTaken
from evaluations.protocol.plan import AgentConfig
from evaluations.protocol.turns import as_script
from vmcontrol.scaling import Pair

_FIXED = ("version", "screenshots", "max_pixels")


def check(config: AgentConfig) -> None:
    for name in _FIXED:
        if name in config.options:
            raise AgentConfigError(
                f"A neutral agent has no option {name}: its prompt is that of the exports, "
                "with one screenshot at the screen's own size."
            )
    checked_options(config)


def create(config: AgentConfig) -> Agent:
    check(config)
    return NeutralAgent(Client(config))


def spell(
    config: AgentConfig, actions: Sequence[AgentAction], steps: Sequence[StepTaken], size: Pair
) -> str:
    return as_script(actions)


def try_connection(config: AgentConfig) -> str:
    once = config.model_copy(update={"options": config.options | {"retries": 0}})
    return ask_about_a_square(Client(once), config.model)
