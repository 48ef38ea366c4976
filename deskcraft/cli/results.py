"""`deskcraft results`."""

import json
import shlex
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from deskcraft.cli.common import Refused, echo_table, open_home, printable, say
from deskcraft.cli.progress import Progress
from evaluations.text import counted

if TYPE_CHECKING:
    from evaluations.imports.report import Report

_MOST_PRINTED = 20
_FEWEST_WITH_PROGRESS = 50


@click.group()
def results() -> None:
    """Bring in results from elsewhere, and correct or remove them."""


@results.command("import")
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--name", default="", metavar="NAME", help="Its name. Default: the file's name.")
@click.option("--study", default="", metavar="NAME", help="The study to put the sessions in.")
@click.option("--pack", metavar="NAME", help="Look for the tasks only in this stored pack.")
@click.option("--agent", default="", metavar="NAME", help="Use this as the agent's name.")
@click.option("--layout", default="", help="The parts of a path, as in agent/domain/task/trial.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def import_(path: Path, pack: str | None, dry_run: bool, as_json: bool, **words: str) -> None:
    """Import results from elsewhere as sessions, replacing any import of the same name.

    PATH is a folder or a zip of OSWorld or DeskCraft results, a CSV or xlsx table, or a jsonl
    export. Sessions that stay keep their ratings. A bad result is reported, and the rest are
    imported. The exit status is 2 if none is good.
    """
    open_home()
    from evaluations.catalog import library
    from evaluations.imports.batch import Options
    from evaluations.imports.importing import at_path, run_import

    stored = library.find_pack(pack) if pack else None
    if pack and not stored:
        raise Refused(printable(f"There is no stored pack {pack!r}. {library.list_names()}"))
    shown: list[Report] = []
    with _explained(f"{path}: "), ExitStack() as reading:
        progress = reading.enter_context(Progress(sys.stderr, fewest=_FEWEST_WITH_PROGRESS))

        def show_changes(report: "Report") -> None:
            reading.close()
            _list_changes(report)
            shown.append(report)

        report = run_import(
            at_path(path),
            Options(pack=stored, **{name: each.strip() for name, each in words.items()}),
            partial(progress.report, "Reading"),
            dry_run=dry_run,
            before_storing=show_changes,
        )
    if not shown:
        _list_changes(report)
    _list("Note", report.warnings, len(report.warnings))
    _list("Refused", report.problems, report.refused)
    click.echo(json.dumps(report.as_json()) if as_json else _summary(report, dry_run))
    if not report.good:
        raise Refused(printable(f"{path}: none of its results could be imported."))


@results.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print the list as JSON.")
def list_(as_json: bool) -> None:
    """List the imports."""
    open_home()
    from evaluations.imports import by_name

    stored = list(by_name.listed())
    imports = [each for each in stored if not each.removed]
    if as_json:
        click.echo(json.dumps({"imports": list(map(_record, imports))}))
    elif imports:
        headings = ("Name", "Sessions", "Passed", "Study", "Imported", "From")
        echo_table([headings, *map(_row, imports)])
    else:
        say("Nothing has been imported.")
    for each in stored:
        if each.set_aside:
            whose = f"the removed import {each}" if each.removed else each
            say(printable(f"Set aside with their ratings, from {whose}: {each.set_aside:,}."))


@results.command()
@click.argument("name")
@click.argument("new_name")
def rename(name: str, new_name: str) -> None:
    """Give an import another name."""
    open_home()
    from evaluations.imports import by_name

    with _explained():
        by_name.rename(stored := by_name.find(name), new_name)
    click.echo(printable(f"{stored} is now {new_name}."))


@results.command()
@click.argument("name")
@click.option("--with-ratings", is_flag=True, help="Also delete sessions that were judged here.")
def remove(name: str, with_ratings: bool) -> None:
    """Remove an import and its sessions.

    A session that someone here has judged is set aside. It leaves the results, and comes back
    with its ratings if it is imported again.
    """
    open_home()
    from evaluations.imports import by_name, removal

    with _explained():
        effects = removal.remove(stored := by_name.find(name), with_ratings=with_ratings)
    click.echo(printable(f"Removed {stored}. {effects.summary}"))
    if effects.judged:
        command = f"deskcraft results remove {shlex.quote(stored.name)} --with-ratings"
        say(printable(f"They come back if they are imported again. To delete them: {command}"))


@contextmanager
def _explained(subject: str = "") -> Iterator[None]:
    from django.db import DatabaseError

    from evaluations.imports.errors import ImportRefusedError

    try:
        yield
    except ImportRefusedError as error:
        cause = f"{subject}{error}."
        raise Refused(printable(cause if subject else cause[0].upper() + cause[1:])) from None
    except (OSError, DatabaseError) as error:
        raise click.ClickException(printable(f"It stopped: {error}. Run it again.")) from None


def _list_changes(report: "Report") -> None:
    _list("Change", report.changes, len(report.changes))


def _list(heading: str, entries: list[dict[str, str]], total: int) -> None:
    for entry in entries[:_MOST_PRINTED]:
        say(printable(f"{heading}: {entry['place']}: {entry['cause']}"))
    if total > _MOST_PRINTED:
        say(f"{heading}: {total - _MOST_PRINTED:,} more. --json has a longer list.")


def _summary(report: "Report", dry_run: bool) -> str:
    into = f" into the study {report.study}" if report.study else ""
    verb = "Would import" if dry_run else "Imported"
    parts = [f"{verb} {counted(report.imported, 'session')}{into}."]
    for count, words in (
        (report.changed, "Changed"),
        (report.removed, "Removed"),
        (report.judgements, "Judgements added"),
        (report.already_stored, "Stored already"),
        (report.refused, "Refused"),
    ):
        parts += [f"{words}: {count:,}."] * bool(count)
    lines = [" ".join(parts)]
    if report.agents:
        earlier = " It replaces the earlier one of that name." * bool(report.replaces)
        lines.append(f"The import's name is “{report.name}”.{earlier}")
    for agent in list(report.agents | report.agents_before)[:_MOST_PRINTED]:
        now, before = report.agents.get(agent), report.agents_before.get(agent)
        was = f" (was {_outcomes(before)})" if report.replaces and before != now else ""
        lines.append(f"  {agent}: {_outcomes(now)}{was}")
    return "\n".join(map(printable, lines))


def _outcomes(counts: Counter[str] | None) -> str:
    named = (f"{count:,} {outcome}" for outcome, count in (counts or Counter()).most_common())
    return ", ".join(named) or "none"


def _record(stored: Any) -> dict[str, Any]:
    return {
        **{name: getattr(stored, name) for name in ("name", "format", "source")},
        **{name: getattr(stored, name) for name in ("sessions", "passed", "set_aside")},
        "study": stored.study and stored.study.name,
        "imported_at": stored.imported_at.isoformat(),
    }


def _row(stored: Any) -> tuple[object, ...]:
    counts = f"{stored.sessions:,}", f"{stored.passed:,}"
    return (
        stored.name,
        *counts,
        stored.study or "-",
        stored.imported_at.date(),
        stored.source or "-",
    )
