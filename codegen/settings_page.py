"""docs/reference/settings.md, from the declarations of the environment variables.

The source is parsed and not run, so nothing of this machine or its environment reaches the page.
"""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import click

from deskcraft.cli import main

ROOT = Path(__file__).parents[1]
PACKAGES = ("deskcraft", "evaluations", "frontend", "vmcontrol")
NAME = re.compile(r"DESKCRAFT_[A-Z0-9_]+|DATABASE_URL")

PAGE = """\
<!-- Written by `python -m codegen` from the variables' docstrings. Do not edit. -->

# Settings

Deskcraft is configured with environment variables, which each process reads when it starts. None
is needed on a single machine. [Installing](../guides/operators/installing.md) and
[A team's installation](../guides/operators/deployment.md) show them in use.

```sh
DESKCRAFT_HOME=/srv/deskcraft DESKCRAFT_SESSIONS=8 deskcraft up
```

A variable that is set but empty has its default. Switches take `1` or `0`, and lists have commas
between their entries. A relative path counts from the home, `DESKCRAFT_HOME`. To install an
extra, run for example `pip install ".[postgres]"` in the clone.

| Variable | Default | Meaning |
|---|---|---|
{rows}

Models' keys and addresses are variables too, such as `ANTHROPIC_API_KEY` and `OPENAI_BASE_URL`.
[Agents](../guides/researchers/agents.md) lists them, and says where each key may be sent.
"""


class Variable(NamedTuple):
    name: str
    """One that ends in an underscore is the prefix of many."""
    default: str
    description: str


def source_files() -> list[Path]:
    return sorted(path for package in PACKAGES for path in (ROOT / package).rglob("*.py"))


def declared() -> list[Variable]:
    found = list(_of_options(main))
    for path in source_files():
        if NAME.search(source := path.read_text()):
            found += declared_in(ast.parse(source))
    return sorted(found)


def _of_options(command: click.Command) -> set[Variable]:
    found = set()
    for option in command.params:
        if isinstance(option, click.Option) and option.envvar:
            default = f"`{option.default}`" if isinstance(option.default, str) else ""
            description = f"`{option.opts[0]}` of `deskcraft agent`. {option.help}"
            found.add(Variable(str(option.envvar), default, description))
    return found.union(*map(_of_options, getattr(command, "commands", {}).values()))


def declared_in(module: ast.Module) -> Iterator[Variable]:
    for pair in pairwise(module.body):
        match pair:
            case ast.Assign(value=value), ast.Expr(value=ast.Constant(value=str(docstring))):
                description, _, stated = " ".join(docstring.split()).partition(" Default: ")
                for name, default in _names(value):
                    yield Variable(name, stated.removesuffix(".") or default, description)


def _names(value: ast.expr) -> Iterator[tuple[str, str]]:
    """Each variable's name, with the literal that follows it in a call as its default."""
    calls = [node.args for node in ast.walk(value) if isinstance(node, ast.Call)]
    for arguments in calls or [[value]]:
        literals = [each.value if isinstance(each, ast.Constant) else None for each in arguments]
        for name, default in pairwise([*literals, None]):
            if isinstance(name, str) and (found := NAME.match(name)):
                if isinstance(default, bool):
                    default = int(default)
                yield found[0], "" if default is None else f"`{default!s}`"


def files() -> dict[str, str]:
    rows = [
        f"| `{name}{'NAME' * name.endswith('_')}` | {default} | {description} |"
        for name, default, description in declared()
        if not description.startswith("Internal:")
    ]
    return {"docs/reference/settings.md": PAGE.format(rows="\n".join(rows))}
