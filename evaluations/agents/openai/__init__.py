"""OpenAI's models as the agent, through the Responses API and its computer tool."""

from evaluations.agents.base import Agent
from evaluations.agents.openai.agent import OpenAIAgent
from evaluations.agents.openai.client import Client, check
from evaluations.agents.openai.spelling import spell
from evaluations.protocol.plan import AgentConfig

__all__ = ["check", "create", "create_asker", "spell"]


def create(config: AgentConfig) -> Agent:
    return OpenAIAgent(Client(config))


create_asker = Client
