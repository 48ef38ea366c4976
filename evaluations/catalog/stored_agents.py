"""From a stored agent, or a name on the command line, to what a session pins."""

from collections.abc import Sequence

from evaluations.agents import registry
from evaluations.agents.base import AgentConfigError
from evaluations.catalog import pools
from evaluations.models import StoredAgent
from evaluations.protocol.agent_kinds import KINDS
from evaluations.protocol.plan import AgentConfig, Prices


def why_not_a_name(name: str) -> str:
    """Empty if a stored agent may be called so."""
    if name.lower() in {*KINDS, "claude", "rater", *registry.kinds()}:
        return f"{name} is a built-in name. Choose another."
    if name.startswith("-"):
        return "A command would take that for an option. Start with a letter."
    return ""


def resolve_agent(
    spec: str, url: str = "", options: Sequence[str] = (), key_variable: str = ""
) -> AgentConfig:
    """A stored agent's name, or else the registry's spec. Raises `AgentConfigError`."""
    if stored := _find(spec):
        return registry.with_key(config_of(stored, url, options), key_variable)
    try:
        named = registry.parse_spec(spec, url, options)
    except AgentConfigError as error:
        raise _with_stored_names(error, spec) from None
    return registry.with_key(named, key_variable)


def resolve_user(spec: str, url: str = "", key_variable: str = "") -> AgentConfig:
    """Likewise, for the model that plays the user."""
    if stored := _find(spec):
        return registry.with_key(user_config_of(stored, url), key_variable)
    try:
        named = registry.parse_user_spec(spec, url)
    except AgentConfigError as error:
        raise _with_stored_names(error, spec) from None
    return registry.with_key(named, key_variable)


def config_of(agent: StoredAgent, url: str = "", options: Sequence[str] = ()) -> AgentConfig:
    """`url` and `options` override the stored ones."""
    if not agent.can_act:
        raise AgentConfigError(
            f"{agent.name} is a {agent.kind} model, which can only play the user."
        )
    if agent.is_pool:
        return _pool_config(agent, is_overridden=bool(url or options))
    named = registry.parse_spec(f"{agent.kind}:{agent.model}", url or agent.endpoint, options)
    return _completed(named, agent)


def user_config_of(agent: StoredAgent, url: str = "") -> AgentConfig:
    if agent.is_pool:
        raise AgentConfigError(f"{agent.name} is a pool, which cannot play the user.")
    named = registry.parse_user_spec(f"{agent.kind}:{agent.model}", url or agent.endpoint)
    return _completed(named, agent)


def own_config_of(agent: StoredAgent) -> AgentConfig:
    """As an agent if it can be one, and else as a user."""
    return config_of(agent) if agent.can_act else user_config_of(agent)


def _pool_config(pool: StoredAgent, *, is_overridden: bool) -> AgentConfig:
    if is_overridden:
        raise AgentConfigError(
            f"{pool.name} is a pool, so its URL and options are given where it is served."
        )
    if not (version := pools.version_of(pool)):
        raise AgentConfigError(
            f"The pool {pool.name} has never been served, so it has no version yet. "
            f"Start it with: deskcraft agent serve SPEC --name {pool.name}"
        )
    return AgentConfig(
        kind=pool.kind,
        name=pool.name,
        revision=version,
        aliases=pools.aliases_of(pool, version),
        prices=_prices(pool),
    )


def _completed(named: AgentConfig, agent: StoredAgent) -> AgentConfig:
    effort = {"effort": agent.effort} if agent.effort else {}
    options = {**agent.options, **effort, **named.options}
    # The variable was named for the stored endpoint, and does not follow the agent to another.
    variable = agent.key_variable if named.url.rstrip("/") == agent.endpoint.rstrip("/") else ""
    own = {"name": agent.name, "prompt": agent.prompt, "key_variable": variable}
    return AgentConfig.model_validate(
        {**dict(named), **own, "options": options, "prices": _prices(agent)}
    )


def _prices(agent: StoredAgent) -> Prices | None:
    if agent.input_price is None or agent.output_price is None:
        return None
    return Prices(
        input=agent.input_price,
        output=agent.output_price,
        cache_write=agent.cache_write_price,
        cache_read=agent.cache_read_price,
    )


def _find(name: str) -> StoredAgent | None:
    return StoredAgent.objects.filter(name=name).first() if name.isascii() else None


def _with_stored_names(error: AgentConfigError, spec: str) -> AgentConfigError:
    names = "" if ":" in spec else ", ".join(StoredAgent.objects.values_list("name", flat=True))
    return AgentConfigError(f"{error} The stored agents are: {names}.") if names else error
