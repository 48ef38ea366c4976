"""docs/reference/commands.md, from the commands' help texts."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import click

from deskcraft.cli import main

GUIDES = {
    "up": "../guides/operators/installing.md",
    "serve": "../guides/operators/deployment.md",
    "link": "../guides/operators/installing.md",
    "doctor": "../guides/operators/installing.md",
    "pack": "../guides/researchers/packs.md",
    "image": "../guides/operators/vms.md",
    "machine": "../guides/operators/own-machines.md",
    "run": "../guides/researchers/runs.md",
    "discard": "../guides/researchers/runs.md",
    "agent": "../guides/researchers/remote.md",
    "recheck": "checks.md#checking-again",
    "report": "../guides/researchers/results.md",
    "results": "../guides/researchers/imports.md",
    "token": "api.md",
    "solution": "../guides/researchers/studio.md",
    "export": "../guides/researchers/exports.md",
    "export-replay": "../guides/researchers/exports.md",
    "backup": "../guides/operators/backups.md",
    "restore": "../guides/operators/backups.md",
    "verify": "../guides/operators/backups.md",
}
OPENING = """\
<!-- Written by `python -m codegen` from the commands' help texts. Do not edit. -->

# Commands

This page lists every `deskcraft` command with its options, as `deskcraft COMMAND --help` does. In
a clone, run `source .venv/bin/activate` first. [Settings](settings.md) lists the variables."""
# An option that more of a group's commands take is listed once, under the group.
MOST_REPEATS = 3


def files() -> dict[str, str]:
    root = click.Context(main, info_name="deskcraft")
    blocks = [OPENING, *list(_paragraphs(main.help))[1:], _index()]
    for name, command in main.commands.items():
        blocks += _section(click.Context(command, root, name), level=2)
    return {"docs/reference/commands.md": "\n\n".join(blocks) + "\n"}


def _index() -> str:
    rows = []
    for name, command in main.commands.items():
        guide = f"[Guide]({GUIDES[name]})" if name in GUIDES else ""
        summary = next(_paragraphs(command.help))
        rows.append(f"| [`{name}`](#deskcraft-{name}) | {summary} | {guide} |")
    return "\n".join(["| Command | Purpose | In use |", "|---|---|---|", *rows])


def _section(context: click.Context, level: int, listed: Iterable[str] = ()) -> Iterator[str]:
    command = context.command
    yield f"{'#' * level} {context.command_path}"
    if not isinstance(command, click.Group):
        usage = " ".join(command.collect_usage_pieces(context))
        yield f"```text\n{context.command_path} {usage}\n```"
    yield from _paragraphs(command.help)
    yield from _table(row for row in _rows(context) if row not in listed)
    yield from _paragraphs(command.epilog)
    if isinstance(command, click.Group):
        yield from _subcommands(context, command, level + 1)


def _subcommands(context: click.Context, group: click.Group, level: int) -> Iterator[str]:
    children = [click.Context(command, context, name) for name, command in group.commands.items()]
    takers = defaultdict(list)
    for child in children:
        for row in _rows(child):
            takers[row].append(child)
    shared = {row: found for row, found in takers.items() if len(found) > MOST_REPEATS}
    if shared:
        yield "These options are shared by the commands below."
        yield from _table(row + _exceptions(children, found) for row, found in shared.items())
    for child in children:
        yield from _section(child, level, shared)


def _exceptions(children: list[click.Context], takers: list[click.Context]) -> str:
    names = ", ".join(f"`{child.info_name}`" for child in children if child not in takers)
    return f" Not for {names}." if names else ""


def _rows(context: click.Context) -> Iterator[str]:
    for option in context.command.params:
        if isinstance(option, click.Option) and not option.hidden:
            yield _row(option, context)


def _row(option: click.Option, context: click.Context) -> str:
    meaning, _, default = _marked(option.help or "").partition(" Default: ")
    if type(option.default) in (str, int) and option.default != "":
        default = f"`{option.default}`"
    spelling = ", ".join(option.opts)
    if isinstance(option.type, click.Choice):
        spelling += " CHOICE"
        meaning += f" Choices: {', '.join(f'`{each}`' for each in option.type.choices)}."
    elif not option.is_flag:
        spelling += f" {option.make_metavar(context)}".removesuffix(" RANGE")
    if isinstance(kind := option.type, click.IntRange | click.FloatRange):
        meaning += f" {'Above' if kind.min_open else 'From'} {kind.min:,.0f}"
        meaning += "." if kind.max is None else f", up to {kind.max:,.0f}."
    meaning += f" Variable: `{option.envvar}`." if option.envvar else ""
    default = "required" if option.required else default.removesuffix(".")
    return f"`{spelling}` | {default} | {meaning}"


def _table(rows: Iterable[str]) -> Iterator[str]:
    if lines := [f"| {row} |" for row in rows]:
        yield "\n".join(["| Option | Default | Meaning |", "|---|---|---|", *lines])


def _paragraphs(text: str | None) -> Iterator[str]:
    for paragraph in filter(None, inspect.cleandoc(text or "").split("\n\n")):
        if paragraph.startswith("\b\n"):  # Click's mark for lines that keep their layout.
            yield f"```text\n{paragraph[2:]}\n```"
        else:
            yield _marked(" ".join(paragraph.split()))


def _marked(text: str) -> str:
    """Sets options and variables as code, where the help text has not."""
    bare = r"`[^`]*`|(--[a-z-]+|DESKCRAFT_\w+)"
    return re.sub(bare, lambda found: f"`{found[1]}`" if found[1] else found[0], text)
