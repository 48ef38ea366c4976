"""`deskcraft agent serve`: offering an agent to a site, as a pool."""

import contextlib
import re
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from deskcraft.cli.common import Refused, open_home, python_option, refusing, say

if TYPE_CHECKING:
    from evaluations.protocol.plan import AgentConfig


@click.command()
@click.argument("spec")
@click.option("--name", required=True, metavar="NAME", help="The pool's name on the site.")
@click.option(
    "--slots", type=click.IntRange(1, 1000), default=1, help="How many sessions it plays at once."
)
@click.option(
    "--site",
    envvar="DESKCRAFT_POOL_SITE",
    show_envvar=True,
    metavar="URL",
    help="The site's address. Default: this machine's installation, which needs no token.",
)
@click.option(
    "--token",
    envvar="DESKCRAFT_POOL_TOKEN",
    show_envvar=True,
    metavar="TOKEN",
    help="The pool's token. Prefer the variable, since other accounts can see arguments.",
)
@click.option(
    "--tag",
    default="",
    metavar="TEXT",
    help="Put this before the version. Change it when the weights change and the options do not.",
)
@python_option
@click.option(
    "--agent-option",
    "options",
    multiple=True,
    metavar="NAME=VALUE",
    help="An argument of the class, or one of the model's options. Repeatable.",
)
@click.option(
    "--agent-url", "url", default="", metavar="URL", help="The model's API, as for `run`."
)
@click.option(
    "--agent-key-variable",
    "key_variable",
    default="",
    metavar="NAME",
    help="The variable that holds the model's key, as for `run`.",
)
def serve(
    *,
    spec: str,
    name: str,
    slots: int,
    site: str | None,
    token: str | None,
    tag: str,
    agent_python: str | None,
    options: tuple[str, ...],
    url: str,
    key_variable: str,
) -> None:
    """Offer an agent to a site under a name, until Ctrl+C.

    SPEC is python:FILE.py:CLASS, or a script, a model or a plug-in as for `run --agent`. The
    slots of processes that serve the same name and version add up.
    """
    from deskcraft.launcher.stop_signals import interrupt_on_stop_signals
    from deskcraft.serving import offers
    from deskcraft.serving.pool import PoolServer

    if bool(site) != bool(token):
        raise Refused(
            "Another machine's site needs both DESKCRAFT_POOL_SITE and DESKCRAFT_POOL_TOKEN. "
            "The pool's page on that site makes the token. For this machine's, give neither."
        )
    if tag and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.:+-]{0,39}", tag):
        raise Refused("--tag takes up to 40 letters, digits and _.:+-, such as step-4000.")
    offers.require_fitting_options(spec, agent_python, url, key_variable)
    interrupt_on_stop_signals()
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        if not site:
            open_home()
        if offers.names_a_class(spec):
            offer = offers.of_class(spec, agent_python, offers.class_options(options))
        else:
            offer = offers.of_adapter(_config(spec, url, options, key_variable, is_local=not site))
        if not (site and token):
            site, token = _on_this_machine(name, stack)
        version = "-".join(filter(None, (tag, offer.version)))
        PoolServer(site, token, replace(offer, name=name, version=version), slots, say).serve()
    say("Stopped.")


def _config(
    spec: str, url: str, options: tuple[str, ...], key_variable: str, *, is_local: bool
) -> "AgentConfig":
    from evaluations.agents import registry
    from evaluations.agents.base import AgentConfigError

    with refusing(AgentConfigError):
        if not is_local:
            return registry.with_key(registry.parse_spec(spec, url, options), key_variable)
        from evaluations.catalog.stored_agents import resolve_agent

        return resolve_agent(spec, url, options, key_variable)


def _on_this_machine(name: str, stack: contextlib.ExitStack) -> tuple[str, str]:
    """An address and a token. It serves its own routes, so the site may come and go."""
    from django.conf import settings

    from deskcraft.launcher.remote_site import own_site
    from evaluations.sessions import pool_tokens

    with refusing(pool_tokens.PoolRefusedError):
        token = pool_tokens.local_token(pool_tokens.ensure_pool(name))
    say(f"Offering it to the installation in {settings.DESKCRAFT_HOME}.")
    return stack.enter_context(own_site()), token
