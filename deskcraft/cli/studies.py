"""`deskcraft study`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from deskcraft.cli.common import (
    Refused,
    echo_table,
    open_home,
    printable,
    refusing,
    say,
    site_address,
)

if TYPE_CHECKING:
    from evaluations.analysis.outlook import Outlook
    from evaluations.models import Study
    from evaluations.studies.document import Design
    from evaluations.studies.drafts import Made

_file = click.argument("file", type=click.File("rb"))
_renamed = click.option("--name", default="", help="In place of the name in the file.")
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.group()
def study() -> None:
    """Save a study to a file, launch one from a file, and copy or pilot one.

    The file is the JSON that the API takes, and `-` stands for standard input. Each command is
    safe to repeat: a study that already has the name and the same design is left as it is.
    """


@study.command()
@click.argument("name")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="Default: standard output."
)
def save(name: str, out: Path | None) -> None:
    """Write the design of the study NAME. It holds no secret, and nothing of its raters."""
    found = _find(name)
    from evaluations.studies import document

    content = document.file_text(document.design_of(found)).encode()
    if not out:
        click.echo(content, nl=False)
        return
    try:
        out.write_bytes(content)
    except OSError as error:
        raise Refused(f"{out}: {error.strerror}") from None


@study.command()
@_file
@_json
def preview(file: IO[bytes], as_json: bool) -> None:
    """Count the work that FILE plans, and estimate its hours and cost. It adds no study."""
    with _reading(file, "") as design:
        from evaluations.analysis.outlook import Outlook
        from evaluations.studies import document
        from evaluations.studies.preview import preview as plan

        outlook = Outlook(plan(document.study_of(design)))
    if as_json:
        click.echo(json.dumps(outlook.as_json(), indent=2))
    else:
        _print(outlook)


@study.command()
@_file
@_renamed
@_json
def add(file: IO[bytes], name: str, as_json: bool) -> None:
    """Store the study in FILE as a draft."""
    with _reading(file, name) as design:
        from evaluations.studies import drafts

        _tell(drafts.create_study(design), as_json)


@study.command()
@_file
@_renamed
@_json
def launch(file: IO[bytes], name: str, as_json: bool) -> None:
    """Store the study in FILE, and launch it. Its sessions run while the site is up."""
    with _reading(file, name) as design:
        from evaluations.studies import drafts

        _tell(drafts.launch_design(design), as_json)


@study.command()
@click.argument("name")
@click.argument("new_name")
@_json
def copy(name: str, new_name: str, as_json: bool) -> None:
    """Make a draft with the design of the study NAME, whatever its state."""
    source = _find(name)
    from evaluations.studies import document, drafts

    with refusing(document.DesignError):
        _tell(drafts.copy_study(source, new_name), as_json)


@study.command()
@click.argument("name")
@click.option("--tasks", type=click.IntRange(min=1), default=3, help="How many it has.")
@click.option("--name", "new_name", default="", help="The pilot's. Default: NAME-pilot.")
@click.option("--launch", "at_once", is_flag=True, help="Launch it, and do not leave it a draft.")
@_json
def pilot(name: str, tasks: int, new_name: str, at_once: bool, as_json: bool) -> None:
    """Make a small study of its own from a few of the tasks of NAME, which stays as it is."""
    source = _find(name)
    from evaluations.studies import document, drafts
    from evaluations.studies.design import StudyRefusedError
    from evaluations.studies.launch import launch_study

    with refusing(document.DesignError, StudyRefusedError):
        made = drafts.pilot_study(source, new_name, tasks)
        _tell(made._replace(is_new=launch_study(made.study)) if at_once else made, as_json)


def _find(name: str) -> "Study":
    open_home()
    from evaluations.models import Study
    from evaluations.text import storable

    if found := Study.objects.filter(name=storable(name)).first():
        return found
    latest = ", ".join(Study.objects.values_list("name", flat=True)[:20]) or "none"
    raise Refused(f"There is no study {name!r}. The latest are: {latest}.")


@contextmanager
def _reading(file: IO[bytes], name: str) -> Iterator["Design"]:
    """A refusal of the design, at once or in the block, names the file."""
    open_home()
    from evaluations.catalog import library
    from evaluations.packs.limits import MAX_JSON_BYTES
    from evaluations.studies import document
    from evaluations.studies.design import StudyRefusedError

    try:
        design = document.read_file(file.read(MAX_JSON_BYTES + 1))
        for pack in design.packs:
            library.find_pack(pack)  # A new home has yet to store the bundled ones.
        yield design.but(name=name or design.name)
    except (document.DesignError, StudyRefusedError) as error:
        raise Refused(f"{getattr(file, 'name', '<stdin>')}: {error}") from None


def _tell(made: "Made", as_json: bool) -> None:
    from django.urls import reverse

    found, (site, is_up) = made.study, site_address()
    address = site + reverse("admin:evaluations_study_overview", args=[found.pk])
    if as_json:
        told = {"name": found.name, "state": found.state, "changed": made.is_new, "url": address}
        click.echo(json.dumps(told))
        return
    state = "a draft" if found.state == "draft" else found.state
    already = "" if made.is_new else " already had this design, and"
    click.echo(printable(f"The study {found}{already} is {state}: {address}"))
    if found.state == "running" and not is_up:
        say("Its sessions start once the site is up. Start it with: deskcraft up")


def _print(outlook: "Outlook") -> None:
    plan, expected = outlook.plan, outlook.forecast
    rows = [
        ("Tasks", f"{len(plan.runnable):,}"),
        *((f"Left out: {why}", f"{len(tasks):,}") for why, tasks in plan.left_out.items()),
        ("Trials", f"{plan.sessions:,}"),
        ("Reviews", f"{plan.reviews:,}"),
        ("Comparisons", f"{plan.comparisons:,}"),
        ("Raters needed", str(outlook.raters_needed)),
        ("Raters’ time", expected.rater_hours.as_time),
        ("Agents’ time", expected.agent_hours.as_time),
        ("Models’ cost", expected.cost.as_money),
    ]
    for each in outlook.detectable:
        points = f"{each.difference * 100:.0f} points" if each.difference else "Too few tasks"
        rows.append((f"Detectable difference ({each.user_kind})", points))
    echo_table(rows)
    notes = [f"{part.label}: {part.basis}." for part in expected.parts]
    notes += [each.assumptions for each in outlook.detectable[:1]]
    click.echo("\n".join(["", *map(printable, notes + outlook.warnings)]))
