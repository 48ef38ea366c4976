"""`deskcraft pool`."""

import json
from typing import TYPE_CHECKING

import click

from deskcraft.cli.common import Refused, echo_table, open_home, refusing, say

if TYPE_CHECKING:
    from django.db.models import QuerySet

    from evaluations.models import StoredAgent


@click.group()
def pool() -> None:
    """List pools, and make and revoke their tokens. `agent serve` serves one."""


@pool.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each pool.")
def list_pools(as_json: bool) -> None:
    """Show each pool's version and free slots."""
    stored = _pools()
    from evaluations.catalog import pools

    if as_json:
        for each in stored:
            version, (slots, free) = pools.summary(each)
            row = {"name": each.name, "version": version, "slots": slots, "free_slots": free}
            click.echo(json.dumps(row))
    elif stored:
        echo_table((each.name, pools.in_words(each)) for each in stored)
    else:
        say("There is no pool. Start one with: deskcraft agent serve SPEC --name NAME")


@pool.command()
@click.argument("name")
def token(name: str) -> None:
    """Make the token of the pool NAME, and the pool if need be. The token is never shown again."""
    open_home()
    from evaluations.sessions import pool_tokens

    with refusing(pool_tokens.PoolRefusedError):
        click.echo(pool_tokens.create_token(pool_tokens.ensure_pool(name)))


@pool.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Revoke the token of the pool NAME. Its servers are cut off, and its live sessions end."""
    stored = {each.name: each for each in _pools()}
    from evaluations.sessions import pool_tokens
    from evaluations.text import counted

    if name not in stored:
        raise Refused(f"There is no pool {name!r}. The pools are: {', '.join(stored) or 'none'}.")
    say(f"Revoked. {counted(pool_tokens.revoke(stored[name]), 'live session')} ended.")


def _pools() -> "QuerySet[StoredAgent]":
    open_home()
    from evaluations.models import StoredAgent

    return StoredAgent.objects.filter(kind="pool")
