"""`deskcraft export`."""

import sys
from pathlib import Path
from typing import Any

import click

from deskcraft.cli.common import Refused, open_home, printable, say
from deskcraft.cli.progress import Progress
from evaluations.exports import BASES, FORMATS, STYLES

_FORMATS = "\b\nFormats:\n" + "\n".join(f"  {name:8} {about}" for name, about in FORMATS.items())
_SESSIONS_WORTH_FOLLOWING = 50


@click.command(epilog=_FORMATS)
@click.option(
    "--format", "format_name", type=click.Choice(list(FORMATS)), default="jsonl", help="The format."
)
@click.option(
    "--style",
    type=click.Choice(list(STYLES)),
    default="neutral",
    help="For sft and dpo: one prompt for every agent, or the agent's own prompts and replies.",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder to write. An earlier export in it is replaced.",
)
@click.option("--study", "studies", multiple=True, metavar="NAME", help="Only this study or run.")
@click.option("--agent", "agents", multiple=True, metavar="NAME", help="Only this agent.")
@click.option(
    "--outcome",
    "outcomes",
    multiple=True,
    type=click.Choice(["passed", "failed", "cancelled", "error"]),
    help="Only sessions with this outcome, by their latest check.",
)
@click.option(
    "--rating",
    "ratings",
    multiple=True,
    metavar="[KEY=]ANSWER",
    help="Only sessions that some rater gave this answer, such as yes or collaboration=5.",
)
@click.option("--session", "sessions", type=click.UUID, multiple=True, help="Only this session.")
@click.option(
    "--assisted",
    type=click.BOOL,
    metavar="yes|no",
    help="Only sessions that a person drove or rewound, or only the others.",
)
@click.option(
    "--basis",
    "bases",
    multiple=True,
    type=click.Choice(list(BASES)),
    help="For sft, dpo and parquet: only decisions that count as good for this reason.",
)
@click.option(
    "--secret-files",
    is_flag=True,
    help="Include the images and files of sessions that had secrets, which may show them.",
)
def export(format_name: str, out: Path, **filters: Any) -> None:
    """Write the sessions that have ended as a dataset.

    Each filter can be repeated, and a session must match one value of each filter that is given.
    """
    open_home()
    from evaluations.exports.folders import FolderRefusedError
    from evaluations.exports.jsonl import SESSIONS_FILE
    from evaluations.exports.selection import Selection, SelectionError
    from evaluations.exports.writer import write_export

    selection = Selection(**filters)
    try:
        selection.check(format_name)
        out.mkdir(parents=True, exist_ok=True)
    except SelectionError as error:
        raise Refused(printable(str(error))) from None
    except OSError as error:
        raise Refused(f"{out} cannot be made: {error.strerror}.") from None

    try:
        with Progress(sys.stderr, fewest=_SESSIONS_WORTH_FOLLOWING) as progress:
            written = write_export(format_name, selection, out, progress.report)
    except FolderRefusedError as error:
        raise Refused(str(error)) from None
    except OSError as error:
        raise click.ClickException(f"The export failed: {error}") from None
    for note in written.notes:
        say(note)
    say(f"Wrote {written.summary} to {out / SESSIONS_FILE if format_name == 'jsonl' else out}.")
