"""Claude as the agent, through Anthropic's Messages API."""

from evaluations.agents.base import Agent
from evaluations.agents.claude.models import offered_models
from evaluations.agents.claude.settings import FIRST_MAX_TOKENS, check, read_settings
from evaluations.agents.claude.spelling import spell
from evaluations.agents.shared.question import Asker
from evaluations.protocol.plan import AgentConfig

__all__ = ["check", "create", "create_asker", "longest_answer", "offered_models", "spell"]


def create(config: AgentConfig) -> Agent:
    """Make the agent, without using the network, or raise `AgentConfigError`."""
    settings = read_settings(config)
    # The SDK takes seconds to import, and a check of the configuration need not pay them.
    from evaluations.agents.claude.agent import ClaudeAgent

    return ClaudeAgent(settings)


def create_asker(config: AgentConfig) -> Asker:
    settings = read_settings(config)
    from evaluations.agents.claude.client import Client

    return Client(settings)


def longest_answer(config: AgentConfig) -> int:
    return FIRST_MAX_TOKENS
