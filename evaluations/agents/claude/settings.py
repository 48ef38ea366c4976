"""The agent's configuration and the environment, checked."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from evaluations.agents.base import AgentConfigError
from evaluations.agents.claude.models import Effort, ToolVersion, Traits, traits_of
from evaluations.agents.shared.settings import (
    BaseOptions,
    Endpoint,
    Provider,
    read_endpoint,
    read_options,
)
from evaluations.protocol.plan import AgentConfig

_PROVIDER = Provider("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com")
# What the context window must keep free for a reply and then a summary.
_SPARE_TOKENS = 50_000
FIRST_MAX_TOKENS = 16_000


class Options(BaseOptions):
    effort: Effort | None = None
    tool_version: ToolVersion | None = None
    cache_ttl: Literal["5m", "1h"] = "1h"
    compact_at: int = Field(default=150_000, ge=30_000)
    retries: int = Field(default=8, ge=0, le=20)
    silence_seconds: float = Field(default=300, gt=0, le=3600)
    """The API sends pings while the model thinks, so a long silence means a dead connection."""


@dataclass(frozen=True)
class Settings:
    model: str
    traits: Traits
    options: Options
    endpoint: Endpoint

    @property
    def tool_version(self) -> ToolVersion:
        return self.options.tool_version or self.traits.tool_versions[0]


def read_settings(config: AgentConfig) -> Settings:
    options = check(config)
    return Settings(
        config.model, traits_of(config.model), options, read_endpoint(config, _PROVIDER)
    )


def check(config: AgentConfig) -> Options:
    options, traits = read_options(config, Options), traits_of(config.model)
    for name, value, accepted in (
        ("effort", options.effort, traits.efforts),
        ("tool_version", options.tool_version, traits.tool_versions),
    ):
        if value and value not in accepted:
            advice = f"Use {' or '.join(accepted)}." if accepted else "Leave the option out."
            raise AgentConfigError(f"{config.model} does not take {name} {value}. {advice}")
    most = traits.context_tokens - _SPARE_TOKENS
    if options.compact_at > most:
        raise AgentConfigError(f"compact_at can be at most {most} for {config.model}.")
    return options
