"""All that a plug-in may import. These names stay stable; see docs/reference/models.md."""

from evaluations.agents.base import (
    Agent,
    AgentConfigError,
    AgentError,
    CutShortError,
    Decision,
    Exchange,
    Prompt,
)
from evaluations.protocol.calls import Ask, Call, CallResult, EndTurn, Invalid, Usage
from evaluations.protocol.plan import AgentConfig
from vmcontrol.actions import parse_action
from vmcontrol.errors import InvalidActionError

__all__ = [
    "Agent",
    "AgentConfig",
    "AgentConfigError",
    "AgentError",
    "Ask",
    "Call",
    "CallResult",
    "CutShortError",
    "Decision",
    "EndTurn",
    "Exchange",
    "Invalid",
    "InvalidActionError",
    "Prompt",
    "Usage",
    "parse_action",
]
