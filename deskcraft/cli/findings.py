"""`deskcraft findings`."""

import json
from collections.abc import Sequence

import click

from deskcraft.cli.common import open_home, say
from deskcraft.cli.report import chosen_results, result_filters


@click.command()
@result_filters
@click.option(
    "--json", "as_json", is_flag=True, help="Print each session's findings too, as one JSON object."
)
def findings(*, as_json: bool, **filters: Sequence[str]) -> None:
    """Count flags, tags and scanners' findings by agent, commonest first.

    The filters and --pool can each be repeated.
    """
    open_home()
    from evaluations.analysis.table_text import as_text
    from evaluations.findings import listing

    results = chosen_results(filters)
    if as_json:
        click.echo(json.dumps(listing.overview(results)))
    elif not results.outcomes_by_agent:
        say("There are no trials yet.")
    else:
        click.echo(as_text(listing.table(results)), nl=False)
