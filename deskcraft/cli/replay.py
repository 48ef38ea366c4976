"""`deskcraft export-replay`."""

from pathlib import Path
from uuid import UUID

import click

from deskcraft.cli.common import Refused, open_home, say


@click.command("export-replay")
@click.argument("session_id", metavar="SESSION", type=click.UUID)
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The HTML file."
)
def export_replay(session_id: UUID, out: Path) -> None:
    """Write one session's replay as a single HTML file that works offline."""
    open_home()
    from evaluations.models import Session
    from evaluations.sessions.exportable import exportable
    from evaluations.visibility.access import OPERATOR
    from frontend.saved_replay import ReplayTooLargeError, replay_html

    session = exportable(Session.objects.filter(id=session_id)).first()
    if session is None:
        raise Refused(f"There is no session {session_id}, or it was withdrawn.")
    draft = out.with_name(f"{out.name}.part")
    try:
        draft.write_text(replay_html(session, OPERATOR), encoding="utf-8")
        draft.replace(out)
    except ReplayTooLargeError as error:
        raise Refused(str(error)) from None
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise click.ClickException(f"{out} cannot be written: {error.strerror}.") from None
    say(f"Wrote {out}.")
