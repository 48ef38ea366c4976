"""`deskcraft pack fetch`: storing downloads, and printing how each fared."""

import json
from collections.abc import Sequence

import click

from deskcraft.cli import task_batch
from deskcraft.cli.common import failing, printable, refusing, say
from deskcraft.launcher.stop_signals import interrupt_on_stop_signals
from evaluations.catalog import library, stored_downloads
from evaluations.catalog.trusted_checkers import code_for
from evaluations.checks.downloads import shown
from evaluations.checks.packcode import CheckerSetupError
from evaluations.models import Download, Pack, Task
from evaluations.packs import PackError
from evaluations.packs.checkers import find_checkers
from evaluations.text import counted, megabytes


def fetch(pack: Pack, tasks: Sequence[Task], *, again: bool, as_json: bool) -> None:
    urls = stored_downloads.urls_of(tasks)
    with refusing(stored_downloads.DownloadsOffError):
        due = stored_downloads.due(urls, again=again)
    if unready := sum(task.status != Task.Status.READY for task in tasks):
        say(f"Leaving out {counted(unready, 'task')} that cannot run.")
    outcomes: dict[str, Download] = {}
    interrupt_on_stop_signals()
    try:
        for row in filter(None, stored_downloads.fetch(due, again=again)):
            outcomes[row.url] = row
            gist = f"failed: {row.error}" if row.error else f"{row.size:,} bytes"
            say(printable(f"{len(outcomes)} of {len(due)}: {shown(row.url)}: {gist}"))
    except KeyboardInterrupt:
        say("Stopped. The same command goes on from here.")
    statuses = dict.fromkeys(urls, "kept") | dict.fromkeys(due, "interrupted")
    statuses |= {url: "failed" if row.error else "fetched" for url, row in outcomes.items()}
    errors = {url: row.error for url, row in outcomes.items()}
    (_print_json if as_json else _print_text)(tasks, statuses, errors)
    if len(outcomes) < len(due):
        raise click.exceptions.Exit(task_batch.INTERRUPTED_STATUS)
    _install_libraries(pack, tasks)
    if failed := sum(map(bool, errors.values())):
        raise click.ClickException(
            f"{counted(failed, 'file')} failed. The same command tries again."
        )


def _install_libraries(pack: Pack, tasks: Sequence[Task]) -> None:
    """A session would otherwise download those of the pack's checkers."""
    ready = [task for task in tasks if task.status == Task.Status.READY]
    if not pack.trusted:
        if any(task.uses_pack_code for task in ready):
            say("To install its checkers' libraries too, add --trust-checkers.")
        return
    with refusing(PackError), failing(CheckerSetupError), library.open_assets(pack) as files:
        # Once trusted, a benchmark's package also scores the tasks that do not need it.
        if find_checkers(files):
            say("Installing any libraries that its checkers lack on this host…")
        for task in ready:
            code_for(pack, library.load_task(task), files)


def remove(pack: Pack, tasks: Sequence[Task], *, as_json: bool) -> None:
    removed, shared = stored_downloads.remove(tasks, pack)
    if as_json:
        click.echo(json.dumps({"removed": removed, "shared": shared}))
    else:
        others = f" Kept {shared} that other tasks use." if shared else ""
        click.echo(f"Removed {counted(removed, 'stored file')}.{others}")


def _print_json(tasks: Sequence[Task], statuses: dict[str, str], errors: dict[str, str]) -> None:
    users: dict[str, list[str]] = {}
    for task in tasks:
        for url in task.downloads:
            users.setdefault(url, []).append(task.key)
    files = [
        {"url": url, "status": status, "error": errors.get(url, ""), "tasks": users[url]}
        for url, status in statuses.items()
    ]
    now = stored_downloads.standing(list(statuses))
    click.echo(json.dumps({"files": files, "stored": now.stored, "bytes": now.size}))


def _print_text(tasks: Sequence[Task], statuses: dict[str, str], errors: dict[str, str]) -> None:
    if not statuses:
        click.echo(f"There is nothing to download for {counted(len(tasks), 'task')}.")
        return
    for url, status in statuses.items():
        if status in ("failed", "interrupted"):
            cause = f": {errors[url]}" if url in errors else ""
            click.echo(printable(f"{status:11} {shown(url)}{cause}"))
    now, fetched = stored_downloads.standing(list(statuses)), [*statuses.values()].count("fetched")
    size = f" ({megabytes(now.size)})" if now.size >= 2**20 else ""
    click.echo(f"Stored: {now.stored} of {counted(now.total, 'file')}{size}, {fetched} just now.")
