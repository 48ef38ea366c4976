"""The options with which `deskcraft agent` finds a session."""

import click

WIDTHS = click.IntRange(100, 16_384)

url_option = click.option(
    "--url",
    envvar="DESKCRAFT_AGENT_URL",
    show_envvar=True,
    metavar="URL",
    help="The session's address.",
)
token_option = click.option(
    "--token",
    envvar="DESKCRAFT_AGENT_TOKEN",
    show_envvar=True,
    metavar="TOKEN",
    help="The session's token. Prefer the variable, since other accounts can see arguments.",
)
