"""`deskcraft solution`: turning a finished session into a script."""

from typing import TYPE_CHECKING
from uuid import UUID

import click

from deskcraft.cli.common import Refused, open_home, refusing, say
from evaluations.text import counted

if TYPE_CHECKING:
    from evaluations.models import Session


@click.group()
def solution() -> None:
    """Turn a finished session into a script, or into its task's solution."""


@solution.command()
@click.argument("session_id", metavar="SESSION", type=click.UUID)
def show(session_id: UUID) -> None:
    """Print an ended session's steps as a script, which `run --agent script:FILE` can play."""
    session = _find(session_id)
    from evaluations.catalog.solutions import SolutionRefusedError, script_text, session_script

    with refusing(SolutionRefusedError):
        click.echo(script_text(session_script(session)), nl=False)


@solution.command()
@click.argument("session_id", metavar="SESSION", type=click.UUID)
def save(session_id: UUID) -> None:
    """Save an ended session's steps as its task's solution, in a new version of the pack."""
    session = _find(session_id)
    from evaluations.catalog.solutions import SolutionRefusedError, save_as_solution, session_script
    from evaluations.sessions.control import default_limits

    with refusing(SolutionRefusedError):
        pack = save_as_solution(session)
    steps = len(session_script(session))
    click.echo(f"Saved {counted(steps, 'step')} as the solution in {pack}.")
    if session.outcome != "passed":
        say(f"The session's outcome was {session.outcome}, so this solution may not pass.")
    if steps >= default_limits().steps:
        say(f"To play it to its end, give --max-steps {steps + session.task.phases}.")


def _find(session_id: UUID) -> "Session":
    open_home()
    from evaluations.models import Session

    try:
        return Session.objects.get(id=session_id)
    except Session.DoesNotExist:
        raise Refused(f"There is no session {session_id}.") from None
