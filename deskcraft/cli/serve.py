"""`deskcraft serve`: one service in the foreground, for a container or a service manager."""

import http.client
import os
from contextlib import closing
from typing import NoReturn

import click

from deskcraft import paths
from deskcraft.cli.common import Refused, open_home
from deskcraft.launcher.service_process import environment

_HEARTBEATS = {"worker": ("sessions", "sweep"), "scheduler": ("scheduler",)}


@click.command()
@click.argument("role", type=click.Choice(["web", "worker", "scheduler"]))
@click.option("--host", default="127.0.0.1", help="The address that the web server listens on.")
@click.option("--port", type=click.IntRange(1, 65_535), default=8000, help="The web server's port.")
@click.option("--check", is_flag=True, help="Start nothing. Exit with 0 if the service is healthy.")
def serve(role: str, host: str, port: int, check: bool) -> None:
    """Run one service in the foreground. You provide Redis and the database."""
    if check and role == "web":
        _check_web(port)
        return
    open_home()
    from deskcraft.launcher import programs
    from evaluations.catalog import library
    from evaluations.fleet import health

    if programs.uses_private_redis():
        raise Refused("Set DESKCRAFT_REDIS_URL. Only `deskcraft up` starts a Redis of its own.")
    if check:
        if role == "worker":
            _check_sandbox()
        if silent := [name for name in _HEARTBEATS[role] if not health.is_running(name)]:
            raise click.ClickException(f"No heartbeat from: {', '.join(silent)}.")
    elif role == "web":
        library.bring_up_to_date()
        paths.port_file().write_text(str(port))
        _become(programs.web(host, port).arguments, {})
    elif role == "scheduler":
        _become(programs.scheduler().arguments, {"DESKCRAFT_SWEEPS": "site"})
    else:
        _become_worker()


def _become_worker() -> NoReturn:
    from deskcraft.launcher import programs
    from deskcraft.launcher.locks import hold_for_life

    # This is how `deskcraft run` knows to use these workers rather than start its own.
    if not hold_for_life("services"):
        raise Refused(f"Workers are already running from {paths.home()}.")
    chosen = programs.workers(hand_on=True)
    variables = programs.write_configuration(chosen, paths.home() / "run/supervisord.conf")
    click.echo(f"The workers write their logs to {paths.home() / 'logs'}.", err=True)
    _become(programs.SUPERVISORD, variables | {"DESKCRAFT_SWEEPS": "host"})


def _become(arguments: list[str], variables: dict[str, str]) -> NoReturn:
    with_ours = environment(variables)
    os.chdir(paths.home() / "run")
    os.execve(arguments[0], arguments, with_ours)


def _check_sandbox() -> None:
    from evaluations.fleet import routing
    from vmcontrol.backends.sandbox.diagnosis import try_sandbox

    if routing.usual()[0] == "sandbox" and not (trial := try_sandbox()).ok:
        raise click.ClickException(f"No sandbox can start: {trial.detail}\n{trial.remedy}")


def _check_web(port: int) -> None:
    try:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=10)) as web:
            web.request("GET", "/healthz")
            reply = web.getresponse()
            if reply.status != 200:
                said = reply.read(500).decode(errors="replace")
                raise click.ClickException(f"/healthz answers {reply.status}: {said}")
    except (OSError, http.client.HTTPException) as error:
        raise click.ClickException(f"The web server does not answer: {error}") from None
