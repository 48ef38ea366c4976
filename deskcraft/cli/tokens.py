"""`deskcraft token`."""

from typing import TYPE_CHECKING

import click

from deskcraft.cli.common import Refused, open_home, refusing

if TYPE_CHECKING:
    from django.contrib.auth.models import User

_user_option = click.option("--user", "username", default="admin", help="The token's owner.")


@click.group()
def token() -> None:
    """Create and revoke tokens for the HTTP API."""


@token.command()
@click.argument("name")
@_user_option
def create(name: str, username: str) -> None:
    """Create a token called NAME and print it. The token is never shown again."""
    user = _find(username)
    from evaluations.accounts import tokens

    with refusing(tokens.TokenRefusedError):
        click.echo(tokens.create_token(user, name))


@token.command()
@click.argument("name")
@_user_option
def revoke(name: str, username: str) -> None:
    """Revoke the token called NAME, with immediate effect."""
    user = _find(username)
    from evaluations.accounts import tokens

    if not tokens.revoke_token(user, name):
        known = ", ".join(user.api_tokens.values_list("name", flat=True)) or "none"
        raise Refused(f"{username} has no token named {name!r}. Theirs are: {known}.")


def _find(username: str) -> "User":
    open_home()
    from django.contrib.auth.models import User

    if not (user := User.objects.filter(username=username, is_active=True).first()):
        raise Refused(f"There is no account {username!r}. `deskcraft up` makes the first.")
    return user
