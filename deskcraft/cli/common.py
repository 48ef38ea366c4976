"""What the commands share."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from deskcraft.launcher.locks import is_held, lock
from deskcraft.loading import loading
from deskcraft.paths import HomeError, port_file
from deskcraft.refusal import Refused as Refused
from deskcraft.refusal import printable as printable
from deskcraft.variables import VariableError

DEFAULT_PORT = 8000


@contextmanager
def refusing(*kinds: type[Exception]) -> Iterator[None]:
    """These errors are faults of the input, and their messages are fit to print."""
    try:
        yield
    except kinds as error:
        raise Refused(str(error)) from None


@contextmanager
def failing(*kinds: type[Exception]) -> Iterator[None]:
    """As `refusing`, for faults of the system."""
    try:
        yield
    except kinds as error:
        raise click.ClickException(str(error)) from None


class _Desktops(click.Choice[str]):
    """The backends are slow to load, so their names are read only when they are needed."""

    def __init__(self) -> None:
        self.case_sensitive = True

    @property
    def choices(self) -> Sequence[str]:  # type: ignore[override]
        from evaluations.fleet.backends import AUTO, KINDS

        return (AUTO, *KINDS)


desktop_option = click.option(
    "--desktop",
    type=_Desktops(),
    help="The kind of desktop. `auto` gives each task a sandbox if that meets its needs, and "
    "otherwise a virtual machine. Default: DESKCRAFT_DESKTOP.",
)
python_option = click.option(
    "--agent-python",
    metavar="PATH",
    help="The interpreter that has the class's own libraries. Default: Deskcraft's.",
)
subset_option = click.option(
    "--subset",
    metavar="INDEX",
    help="Only the tasks that an index file lists: the pack's own, such as test_small, or a path.",
)
trust_option = click.option(
    "--trust-checkers",
    is_flag=True,
    help="Trust this version of the pack from now on: its own checking code may run, "
    "and its tasks get the domains and secrets that they name.",
)


def open_home() -> None:
    """Set Django up, creating and migrating `DESKCRAFT_HOME` on first use."""
    with loading():
        _set_up_django()


def _set_up_django() -> None:
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.db import DatabaseError, connection

    from evaluations.store import schema

    # A shell that is set up for another Django project must not lend it its database.
    os.environ["DJANGO_SETTINGS_MODULE"] = "deskcraft.settings"
    try:
        django.setup()
        with lock("migrate"):
            if connection.vendor == "postgresql":
                # The file lock does not reach other hosts.
                connection.cursor().execute("SELECT pg_advisory_lock(hashtext('migrate'))")
            schema.bring_up_to_date()
            if connection.vendor == "postgresql":
                connection.cursor().execute("SELECT pg_advisory_unlock(hashtext('migrate'))")
    except (HomeError, ImproperlyConfigured, VariableError) as error:
        raise Refused(str(error)) from None
    except DatabaseError as error:
        raise click.ClickException(f"The database cannot be opened: {error}") from None


def site_address() -> tuple[str, bool]:
    """Where the pages are, or will be, and whether they are being served."""
    from django.conf import settings

    is_up = port_file().exists() and is_held("services") and not is_held("keeper")
    local = f"http://127.0.0.1:{port_file().read_text() if port_file().exists() else DEFAULT_PORT}"
    return (settings.DESKCRAFT_URL, True) if settings.DESKCRAFT_URL else (local, is_up)


def say(text: str) -> None:
    """Progress goes to standard error, which leaves standard output to results."""
    click.echo(text, err=True)


def echo_table(rows: Iterable[Iterable[object]], align: Sequence[str] | None = None) -> None:
    """Print aligned columns, never wrapped or cut."""
    from tabulate import tabulate

    cells = [[printable(str(cell)) for cell in row] for row in rows]
    click.echo(tabulate(cells, tablefmt="plain", disable_numparse=True, colalign=align))
