"""`deskcraft machine`: machines of your own, for the `attach` desktop."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from deskcraft.cli.common import Refused, echo_table, failing, refusing, say
from deskcraft.paths import HomeError, home
from vmcontrol.errors import DesktopError

if TYPE_CHECKING:
    from vmcontrol.backends.attach import AttachBackend
    from vmcontrol.interfaces import ImageInfo

_SECONDS = click.IntRange(1, 3600)


@click.group()
def machine() -> None:
    """Attach machines of your own, over VNC."""


@machine.command()
@click.argument("name")
@click.option("--vnc", required=True, metavar="HOST:PORT", help="Its VNC server (port 5900).")
@click.option("--guest", required=True, metavar="URL", help="Its guest server (port 5000).")
@click.option(
    "--ask-password",
    is_flag=True,
    help="Ask for the VNC password, or read it from a pipe.",
)
@click.option("--reset", default="", metavar="COMMAND", help="Runs here before each session.")
@click.option("--reset-seconds", type=_SECONDS, default=300, help="How long the reset may take.")
@click.option("--ready-seconds", type=_SECONDS, default=300, help="How long booting may take.")
@click.option(
    "--can",
    "capabilities",
    type=click.Choice(["network", "sudo"]),
    multiple=True,
    help="What tasks may rely on. Deskcraft neither checks nor enforces it. Repeatable.",
)
def add(name: str, ask_password: bool, **settings: object) -> None:
    """Store a machine's addresses and settings, without contacting it."""
    from pydantic import ValidationError

    from vmcontrol.actions import describe_problems
    from vmcontrol.backends.attach import Machine

    password = _read_password() if ask_password else ""
    try:
        added = Machine.model_validate({"name": name, "password": password, **settings})
    except ValidationError as error:
        raise Refused(describe_problems(error)) from None
    with _backend() as backend:
        backend.add(added)
    click.echo(f"Added {name}. Try it with `deskcraft machine test {name}`.")
    if not added.reset:
        say("It has no reset command, so each session finds it as the last one left it.")


@machine.command("list")
def list_() -> None:
    """List the machines, with who is using each and why its last start failed."""
    with _backend() as backend:
        machines = backend.images()
    if machines:
        echo_table((info.name, _summary(info)) for info in machines)
    else:
        say("There are no machines. Add one with `deskcraft machine add`.")


@machine.command()
@click.argument("name")
@click.option("--force", is_flag=True, help="Remove it even from a session, which then fails.")
def remove(name: str, force: bool) -> None:
    """Forget a machine and its password. The machine itself is left as it is."""
    with _backend() as backend:
        backend.remove(name, force=force)
    click.echo(f"Removed {name}.")


@machine.command("test")
@click.argument("name")
def try_out(name: str) -> None:
    """Reset a machine as a session would, and try its screen, input, commands and files."""
    from vmcontrol.backends.attach.inspection import inspect
    from vmcontrol.errors import NoRoomError
    from vmcontrol.interfaces import DesktopSpec

    with _backend() as backend:
        backend.room(DesktopSpec(image=name))
    say(f"Starting {name}…")
    findings = []
    with failing(DesktopError), refusing(NoRoomError), backend.borrow(name) as desktop:
        for finding in inspect(desktop):
            click.echo(f"{'ok' if finding.ok else 'FAIL':5} {finding.subject}: {finding.detail}")
            findings.append(finding)
    if not all(finding.ok for finding in findings):
        sys.exit(1)


@contextmanager
def _backend() -> Iterator["AttachBackend"]:
    from vmcontrol.backends.attach import AttachBackend

    with refusing(DesktopError, HomeError):
        yield AttachBackend(home() / "machines")


def _read_password() -> str:
    """Never from an argument, which other accounts and the shell's history would see."""
    from vmcontrol.rfb.security import PASSWORD_BYTES

    if sys.stdin.isatty():
        password: str = click.prompt("VNC password", hide_input=True, err=True)
    elif not (password := sys.stdin.readline().rstrip("\r\n")):
        raise Refused("no password came on standard input")
    if len(password.encode(errors="replace")) > PASSWORD_BYTES:
        say(f"VNC checks only the first {PASSWORD_BYTES} bytes of a password.")
    return password


def _summary(info: "ImageInfo") -> str:
    can = f"  (can: {', '.join(sorted(info.capabilities))})" if info.capabilities else ""
    return f"{info.problem or info.detail}{can}"
