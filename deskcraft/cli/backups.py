"""`deskcraft backup`, `restore` and `verify`."""

import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from deskcraft.cli.common import Refused, open_home, printable, say
from deskcraft.cli.progress import Progress
from deskcraft.launcher.locks import lock
from evaluations.text import counted

if TYPE_CHECKING:
    from evaluations.ops.backup.verification import Verdict

_FOLDER = click.Path(file_okay=False, exists=True, path_type=Path)
_WORTH_FOLLOWING = 1000


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--forget", is_flag=True, help="Delete the earlier states that the backup has kept.")
def backup(folder: Path, forget: bool) -> None:
    """Save the database and every stored file to FOLDER, or bring the backup there up to date."""
    open_home()
    from evaluations.ops.backup.create import back_up

    with _working("The backup") as progress:
        verdict, states = back_up(folder, progress, forget=forget)
    for state in states:
        own = ", ".join(f"{kind}: {count:,}" for kind, count in state.only_here.items())
        deleted = f", with what was deleted since ({own})" if own else ""
        say(f"Kept the earlier state {state.name}{deleted}.")
    _conclude(f"Backed up {_counts(verdict)} to {folder}", verdict.problems)


@click.command()
@click.argument("folder", type=_FOLDER)
@click.option("--state", default="", help="Restore an earlier state, by the name `backup` printed.")
@click.option(
    "--replacing",
    type=_FOLDER,
    metavar="HOME",
    help="The old installation's home. Withdrawals and purges made since the backup are repeated.",
)
def restore(folder: Path, state: str, replacing: Path | None) -> None:
    """Fill a new installation from the backup in FOLDER, and verify it."""
    open_home()
    from evaluations.ops.backup import restore, verification

    with lock("services", wait=False) as stopped, _working("The restore") as progress:
        if not stopped:
            raise Refused("Deskcraft is running from this home. Stop it first.")
        if replacing:
            restore.take_withdrawals(replacing)
        restore.restore(folder, progress, state)
        verdict = verification.verify(progress)
    _conclude(f"Restored and verified {_counts(verdict)}", verdict.problems)


@click.command()
@click.argument("folder", type=_FOLDER, required=False)
def verify(folder: Path | None) -> None:
    """Check every trace and file of this installation, or the files of the backup in FOLDER."""
    open_home()
    from evaluations.ops.backup import verification
    from evaluations.ops.backup.folder import faults, read_all_sums

    with _working("The check") as progress:
        if folder:
            sums = read_all_sums(folder)
            checked = f"the backup's {len(sums):,} files"
            problems = [f"{path} {fault}" for path, fault in faults(folder, sums, progress).items()]
        else:
            verdict = verification.verify(progress)
            checked, problems = _counts(verdict), verdict.problems
    _conclude(f"Verified {checked}", problems)


@contextmanager
def _working(what: str) -> Iterator[Callable[[str, int, int], None]]:
    from django.db import DatabaseError

    from evaluations.ops.backup.folder import BackupRefusedError

    try:
        with Progress(sys.stderr, fewest=_WORTH_FOLLOWING) as progress:
            yield progress.report
    except BackupRefusedError as error:
        raise Refused(printable(str(error))) from None
    except (OSError, DatabaseError, sqlite3.Error) as error:
        raise click.ClickException(f"{what} failed: {error}") from None


def _counts(verdict: "Verdict") -> str:
    return f"{counted(verdict.sessions, 'session')} and {counted(verdict.files, 'file')}"


def _conclude(done: str, problems: list[str]) -> None:
    for problem in problems:
        click.echo(printable(problem))
    if problems:
        raise click.ClickException(f"{done}, and found {counted(len(problems), 'problem')}.")
    say(f"{done}.")
