"""`deskcraft discard`."""

import time
from typing import TYPE_CHECKING

import click

from deskcraft.cli.common import Refused, open_home, printable, refusing, say
from deskcraft.launcher import locks
from evaluations.text import counted

if TYPE_CHECKING:
    from evaluations.models import Study

_POLL_SECONDS = 0.2


@click.command()
@click.argument("name")
def discard(name: str) -> None:
    """Delete an unfinished run with its sessions, so that its command starts afresh.

    Its trials leave the results, the finished ones too. This cannot be undone.
    """
    open_home()
    from evaluations.studies import runs
    from evaluations.studies.design import StudyRefusedError

    with refusing(StudyRefusedError):
        run = runs.to_discard(name)
        with locks.lock(lock := f"run-{run.pk}", wait=False) as is_free:
            if not is_free:
                raise Refused(f"Another command is running {run}. Stop that first.")
            sessions = run.own_sessions.count()
            _delete(run)
            locks.path_of(lock).unlink()
    click.echo(printable(f"Discarded the run {name}, with {counted(sessions, 'session')}."))


def _delete(run: "Study") -> None:
    from deskcraft.cli import task_batch
    from evaluations.protocol.plan import AgentConfig
    from evaluations.studies import deleting, lifecycle

    live = run.own_sessions.exclude(stage="ended")
    # First, or the workers would go on with the run's sessions, at its model's price.
    lifecycle.cancel(run)
    # A session that a killed command left needs a worker to end it, and to destroy its desktop.
    with task_batch.workers(AgentConfig(kind="noop")) as workers:
        if live.exists():
            say("Waiting for its sessions to stop…")
        while live.exists():
            workers.keep_up()
            time.sleep(_POLL_SECONDS)
        deleting.delete_study(run)
        deleting.finish_deletions()
