"""`deskcraft pack audit`: feeding its sessions to the workers, and printing what they show."""

import json
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import asdict
from itertools import zip_longest

import click
from django.conf import settings

from deskcraft.cli import task_batch
from deskcraft.cli.common import echo_table, printable, say
from deskcraft.launcher.temporary_workers import Workers
from evaluations.audit import start, summary
from evaluations.audit.results import SYSTEM_FAULT, Result, label, read_results
from evaluations.fleet.hosts import live_hosts
from evaluations.models import Task
from evaluations.protocol.plan import AgentConfig, DesktopConfig

_HEADINGS = ("Domain", "Tasks", "Ready", "Set up", "Verdict", "The rest")
_POLL_SECONDS = 0.5


def audit(
    tasks: Sequence[Task], desktop: DesktopConfig, *, again: bool, static: bool, as_json: bool
) -> None:
    due = [trial for task in tasks if (trial := start.prepare(task, desktop, again=again))]
    progress = {result.task: result.progress for result in read_results(tasks)}
    if kept := list(progress.values()).count("done"):
        say(f"Keeping {kept} audited earlier. --again repeats them.")
    under_way = [task for task in tasks if progress[task] == "running"]
    stopped = False
    if (due or under_way) and not static:
        try:
            with task_batch.workers(AgentConfig(kind="noop")) as workers:
                _run(_mixed(due), under_way, workers)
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


def _mixed(due: list[start.Trial]) -> list[start.Trial]:
    """The domains take turns, so that an audit which is stopped early has seen them all."""
    domains = defaultdict(list)
    for trial in due:
        domains[trial.audit.task.domain].append(trial)
    return [trial for turn in zip_longest(*domains.values()) for trial in turn if trial]


def _run(due: list[start.Trial], live: list[Task], workers: Workers) -> None:
    waiting, total = deque(due), len(due) + len(live)
    window = 2 * settings.DESKCRAFT_SESSIONS * max(live_hosts().count(), 1)
    started = []
    try:
        while waiting or live:
            while waiting and len(live) < window:
                started.append(trial := waiting.popleft())
                start.start(trial)
                live.append(trial.audit.task)
            workers.keep_up()
            for result in read_results(live):
                if result.progress != "running":
                    live.remove(result.task)
                    done = total - len(waiting) - len(live)
                    say(f"{done} of {total}: {printable(result.task.key)}: {_gist(result)}")
            time.sleep(_POLL_SECONDS)
    finally:
        for trial in reversed(started):
            if trial.audit.task in live:
                start.stop(trial.audit)


def _gist(result: Result) -> str:
    labels = dict.fromkeys(label(finding.code) for finding in result.findings)
    return ", ".join(labels) or result.reason or "no finding"


def _print_json(results: list[Result]) -> None:
    report = {
        "tasks": [result.as_json() for result in results],
        "domains": [asdict(tally) for tally in summary.by_domain(results)],
        "total": asdict(summary.tally("all", results)),
        "findings": summary.count_findings(results),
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
    tallies = [*summary.by_domain(results), summary.tally("all", results)]
    rows = [(t.domain, t.tasks, t.ready, t.set_up, t.verdict, t.rest) for t in tallies]
    click.echo()
    echo_table([_HEADINGS, *rows], align=("left", *["right"] * 4, "left"))
    counts = summary.count_findings(results)
    kinds = "; ".join(f"{label(code)} ({count})" for code, count in counts.items())
    flagged = sum(bool(result.findings) for result in results)
    click.echo(f"\nFlagged {flagged} of {len(results)}" + (f": {kinds}." if kinds else "."))
