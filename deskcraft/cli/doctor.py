"""`deskcraft doctor`."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from deskcraft import paths
from deskcraft.cli.common import open_home

if TYPE_CHECKING:
    from vmcontrol.interfaces import Diagnosis

LOW_DISK_BYTES = 2**30


@click.command()
def doctor() -> None:
    """Say what works on this machine, and how to fix what does not.

    It checks the services, the sandbox, libvirt, KVM, disk space, images and attached machines.
    A line marked `note` is about something optional, and does not make the command fail.
    """
    open_home()
    findings = list(_findings())
    for finding in findings:
        click.echo(f"{_mark(finding)}  {finding.subject}: {finding.detail}")
        if finding.remedy and not finding.ok:
            click.echo(f"      Fix: {finding.remedy}")
    if os.environ.get("ANTHROPIC_API_KEY"):
        click.echo("note  Claude: ANTHROPIC_API_KEY is set. It has not been tried.")
    else:
        click.echo("note  Claude: set ANTHROPIC_API_KEY to use it. Scripted agents need no key.")
    if not all(finding.ok or finding.optional for finding in findings):
        raise click.exceptions.Exit(1)


def _mark(finding: "Diagnosis") -> str:
    if finding.ok:
        return click.style("ok  ", fg="green")
    return "note" if finding.optional else click.style("FAIL", fg="red")


def _findings() -> Iterator["Diagnosis"]:
    from django.db import connection

    from deskcraft.launcher import programs
    from deskcraft.launcher.locks import lock
    from evaluations.fleet import backends, health
    from vmcontrol.interfaces import Diagnosis
    from vmcontrol.proxy import control

    free = shutil.disk_usage(paths.home()).free
    yield Diagnosis(
        "Data",
        free >= LOW_DISK_BYTES,
        f"{paths.home()}, with {free / 2**30:.1f} GiB free",
        "Free some space, or set DESKCRAFT_HOME to a folder on another disk.",
    )
    yield Diagnosis("Database", True, f"{connection.display_name}, migrated")
    if programs.uses_private_redis():
        server = programs.redis_server()
        remedy = "sudo apt-get install redis-server"
        yield Diagnosis("Redis", bool(server), server or "not installed", remedy)
    with lock("services", wait=False) as stopped:
        problems = [] if stopped else health.problems()
    detail = "not running; `deskcraft up` starts them" if stopped else " ".join(problems)
    yield Diagnosis("Services", not problems, detail or "running", f"See {paths.home() / 'logs'}.")
    for name in backends.KINDS:
        yield from _diagnose_backend(name)
    yield control.diagnose()
    yield _diagnose_default()


def _diagnose_backend(name: str) -> list["Diagnosis"]:
    from django.conf import settings

    from evaluations.fleet import backends, hosts
    from evaluations.sessions import queueing
    from vmcontrol.errors import DesktopError
    from vmcontrol.interfaces import Diagnosis

    backend = backends.backend(name)
    try:
        return backend.diagnose()
    except (DesktopError, OSError) as error:
        return [Diagnosis(backends.label(name), False, str(error))]
    finally:
        # A session that is starting needs the backend's helpers before it has a desktop.
        with queueing.held(), contextlib.suppress(DesktopError, OSError):
            if not hosts.sessions_on(settings.DESKCRAFT_HOST).filter(desktop_backend=name).exists():
                backend.shut_down()


def _diagnose_default() -> "Diagnosis":
    from django.conf import settings

    from evaluations.fleet.offers import probe
    from vmcontrol.interfaces import Diagnosis

    name = settings.DESKCRAFT_DESKTOP
    problem = probe(name, "").problem
    remedy = "Mend that, or set DESKCRAFT_DESKTOP to another."
    return Diagnosis("Default desktop", not problem, problem or name, remedy)
