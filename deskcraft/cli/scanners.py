"""`deskcraft scanner`: making scanners, and reading what they found."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from deskcraft.cli.common import Refused, echo_table, printable, say
from deskcraft.cli.scanning import (
    echo_proposals,
    find_scanner,
    json_option,
    propose,
    run,
    scanner_input,
)

if TYPE_CHECKING:
    from evaluations.models import TagProposal

_SCREENS = click.Choice(["flagged", "last", "spread", "none"])
_HELP = {
    "question": "One that is answered with yes or no.",
    "model": "The stored model that answers.",
    "screens": "Which screens it is shown, up to four. All choices but none include the last.",
    "tag": "The tag against which its precision and recall are measured.",
}


@click.group(commands=[run, propose])
def scanner() -> None:
    """Put a question to a stored model about each trace.

    All that a scanner says is model-labelled, and changes no outcome.
    """


@scanner.command()
@click.argument("name")
@click.option("--question", required=True, help=_HELP["question"])
@click.option("--model", required=True, metavar="NAME", help=_HELP["model"])
@click.option("--screens", type=_SCREENS, default="flagged", help=_HELP["screens"])
@click.option("--tag", default="", metavar="NAME", help=_HELP["tag"])
def create(**parts: str) -> None:
    """Make a scanner called NAME. Nothing is sent."""
    with scanner_input():
        from evaluations.scanners import editing

        made = editing.create(**parts)
    say(f"Made {made}. See its cost with: deskcraft scanner run {made}")


@scanner.command()
@click.argument("name")
@click.option("--question", help=_HELP["question"])
@click.option("--model", metavar="NAME", help=_HELP["model"])
@click.option("--screens", type=_SCREENS, help=_HELP["screens"])
@click.option("--tag", metavar="NAME", help=f"{_HELP['tag']} Empty for none.")
def change(name: str, **parts: str | None) -> None:
    """Change a scanner. Another question, model or choice of screens sets its answers aside."""
    with scanner_input():
        from evaluations.scanners import editing

        editing.change(find_scanner(name), **parts)


@scanner.command()
@click.argument("name")
def delete(name: str) -> None:
    """Delete a scanner, with its answers and its findings."""
    with scanner_input():
        from evaluations.scanners import editing

        editing.delete(find_scanner(name))


@scanner.command()
@click.argument("name")
def stop(name: str) -> None:
    """Stop a scanner's scan, wherever it runs. The answers under way are stored first."""
    with scanner_input():
        from evaluations.scanners import scans

        for scan in find_scanner(name).scans.unfinished():
            scans.stop(scan)


@scanner.command(name="list")
@json_option
def list_scanners(*, as_json: bool) -> None:
    """List the scanners, with their counts of answers and their precision and recall."""
    with scanner_input():
        from evaluations.models import Scanner
        from evaluations.scanners import overview

    found = overview.of(Scanner.objects.all(), None)
    if as_json:
        click.echo(json.dumps({"scanners": [each.as_data() for each in found]}))
    elif found:
        rows = (
            [e.scanner, *e.tally.values(), e.scan.label if e.scan else "Not run", e.accuracy]
            for e in found
        )
        head = ["Scanner (model-labelled)", "Yes", "No", "Failed", "Scan", "Against people's tags"]
        echo_table([head, *rows])
    else:
        say("There are no scanners. Make one with: deskcraft scanner create")


@scanner.command()
@click.argument("name")
@click.option("--only", type=click.Choice(["yes", "no", "failed"]), help="Only such answers.")
@click.option("--csv", "as_csv", is_flag=True, help="Print a CSV table.")
@json_option
def answers(name: str, only: str | None, *, as_csv: bool, as_json: bool) -> None:
    """Print a scanner's answers, with the steps that they cite, and its failed calls."""
    with scanner_input():
        from evaluations.scanners import answers as stored
        from evaluations.text import write_csv

    found = stored.listed(find_scanner(name), None, only or "")
    if as_json:
        click.echo(json.dumps({"answers": [stored.as_data(each) for each in found]}))
    elif as_csv:
        write_csv(sys.stdout, stored.as_rows(found))
    else:
        rows = (
            [e.session_id, e.state, " ".join(map(str, e.steps)), e.explanation or e.error]
            for e in found
        )
        echo_table([["Session", "Answer (model-labelled)", "Steps", "Why"], *rows])


@scanner.command()
@json_option
def proposals(*, as_json: bool) -> None:
    """List the tags that models have proposed."""
    with scanner_input():
        from evaluations.scanners.proposals import as_data, visible

    if as_json:
        click.echo(json.dumps({"proposals": [as_data(each) for each in visible(None)]}))
    else:
        echo_proposals(visible(None))


@scanner.command()
@click.argument("number", type=click.IntRange(1, 2**31))
@click.option("--name", default="", help="For the tag, in place of the proposed one.")
@click.option("--scanner", "with_scanner", is_flag=True, help="Also make a scanner for it.")
def accept(number: int, **how: Any) -> None:
    """Make a tag of the proposal with this NUMBER. It is put on no session."""
    with _deciding(number) as proposal:
        from evaluations.scanners.proposals import accept as make_tag

        made = make_tag(proposal, **how)
    more = f" See its scanner's cost with: deskcraft scanner run {made}" if made else ""
    say(printable(f"The tag is {proposal.tag}.{more}"))


@scanner.command()
@click.argument("number", type=click.IntRange(1, 2**31))
def drop(number: int) -> None:
    """Drop the proposal with this NUMBER."""
    with _deciding(number) as proposal:
        from evaluations.scanners.proposals import drop as drop_it

        drop_it(proposal)


@contextmanager
def _deciding(number: int) -> Iterator["TagProposal"]:
    with scanner_input():
        from evaluations.scanners.proposals import visible

        if not (proposal := visible(None).filter(pk=number).first()):
            raise Refused(f"There is no proposal {number}. See: deskcraft scanner proposals")
        yield proposal
