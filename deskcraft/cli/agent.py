"""`deskcraft agent`: playing a remote agent from a shell."""

import functools
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from deskcraft.cli.agent_mcp import mcp
from deskcraft.cli.agent_options import WIDTHS, token_option, url_option
from deskcraft.cli.agent_serve import serve
from deskcraft.cli.common import Refused

Action = dict[str, Any]

_SESSION_OPTIONS: list[Any] = [
    url_option,
    token_option,
    click.option(
        "--screenshot",
        "-o",
        envvar="DESKCRAFT_AGENT_SCREENSHOT",
        show_envvar=True,
        type=click.Path(dir_okay=False, path_type=Path),
        default="screen.png",
        help="Where the screen is saved, as PNG.",
    ),
    click.option(
        "--timeout",
        type=click.FloatRange(min=0),
        metavar="SECONDS",
        help="How long to wait for the next observation. Default: no limit.",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print the observation as JSON."),
]
_STEP_OPTIONS: list[Any] = [
    click.option("--message", "-m", help="Say this to the user with the step."),
    click.option("--reasoning", help="Record this as the step's reasoning."),
]
_hold: Callable[[Any], Any] = click.option(
    "--hold", metavar="KEYS", help="Modifiers to hold, such as ctrl+shift."
)


@click.group(commands=[mcp, serve])
def agent() -> None:
    """Play a session's remote agent. Start with `observe`.

    `serve` and `mcp` are for programs. Each other command takes one step, waits for the agent's
    next turn, saves the screen and prints what happened. Points are pixels of the screenshot.
    """


def _with_options(command: Any, options: list[Any]) -> Any:
    return functools.reduce(lambda inner, option: option(inner), reversed(options), command)


@click.option(
    "--width",
    type=WIDTHS,
    metavar="PIXELS",
    help="From now on, save screens at most this wide, for a model that would shrink them.",
)
def _observe(width: int | None, **options: Any) -> None:
    """Wait for the agent's turn, save the screen and print the user's messages."""
    from deskcraft.cli.agent_output import RemoteSession

    RemoteSession(**options).observe(width)


agent.command("observe")(_with_options(_observe, _SESSION_OPTIONS))


def _step(name: str) -> Callable[[Callable[..., list[Action]]], None]:
    """Makes a command of a function that gives a step's actions."""

    def register(actions_of: Callable[..., list[Action]]) -> None:
        @functools.wraps(actions_of)
        def command(*, message: str | None, reasoning: str | None, **given: Any) -> None:
            from deskcraft.cli.agent_output import RemoteSession

            names = ("url", "token", "screenshot", "timeout", "as_json")
            session = RemoteSession(**{name: given.pop(name) for name in names})
            words = {"message": message, "reasoning": reasoning}
            session.act({"actions": actions_of(**given), **{k: v for k, v in words.items() if v}})

        _with_options(agent.command(name)(command), (_STEP_OPTIONS + _SESSION_OPTIONS)[::-1])

    return register


@_step("act")
@click.argument("actions", nargs=-1, required=True)
def _act(actions: tuple[str, ...]) -> list[Action]:
    """Take any actions as one step. Each is JSON as in a script file, or - for standard input."""
    entries: list[Action] = []
    for number, text in enumerate(actions, 1):
        try:
            data = json.loads(sys.stdin.read() if text == "-" else text)
        except (ValueError, RecursionError) as error:
            raise Refused(f"Argument {number} is not JSON: {error}.") from None
        entries += data if isinstance(data, list) else [data]
    return entries


@_step("click")
@click.argument("point", type=(int, int), metavar="X Y")
@click.option("--right", "kind", flag_value="right", help="Use the right button.")
@click.option("--middle", "kind", flag_value="middle", help="Use the middle button.")
@click.option("--double", "kind", flag_value="double", help="Click twice.")
@click.option("--triple", "kind", flag_value="triple", help="Click three times.")
@_hold
def _click(point: tuple[int, int], kind: str | None, hold: str | None) -> list[Action]:
    """Click a point."""
    return [{"action": f"{kind or 'left'}_click", "coordinate": point, "text": hold}]


@_step("drag")
@click.argument("points", type=(int, int, int, int), metavar="X0 Y0 X1 Y1")
@_hold
def _drag(points: tuple[int, ...], hold: str | None) -> list[Action]:
    """Drag from one point to another."""
    ends = {"start_coordinate": points[:2], "coordinate": points[2:]}
    return [{"action": "left_click_drag", **ends, "text": hold}]


@_step("scroll")
@click.argument("point", type=(int, int), metavar="X Y")
@click.argument("direction", type=click.Choice(["up", "down", "left", "right"]))
@click.argument("amount", type=int, default=5)
def _scroll(point: tuple[int, int], direction: str, amount: int) -> list[Action]:
    """Turn the mouse wheel over a point by AMOUNT notches, 5 by default."""
    turn = {"scroll_direction": direction, "scroll_amount": amount}
    return [{"action": "scroll", "coordinate": point, **turn}]


@_step("type")
@click.argument("text")
@click.option("--enter", is_flag=True, help="Then press Return.")
def _type(text: str, enter: bool) -> list[Action]:
    """Type text."""
    return [{"action": "type", "text": f"{text}\n" if enter else text}]


@_step("key")
@click.argument("chords", nargs=-1, required=True)
def _key(chords: tuple[str, ...]) -> list[Action]:
    """Press keys or key combinations one after another, such as ctrl+s or Return."""
    return [{"action": "key", "text": chord} for chord in chords]


@_step("wait")
@click.argument("seconds", type=float, default=1)
def _wait(seconds: float) -> list[Action]:
    """Let the desktop run for SECONDS, 1 by default, and then look again."""
    return [{"action": "wait", "duration": seconds}]


@_step("zoom")
@click.argument("region", type=(int, int, int, int), metavar="X0 Y0 X1 Y1")
def _zoom(region: tuple[int, ...]) -> list[Action]:
    """Save a magnified part of the screen, beside the screenshot."""
    return [{"action": "zoom", "region": region}]


@_step("ask")
@click.argument("question")
def _ask(question: str) -> list[Action]:
    """Ask the user, and wait for the answer."""
    return [{"action": "ask", "text": question}]


@_step("done")
@click.argument("text", default="")
def _done(text: str) -> list[Action]:
    """Say that the work is done. The user may come back with more."""
    return [{"action": "done", "text": text}]


@_step("fail")
@click.argument("text", default="")
def _fail(text: str) -> list[Action]:
    """Say that the work cannot be done."""
    return [{"action": "fail", "text": text}]
