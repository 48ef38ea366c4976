"""`deskcraft agent mcp`: a session as tools, for an agent that speaks MCP."""

from importlib.util import find_spec

import click

from deskcraft.cli.agent_options import WIDTHS, token_option, url_option
from deskcraft.cli.common import Refused


@click.command()
@url_option
@token_option
@click.option(
    "--width",
    type=WIDTHS,
    metavar="PIXELS",
    help="Give screens at most this wide, for a model that would shrink them.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 3600),
    default=20,
    metavar="SECONDS",
    help="How long a tool waits for the agent's turn before it says that it is still waiting. "
    "Keep it 5 seconds or more below your MCP client's own limit.",
)
def mcp(url: str | None, token: str | None, width: int | None, timeout: float) -> None:
    """Offer the session as MCP tools, on standard input and output."""
    from deskcraft.serving.client import Client

    if not find_spec("mcp"):
        raise Refused('This needs the MCP SDK. In the clone, run: pip install ".[mcp]"')
    client = Client(url or "", token or "")
    from deskcraft.cli.mcp_server import serve

    serve(client, width, timeout)
