"""`deskcraft up` and `deskcraft link`."""

import os
import socket

import click

from deskcraft import paths
from deskcraft.cli.common import DEFAULT_PORT, Refused, open_home, say, site_address
from deskcraft.launcher.locks import is_held, lock_soon
from deskcraft.launcher.stop_signals import interrupt_on_stop_signals

FIRST_ACCOUNT = "admin"


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    help=f"The web server's port. Default: {DEFAULT_PORT}, or any free port if that is taken.",
)
def up(port: int | None) -> None:
    """Start Redis, the workers and the web server on 127.0.0.1, and print a sign-in link."""
    open_home()
    from deskcraft.launcher import services
    from evaluations.catalog import library

    interrupt_on_stop_signals()
    with lock_soon("services") as alone:
        if not alone and is_held("keeper"):
            raise Refused(
                f"A run or an audit has started workers from {paths.home()}. Wait for it, "
                "or stop it with Ctrl+C: its command goes on from there, also beside `up`."
            )
        if not alone:
            raise Refused(
                f"Deskcraft is already running from {paths.home()}. "
                "`deskcraft link` prints a new sign-in link."
            )
        port = _usable_port(port)
        library.bring_up_to_date()
        paths.port_file().write_text(str(port))
        say("Starting Deskcraft…")
        _say_what_resumes()
        try:
            with services.running(port) as supervisor:
                _announce()
                supervisor.wait()
                raise services.ServicesError(f"supervisord stopped. See {paths.home() / 'logs'}.")
        except KeyboardInterrupt:
            say("\nDeskcraft has stopped.")
        except (services.ServicesError, paths.HomeError) as error:
            raise click.ClickException(str(error)) from None
        finally:
            paths.port_file().unlink(missing_ok=True)


@click.command()
@click.argument("username", required=False)
def link(username: str | None) -> None:
    """Print a one-time sign-in link for USERNAME, or by default for the first superuser."""
    open_home()
    click.echo(_sign_in_link(username))


def _say_what_resumes() -> None:
    from deskcraft.cli.run_output import resuming
    from evaluations.models import Assignment
    from evaluations.studies import scheduler

    scheduler.settle()
    for study in scheduler.fed_by_workers():
        if study.assignments.filter(kind="automatic", status__in=Assignment.UNFINISHED).exists():
            say(resuming(study))


def _announce() -> None:
    from evaluations.fleet import backends

    click.echo(f"\nDeskcraft is ready. Sign in:\n\n    {_sign_in_link(None)}\n")
    for finding in backends.backend("sandbox").diagnose():
        if not finding.ok:
            say(f"Sessions may fail. {finding.subject}: {finding.detail} {finding.remedy}")
    if not os.environ.get("ANTHROPIC_API_KEY"):
        say("ANTHROPIC_API_KEY is not set, so only the scripted agents are offered.")
    say(f"Data and logs are in {paths.home()}. Ctrl+C stops everything.")


def _sign_in_link(username: str | None) -> str:
    from django.contrib.auth.models import User

    from frontend.sign_in_links import link_path

    if not (username or User.objects.filter(is_superuser=True).exists()):
        User.objects.create_superuser(FIRST_ACCOUNT)
    accounts = User.objects.filter(is_active=True).order_by("id")
    chosen = accounts.filter(username=username) if username else accounts.filter(is_superuser=True)
    if not (user := chosen.first()):
        raise Refused(f"There is no active account for {username or 'a superuser'}.")
    return site_address()[0] + link_path(user)


def _usable_port(asked: int | None) -> int:
    try:
        with socket.create_server(("127.0.0.1", DEFAULT_PORT if asked is None else asked)) as trial:
            return int(trial.getsockname()[1])
    except OSError as error:
        if asked is None:
            return _usable_port(0)
        reason = os.strerror(error.errno or 0)
        raise Refused(
            f"Port {asked} cannot be used: {reason}. Choose another with --port."
        ) from None
