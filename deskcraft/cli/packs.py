"""`deskcraft pack`: validating, storing and auditing packs."""

import json
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from deskcraft.cli.common import (
    Refused,
    desktop_option,
    open_home,
    printable,
    say,
    subset_option,
    trust_option,
)

if TYPE_CHECKING:
    from evaluations.packs.provenance import Provenance


@click.group()
def pack() -> None:
    """Validate, store and audit packs of tasks, and fetch their downloads."""


task_option = click.option(
    "--task", "keys", multiple=True, metavar="KEY", help="Only this task. Repeatable."
)
domain_option = click.option(
    "--domain", "domains", multiple=True, metavar="NAME", help="Only this domain. Repeatable."
)
revision_option = click.option(
    "--revision", metavar="REV", help="Of a git repository, read this branch, tag or commit."
)


@pack.command()
@click.argument("path")
@revision_option
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def check(path: str, revision: str | None, as_json: bool) -> None:
    """Validate a pack without storing it.

    PATH is a zip, a folder, one task file or a git URL. The exit status is 2 if any task is
    invalid.
    """
    from evaluations.packs import PackError, open_pack
    from evaluations.packs.report import summarize

    try:
        with open_pack(path, revision) as contents:
            tasks, provenance = contents.tasks, contents.provenance
    except PackError as error:
        raise _refusal(error) from None
    if as_json:
        source = {"source": provenance.as_json()} if provenance.commit else {}
        click.echo(json.dumps({"tasks": [task.as_json() for task in tasks], **source}))
    else:
        for task in tasks:
            _print_task(task, (problem.message for problem in task.problems))
        _print_provenance(provenance, {each.code for task in tasks for each in task.problems})
        click.echo(summarize(task.status for task in tasks))
    if invalid := [task for task in tasks if task.status == "invalid"]:
        more = f" (and {len(invalid) - 1} more)" if invalid[1:] else ""
        raise Refused(printable(invalid[0].problems[0].message) + more)


@pack.command("import")
@click.argument("path")
@click.option("--name", help="The name to store it under. Default: the last part of PATH.")
@revision_option
@click.option("--onto", metavar="PACK", help="Add PATH's files to this stored pack, as an overlay.")
@trust_option
def import_(
    path: str, name: str | None, revision: str | None, onto: str | None, trust_checkers: bool
) -> None:
    """Store a pack, so that sessions can use it.

    PATH is a zip, a folder, one task file or a git URL. Files that a repository's tasks name, and
    that its tree lacks, are taken from its history. Changed content under a stored name becomes
    that pack's next version.
    """
    open_home()
    from deskcraft.cli import task_batch
    from evaluations.catalog import library, stored_downloads
    from evaluations.packs import PackError
    from evaluations.packs.git import is_url
    from evaluations.packs.report import summarize
    from evaluations.text import counted

    if onto is not None and (revision or is_url(path)):
        raise Refused("An overlay is a zip or a folder, so --onto takes no URL or --revision.")
    if is_url(path):
        say("Reading the repository…")
    try:
        if onto is None:
            stored = library.import_pack(path, name=name, revision=revision)
        elif base := library.find_pack(onto):
            stored = library.import_overlay(Path(path), base, name=name)
        else:
            raise PackError(f"There is no stored pack {onto!r}. {library.list_names()}")
    except PackError as error:
        raise _refusal(error) from None
    tasks = stored.tasks.defer("definition")
    for task in tasks:
        if task.problems:
            _print_task(task, (problem["message"] for problem in task.problems))
    _print_provenance(stored.provenance, {each["code"] for task in tasks for each in task.problems})
    click.echo(f"Stored {stored}. {summarize(task.status for task in tasks)}")
    files = stored_downloads.standing(stored_downloads.urls_of(tasks))
    if waiting := files.total - files.stored:
        command = f"deskcraft pack fetch {shlex.quote(stored.name)}"
        say(f"Its tasks download {counted(waiting, 'file')}. To store them now, run `{command}`.")
    if trust_checkers:
        task_batch.trust(stored)
    if stored.trusted:
        return
    if count := library.needing_trust(stored):
        say(f"The pack's code scores {count} of the ready ones. To run it, add --trust-checkers.")
    for kind, names in zip(("domains", "secrets"), library.asked_for(stored), strict=True):
        if names:
            say(f"It asks for the {kind} {', '.join(names)}. To grant them, add --trust-checkers.")


