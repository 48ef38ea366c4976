"""`deskcraft scanner run` and `propose`, which pay a model. The command itself does the work."""

import json
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from deskcraft.cli.common import Refused, echo_table, open_home, printable, refusing, say
from deskcraft.cli.progress import Progress

if TYPE_CHECKING:
    from evaluations.models import Scan, Scanner, TagProposal
    from evaluations.scanners.quotes import Quote

INTERRUPTED = 130
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def _paying_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        json_option,
        click.option("--budget-tokens", type=int, help="The most tokens to use."),
        click.option("--budget", type=float, metavar="DOLLARS", help="The most money to spend."),
        click.option("--seed", type=click.IntRange(0, 10**9), default=1, help="For the sample."),
        click.option("--user", "users", multiple=True, metavar="KIND", help="Only such a user."),
        click.option("--pack", "packs", multiple=True, metavar="NAME", help="Only this pack."),
        click.option("--agent", "agents", multiple=True, metavar="NAME", help="Only this agent."),
        click.option("--study", "studies", multiple=True, metavar="NAME", help="Only this study."),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("name")
@click.option(
    "--outcome",
    "outcomes",
    multiple=True,
    type=click.Choice(["passed", "failed", "cancelled", "error"]),
    help="Only sessions with this outcome, by their latest check.",
)
@click.option("--reviewed", is_flag=True, help="Only sessions that are marked as reviewed.")
@click.option("--sample", type=click.IntRange(1, 10**6), help="Only so many, drawn at random.")
@_paying_options
def run(
    name: str, budget: float | None, budget_tokens: int | None, *, as_json: bool, **scope: Any
) -> None:
    """Show what a scan would cost and, given a budget, make it.

    Run it again to resume, and to retry failed calls: no answer is paid for twice.
    """
    with scanner_input():
        from evaluations.scanners import overview, quotes
        from evaluations.scanners.scope import ScanScope

        scanner = find_scanner(name)
        quote = quotes.of_scan(scanner, ScanScope(**scope), None)
        with _paying(quote, budget, budget_tokens, as_json=as_json) as (scan, data):
            shown = overview.of_one(scanner, None)
            data["scanner"] = shown.as_data()
            if scan and not as_json:
                counts = "{yes:,} yes, {no:,} no, {failed:,} failed".format(**shown.tally)
                click.echo(printable(f"Model-labelled answers: {counts}. {shown.accuracy}"))


@click.command()
@click.option("--model", required=True, metavar="NAME", help="The stored model to ask.")
@click.option("--sample", type=click.IntRange(1, 40), default=20, help="How many failures.")
@_paying_options
def propose(
    model: str, budget: float | None, budget_tokens: int | None, *, as_json: bool, **scope: Any
) -> None:
    """Show what it would cost to have tags proposed from failures and, given a budget, ask."""
    with scanner_input():
        from evaluations.scanners import editing, proposals, quotes
        from evaluations.scanners.scope import ScanScope

        quote = quotes.of_proposal(editing.model_named(model), ScanScope(**scope), None)
        with _paying(quote, budget, budget_tokens, as_json=as_json) as (scan, data):
            found = list(scan.proposals.all()) if scan else []
            data["proposals"] = [proposals.as_data(each) for each in found]
            if found and not as_json:
                echo_proposals(found)


@contextmanager
def _paying(
    quote: "Quote", cost: float | None, tokens: int | None, *, as_json: bool
) -> Iterator[tuple["Scan | None", dict[str, Any]]]:
    """Gives the scan once it has ended, if one was made, and the JSON for the caller to add to."""
    from evaluations.scanners.scans import Progress as Standing

    for line in (quote.summary, *quote.notes):
        click.echo(printable(line), err=as_json)
    scan, was_interrupted = None, False
    if quote.sessions and cost is None and tokens is None:
        most = quote.suggested
        option = f"--budget {most.cost:.2f}" if most.cost else f"--budget-tokens {most.tokens}"
        say(f"{quote.headroom}\nNothing was sent. To go ahead, add a budget, such as: {option}")
    elif quote.sessions:
        scan, was_interrupted = _scan_here(quote, cost, tokens)
    standing = scan and Standing(scan, quote.scope)
    if standing:
        click.echo(f"{standing}. {standing.spending}.", err=as_json)
        if standing.state == "budget":
            say("The rest does not cover what the next request could use. Run it again to go on.")
    data = {"cost": quote.as_data(), "scan": standing and standing.as_data()}
    yield scan, data
    if as_json:
        click.echo(json.dumps(data))
    if was_interrupted:
        sys.exit(INTERRUPTED)
    if scan and scan.error:
        raise click.ClickException(printable(scan.error))


def _scan_here(quote: "Quote", cost: float | None, tokens: int | None) -> tuple["Scan", bool]:
    from evaluations.agents.base import AgentConfigError
    from evaluations.agents.registry import create_asker
    from evaluations.models import Scan
    from evaluations.scanners import job, scans
    from evaluations.scanners.amounts import Budget

    with refusing(AgentConfigError):
        create_asker(quote.config)
    scan = scans.start(quote, Budget(tokens, cost), None, by_workers=False)
    row = Scan.objects.filter(pk=scan.pk)
    signals: list[int] = []

    def note_signal(number: int, _: object) -> None:
        if signals:
            raise KeyboardInterrupt
        signals.append(number)
        say("Stopping after the requests under way. Ctrl+C again drops their answers.")

    def must_leave() -> bool:
        for done in row.values_list("done", flat=True):
            progress.report("Traces", done, scan.total)
        return bool(signals)

    before = {each: signal.signal(each, note_signal) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        with Progress(sys.stderr, fewest=2) as progress:
            job.run_here(scan, must_leave)
    except KeyboardInterrupt:
        row.update(heard_at=None)
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
    scans.stop(scan)
    if not (ended := row.first()):
        raise click.ClickException("The scan was deleted meanwhile.")
    return ended, bool(signals)


@contextmanager
def scanner_input() -> Iterator[None]:
    open_home()
    from evaluations.scanners.errors import ScannerRefusedError

    try:
        yield
    except ScannerRefusedError as error:
        raise Refused(printable(str(error))) from None


def find_scanner(name: str) -> "Scanner":
    from evaluations.models import Scanner

    if not (name.isascii() and (found := Scanner.objects.filter(name=name).first())):
        known = ", ".join(Scanner.objects.values_list("name", flat=True)) or "none"
        raise Refused(f"{name!r} is not one of the scanners: {known}.")
    return found


def echo_proposals(proposals: Iterable["TagProposal"]) -> None:
    rows = ([each.pk, each.name, each.state, each.description] for each in proposals)
    echo_table([["Number", "Tag (model-labelled)", "State", "Description"], *rows])
