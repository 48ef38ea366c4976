"""OpenAI's models as the agent, through the Responses API and its computer tool."""

from evaluations.agents.base import Agent
from evaluations.agents.openai.agent import OpenAIAgent
from evaluations.agents.openai.client import MAX_OUTPUT_TOKENS, Client, check
from evaluations.agents.openai.spelling import spell
from evaluations.protocol.plan import AgentConfig

__all__ = ["check", "create", "create_asker", "longest_answer", "spell"]


def create(config: AgentConfig) -> Agent:
    return OpenAIAgent(Client(config))


create_asker = Client


def longest_answer(config: AgentConfig) -> int:
    return MAX_OUTPUT_TOKENS
