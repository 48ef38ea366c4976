"""Open models as the agent, behind a server that speaks OpenAI's chat completions."""

from evaluations.agents.base import Agent, AgentConfigError
from evaluations.agents.chat.agent import ChatAgent
from evaluations.agents.chat.client import Client, checked_options
from evaluations.agents.chat.dialects import dialect_of
from evaluations.agents.chat.question import ChatAsker
from evaluations.agents.shared.question import Asker
from evaluations.protocol.plan import AgentConfig


def check(config: AgentConfig) -> None:
    options = checked_options(config)
    if config.kind != "chat":
        dialect_of(config, options.version)


def create(config: AgentConfig) -> Agent:
    if config.kind == "chat":
        raise AgentConfigError("A chat model can only play the user. Use qwen or uitars.")
    return ChatAgent(dialect_of(config, checked_options(config).version), Client(config))


def create_asker(config: AgentConfig) -> Asker:
    return ChatAsker(Client(config))
