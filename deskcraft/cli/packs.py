"""`deskcraft pack`: validating, storing and auditing packs."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from deskcraft.cli.common import Refused, desktop_option, open_home, printable, say, trust_option


@click.group()
def pack() -> None:
    """Validate, store and audit packs of tasks."""


@pack.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def check(path: Path, as_json: bool) -> None:
    """Validate a pack without storing it.

    PATH is a zip, a folder or one task file. The exit status is 2 if any task is invalid.
    """
    from evaluations.packs import PackError, open_pack
    from evaluations.packs.report import summarize

    try:
        with open_pack(path) as contents:
            tasks = contents.tasks
    except PackError as error:
        raise _refusal(error) from None
    if as_json:
        click.echo(json.dumps({"tasks": [task.as_json() for task in tasks]}))
    else:
        for task in tasks:
            _print_task(task, (problem.message for problem in task.problems))
        click.echo(summarize(task.status for task in tasks))
    if invalid := [task for task in tasks if task.status == "invalid"]:
        more = f" (and {len(invalid) - 1} more)" if invalid[1:] else ""
        raise Refused(printable(invalid[0].problems[0].message) + more)


@pack.command("import")
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--name", help="The name to store it under. Default: the file's or folder's name.")
@click.option("--onto", metavar="PACK", help="Add PATH's files to this stored pack, as an overlay.")
@trust_option
def import_(path: Path, name: str | None, onto: str | None, trust_checkers: bool) -> None:
    """Store a pack, so that sessions can use it.

    PATH is a zip, a folder or one task file. Changed content under a stored name becomes that
    pack's next version.
    """
    open_home()
    from deskcraft.cli import task_batch
    from evaluations.catalog import library
    from evaluations.packs import PackError
    from evaluations.packs.report import summarize

    try:
        if onto is None:
            stored = library.import_pack(path, name=name)
        elif base := library.find_pack(onto):
            stored = library.import_overlay(path, base, name=name)
        else:
            raise PackError(f"There is no stored pack {onto!r}. {library.list_names()}")
    except PackError as error:
        raise _refusal(error) from None
    tasks = stored.tasks.defer("definition")
    for task in tasks:
        if task.problems:
            _print_task(task, (problem["message"] for problem in task.problems))
    click.echo(f"Stored {stored}. {summarize(task.status for task in tasks)}")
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
@click.option("--task", "keys", multiple=True, metavar="KEY", help="Only this task. Repeatable.")
@desktop_option
@click.option(
    "--image", default="", metavar="NAME", help="A libvirt image, or an attached machine."
)
@click.option("--again", is_flag=True, help="Also repeat the tasks that have been audited.")
@click.option("--static", is_flag=True, help="Start no desktop. Report only what the files show.")
@trust_option
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def audit(
    *,
    pack: str,
    keys: tuple[str, ...],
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
        task_batch.choose_pack(pack, trust_checkers=trust_checkers), keys
    )
    config = default_desktop()
    config = config.model_copy(update={"backend": desktop or config.backend, "image": image})
    pack_audit.audit(tasks, config, again=again, static=static, as_json=as_json)


@pack.command()
def schema() -> None:
    """Print a JSON Schema of a task's file, for editors."""
    from evaluations.packs.schema import task_schema

    click.echo(json.dumps(task_schema(), indent=2))


def _refusal(error: Exception) -> Refused:
    return Refused("\n".join(map(printable, str(error).split("\n"))))


def _print_task(task: Any, problems: Iterable[str]) -> None:
    """`task` is a stored task, or the report of one that has only been read."""
    parts = {"needs": ", ".join(task.needs), "image": task.image}
    wants = "; ".join(f"{name} {value}" for name, value in parts.items() if value)
    click.echo(f"{task.status:8} {printable(task.key)}" + (f"  ({wants})" if wants else ""))
    for problem in problems:
        click.echo(f"{'':10} {printable(problem)}")
