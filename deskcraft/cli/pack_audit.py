"""`deskcraft pack audit`: running an audit, and printing what it found."""

import json
from collections.abc import Sequence
from itertools import count

import click

from deskcraft.cli import task_batch
from deskcraft.cli.common import Refused, echo_table, printable, say
from evaluations.audit import scheduling
from evaluations.audit.results import (
    SYSTEM_FAULT,
    Result,
    Tally,
    by_domain,
    count_findings,
    label,
    read_results,
)
from evaluations.fleet import routing
from evaluations.models import Task
from evaluations.protocol.plan import AgentConfig, DesktopConfig

_HEADINGS = ("Domain", "Tasks", "Ready", "Set up", "Verdict", "The rest")


def in_domains(tasks: Sequence[Task], domains: Sequence[str]) -> list[Task]:
    """All of them, if no domain is given."""
    known = sorted({task.domain for task in tasks})
    if unknown := [domain for domain in domains if domain not in known]:
        names = printable(", ".join(known))
        raise Refused(f"No chosen task has the domain {unknown[0]!r}. Theirs are: {names}.")
    return [task for task in tasks if task.domain in (domains or known)]


def audit(
    tasks: Sequence[Task], desktop: DesktopConfig, *, again: bool, static: bool, as_json: bool
) -> None:
    due = scheduling.prepare_all(tasks, desktop, again=again)
    progress = {result.task: result.progress for result in read_results(tasks)}
    if kept := list(progress.values()).count("done"):
        say(f"Keeping {kept} audited earlier. --again repeats them.")
    places = routing.announcement(routing.tally(each.audit.desktop for each in due))
    if places and desktop.backend == routing.AUTO:
        say(places)
    under_way = [task for task in tasks if progress[task] == "running"]
    numbers, total = count(1), len(due) + len(under_way)

    def announce(result: Result) -> None:
        say(f"{next(numbers)} of {total}: {printable(result.task.key)}: {_gist(result)}")

    stopped = False
    if total and not static:
        try:
            with task_batch.workers(AgentConfig(kind="noop")) as workers:
                scheduling.run(due, under_way, workers.keep_up, announce)
        except KeyboardInterrupt:
            stopped = True
    results = read_results(tasks)
    (_print_json if as_json else _print_text)(results)
    if stopped:
        say("Stopped. The same command goes on from here.")
        raise click.exceptions.Exit(task_batch.INTERRUPTED_STATUS)
    faults = [found for each in results for found in each.findings if found.code == SYSTEM_FAULT]
    if faults and not static:
        raise click.ClickException(printable(faults[0].message))


def _gist(result: Result) -> str:
    labels = dict.fromkeys(label(finding.code) for finding in result.findings)
    return ", ".join(labels) or result.reason or "no finding"


def _print_json(results: list[Result]) -> None:
    report = {
        "tasks": [result.as_json() for result in results],
        "domains": [vars(tally) for tally in by_domain(results)],
        "total": vars(Tally("all", results)),
        "findings": count_findings(results),
    }
    click.echo(json.dumps(report))


def _print_text(results: list[Result]) -> None:
    for result in results:
        if result.findings or result.refusal:
            click.echo(printable(result.task.key))
            for finding in result.findings:
                click.echo(f"    {finding.code}: {printable(finding.message)}")
            if result.refusal:
                click.echo(f"    not run: {printable(result.refusal)}")
    tallies = [*by_domain(results), Tally("all", results)]
    rows = [(t.domain, t.tasks, t.ready, t.set_up, t.verdict, t.rest) for t in tallies]
    click.echo()
    echo_table([_HEADINGS, *rows], align=("left", *["right"] * 4, "left"))
    counts = count_findings(results)
    kinds = "; ".join(f"{label(code)} ({number})" for code, number in counts.items())
    flagged = sum(bool(result.findings) for result in results)
    click.echo(f"\nFlagged {flagged} of {len(results)}" + (f": {kinds}." if kinds else "."))
