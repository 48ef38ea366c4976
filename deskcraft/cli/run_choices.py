"""`deskcraft run`: from its options to what a session pins."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import click
from click.core import ParameterSource
from pydantic import ValidationError

from deskcraft.cli.common import Refused, refusing
from deskcraft.serving import offers
from deskcraft.serving.hidden_keys import HiddenKeys, is_key
from deskcraft.serving.offers import Offer
from evaluations.agents.base import AgentConfigError
from evaluations.agents.registry import check_config
from evaluations.agents.shared.api_keys import hidden
from evaluations.agents.shared.pasted_keys import holds_a_key
from evaluations.catalog.stored_agents import resolve_agent, resolve_user
from evaluations.guardrails.choice import PolicyChoice, PolicyError, parse_policy
from evaluations.models import Study
from evaluations.packs import PackError, read_json_file
from evaluations.protocol.agent_kinds import kind_of
from evaluations.protocol.plan import AgentConfig, DesktopConfig, Limits
from evaluations.sessions.planning import default_desktop
from evaluations.studies.runs import MOST_NAME_CHARACTERS
from vmcontrol.actions import describe_problems

_LIMITS = {"max_seconds": "working_seconds", "check_wait": "check_wait_seconds"}


class Server(NamedTuple):
    url: str = ""
    key_variable: str = ""


def servers(agent: str, agents: Server, user: str, users: Server) -> tuple[Server, Server]:
    """The agent's and the user's. A user that has none of its own may share the agent's."""
    if user == "script" and any(users):
        option = "--user-url" if users.url else "--user-key-variable"
        raise Refused(f"{option} is for a model as the user. Name one with --user.")
    kind = agent.partition(":")[0]
    has_no_model = user != "script" and not kind_of(kind).takes_model
    if not users.url and (has_no_model or (":" in user and user.partition(":")[0] == kind)):
        users = Server(agents.url, users.key_variable or agents.key_variable)
    return Server() if has_no_model else agents, users


def agent(
    spec: str, server: Server, options: Sequence[str], python: str | None
) -> tuple[AgentConfig, Offer | None]:
    """With what the run must serve itself, if the spec names a class."""
    offers.require_fitting_options(spec, python, *server)
    if offers.names_a_class(spec):
        offer = offers.of_class(spec, python, arguments := offers.class_options(options))
        # They label its results, and so go into every trace.
        shown = {
            name: each
            for name, each in arguments.items()
            if not (is_key(name, each) or holds_a_key({name: each}))
        }
        shown = hidden(shown, HiddenKeys({}, arguments).hide)
        config = AgentConfig(
            kind="python",
            name=offer.name,
            revision=offer.version,
            options=shown,
            aliases=offer.aliases,
        )
        return config, offer
    with refusing(AgentConfigError):
        config = resolve_agent(spec, server.url, options, server.key_variable)
        check_config(config)
        return config, None


def user_model(spec: str, server: Server) -> AgentConfig | None:
    with refusing(AgentConfigError):
        return None if spec == "script" else resolve_user(spec, *server)


def name(given: str | None) -> str:
    if given is not None and not re.fullmatch(f"[-A-Za-z0-9_]{{1,{MOST_NAME_CHARACTERS}}}", given):
        raise Refused(
            f"--name takes 1 to {MOST_NAME_CHARACTERS} letters, digits, hyphens and underscores."
        )
    return given or ""


def study(name: str | None) -> Study | None:
    if name is None:
        return None
    context = click.get_current_context()
    for option in context.command.params:
        key = str(option.name)
        is_the_studys = key in ("policy_file", "rules", "check_wait") or key.startswith("max_")
        if is_the_studys and context.get_parameter_source(key) != ParameterSource.DEFAULT:
            raise Refused(f"The study sets that itself. Leave out {option.opts[0]}.")
    studies = Study.objects.filter(run_key="")
    if not (found := studies.filter(name=name).first()):
        known = ", ".join(studies.values_list("name", flat=True)[:20]) or "none"
        raise Refused(
            f"There is no study {name!r}. Studies are made on the site, which has: {known}."
        )
    return found


def desktop(kind: str | None, image: str, pause: float | None) -> DesktopConfig:
    config = default_desktop(kind, image)
    return config if pause is None else config.model_copy(update={"pause": pause})


def policy(path: Path | None) -> PolicyChoice:
    try:
        return parse_policy(read_json_file(path)) if path else PolicyChoice()
    except PackError as error:
        raise Refused(str(error)) from None
    except PolicyError as error:
        raise Refused(f"{path}: {error}") from None


def limits(maxima: Mapping[str, float | None]) -> Limits:
    """Only those that were given are set."""
    fields = {
        _LIMITS.get(option, option.removeprefix("max_")): value
        for option, value in maxima.items()
        if value is not None
    }
    try:
        return Limits.model_validate(fields)
    except ValidationError as error:
        raise Refused(describe_problems(error)) from None