@pack.command()
@click.argument("pack")
@task_option
@subset_option
@domain_option
@desktop_option
@click.option("--image", default="", metavar="NAME", help="An image, or an attached machine.")
@click.option("--again", is_flag=True, help="Also repeat the tasks that have been audited.")
@click.option("--static", is_flag=True, help="Start no desktop. Report only what the files show.")
@trust_option
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def audit(
    *,
    pack: str,
    keys: tuple[str, ...],
    domains: tuple[str, ...],
    subset: str | None,
    desktop: str | None,
    image: str,
    again: bool,
    static: bool,
    trust_checkers: bool,
    as_json: bool,
) -> None:
    """Set each task up and check it with no agent, then with its solution.

    This finds the tasks that break, that pass untouched, or whose solution fails. PACK is a stored
    pack's name, or a path. Results are kept, so a stopped audit goes on where it was.
    """
    if again and static:
        raise Refused("--again repeats sessions, and --static starts none. Choose one.")
    open_home()
    from deskcraft.cli import pack_audit, task_batch
    from evaluations.sessions.control import default_desktop

    tasks = task_batch.choose_tasks(
        task_batch.choose_pack(pack, trust_checkers=trust_checkers), keys, subset
    )
    config = default_desktop(desktop, image)
    tasks = pack_audit.in_domains(tasks, domains)
    pack_audit.audit(tasks, config, again=again, static=static, as_json=as_json)


@pack.command()
@click.argument("pack")
@task_option
@subset_option
@domain_option
@click.option(
    "--again", is_flag=True, help="Also fetch the files that are stored, and replace them."
)
@click.option("--remove", is_flag=True, help="Delete the stored files that no other task uses.")
@trust_option
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def fetch(
    *,
    pack: str,
    keys: tuple[str, ...],
    subset: str | None,
    domains: tuple[str, ...],
    again: bool,
    remove: bool,
    trust_checkers: bool,
    as_json: bool,
) -> None:
    """Store the files that a pack's tasks download, so that they can run offline.

    PACK is a stored pack's name, or a path. Files that are stored are skipped, so the same command
    retries those that failed. The exit status is 1 if any did. For a trusted pack, this also
    installs its checkers' libraries on this host.
    """
    if again and remove:
        raise Refused("--again fetches files, and --remove deletes them. Choose one.")
    open_home()
    from deskcraft.cli import pack_audit, pack_fetch, task_batch

    stored = task_batch.choose_pack(pack, trust_checkers=trust_checkers)
    tasks = pack_audit.in_domains(task_batch.choose_tasks(stored, keys, subset), domains)
    if remove:
        pack_fetch.remove(stored, tasks, as_json=as_json)
    else:
        pack_fetch.fetch(stored, tasks, again=again, as_json=as_json)


@pack.command()
def schema() -> None:
    """Print a JSON Schema of a task's file, for editors."""
    from evaluations.packs.schema import task_schema

    click.echo(json.dumps(task_schema(), indent=2))


def _refusal(error: Exception) -> Refused:
    return Refused("\n".join(map(printable, str(error).split("\n"))))


def _print_provenance(provenance: "Provenance", problems: set[str]) -> None:
    from evaluations.packs.provenance import IMPORT_THE_REPOSITORY, MISSING_FILE_CODES

    for found in provenance.recovered:
        click.echo(printable(f"restored {found.path}  (from {found.commit[:12]}:{found.found_at})"))
    for lost in provenance.unrecovered:
        click.echo(printable(f"missing  {lost.path}: {lost.cause}"))
    if provenance.commit:
        click.echo(printable(provenance.summary))
    elif problems & MISSING_FILE_CODES:
        say(IMPORT_THE_REPOSITORY)


def _print_task(task: Any, problems: Iterable[str]) -> None:
    """`task` is a stored task, or the report of one that has only been read."""
    parts = {"needs": ", ".join(task.needs), "image": task.image}
    wants = "; ".join(f"{name} {value}" for name, value in parts.items() if value)
    click.echo(f"{task.status:8} {printable(task.key)}" + (f"  ({wants})" if wants else ""))
    for problem in problems:
        click.echo(f"{'':10} {printable(problem)}")
