"""The checking code that a pack brings. Its names are found by reading it, never by running it."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

from evaluations.packs.errors import PackError, Problem, quote
from evaluations.packs.reach import Reach
from evaluations.text import decode, megabytes

SCRIPT = "checks.py"
REQUIREMENTS = "checks-requirements.txt"
PACKAGE = "desktop_env/evaluators"
MAX_SOURCE_BYTES = 2**20
MAX_REQUIREMENTS = 100

# A name and versions. An option, a path or an address could make pip run code on the host.
_VERSION = r"(?:[<>]=?|[=!~]=) *[\w.*+!]+"
_REQUIREMENT = re.compile(
    rf"[A-Za-z0-9][\w.-]*(?:\[[\w, -]+\])? *(?:{_VERSION}(?: *, *{_VERSION})*)?", re.ASCII
)
_ARCHIVE = re.compile(r"\.(?:whl|zip|tar|t?gz|t?bz2?|t?xz|t?lz|lzma)(?:\[|$)", re.IGNORECASE)


class Files(Protocol):
    def __contains__(self, path: str) -> bool: ...

    def __iter__(self) -> Iterator[str]: ...

    def read(self, path: str) -> bytes: ...


@dataclass(frozen=True)
class Names:
    metrics: frozenset[str] = frozenset()
    getters: frozenset[str] = frozenset()
    """By their `type`, without `get_`."""


@dataclass(frozen=True)
class Checkers:
    script: Names | None = None
    """What `checks.py` defines, if the pack has one."""
    package: Names | None = None
    """What `desktop_env/evaluators` exports, if the pack has it."""
    requirements: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    """The files that all this is made of."""
    problems: tuple[Problem, ...] = ()
    """Why the code cannot be used."""
    reach: Reach = field(default_factory=Reach, compare=False)

    def __bool__(self) -> bool:
        return bool(self.script or self.package)


def find_checkers(files: Files) -> Checkers:
    has_script = SCRIPT in files
    has_package = _module_path(files, f"{PACKAGE}/metrics") is not None
    if not (has_script or has_package):
        return Checkers()
    paths = [path for path in (SCRIPT, REQUIREMENTS) if path in files]
    if has_package:
        paths += [path for path in files if path.startswith(f"{PACKAGE}/")]
    try:
        return Checkers(
            script=_script_names(files) if has_script else None,
            package=_package_names(files) if has_package else None,
            requirements=_requirements(files),
            paths=tuple(paths),
            reach=Reach({path: _read(files, path) for path in paths if path.endswith(".py")}),
        )
    except PackError as error:
        return Checkers(
            script=Names() if has_script else None,
            package=Names() if has_package else None,
            paths=tuple(paths),
            problems=(Problem("bad_checker", str(error)),),
        )


def _script_names(files: Files) -> Names:
    # Not what it imports: those names would hide the built-in ones by accident.
    names = {
        name
        for statement in _statements(_parse(files, SCRIPT))
        for name in _defined(statement)
        if not name.startswith("_")
    }
    return Names(frozenset(names), _getter_types(names))


def _package_names(files: Files) -> Names:
    metrics = _exports(files, f"{PACKAGE}/metrics", set())
    return Names(frozenset(metrics), _getter_types(_exports(files, f"{PACKAGE}/getters", set())))


def _getter_types(names: set[str]) -> frozenset[str]:
    return frozenset(name.removeprefix("get_") for name in names if name.startswith("get_"))


def _module_path(files: Files, module: str) -> str | None:
    return next((path for path in (f"{module}/__init__.py", f"{module}.py") if path in files), None)


def _exports(files: Files, module: str, seen: set[str]) -> set[str]:
    path = _module_path(files, module)
    if path is None or path in seen or len(seen) > 200:
        return set()
    seen.add(path)
    names: set[str] = set()
    for statement in _statements(_parse(files, path)):
        names.update(_defined(statement))
        if isinstance(statement, ast.ImportFrom):
            names.update(alias.asname or alias.name for alias in statement.names)
            if statement.names[0].name == "*":
                base = path.split("/")[: -statement.level] if statement.level else []
                source = "/".join([*base, *filter(None, (statement.module or "").split("."))])
                names.update(name for name in _exports(files, source, seen) if name[0] != "_")
    return names - {"*"}


def _statements(module: ast.Module) -> Iterator[ast.AST]:
    """Those that bind the module's own names, within `if` and `try` too."""
    pending: list[ast.AST] = list(module.body)
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, ast.If | ast.Try | ast.ExceptHandler | ast.With):
            pending.extend(ast.iter_child_nodes(node))


def _defined(statement: ast.AST) -> list[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.Assign(targets=targets):
            return [target.id for target in targets if isinstance(target, ast.Name)]
        case _:
            return []


def _read(files: Files, path: str) -> bytes:
    source = files.read(path)
    if len(source) > MAX_SOURCE_BYTES:
        raise PackError(f"{path} is larger than {megabytes(MAX_SOURCE_BYTES)}")
    return source


def _parse(files: Files, path: str) -> ast.Module:
    source = _read(files, path)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except SyntaxError as error:
        line = f", line {error.lineno}" if error.lineno else ""
        raise PackError(f"{path}{line}: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise PackError(f"{path} is not Python: {error or 'it is nested too deeply'}") from None


def _requirements(files: Files) -> tuple[str, ...]:
    if REQUIREMENTS not in files:
        return ()
    text = decode(_read(files, REQUIREMENTS), errors="replace")
    found = []
    for number, line in enumerate(text.splitlines(), 1):
        if not (wanted := line.partition("#")[0].strip()):
            continue
        if not _REQUIREMENT.fullmatch(wanted) or _ARCHIVE.search(wanted):
            cause = "is not a package's name with optional versions, such as pillow==12.0.0"
            raise PackError(f"{REQUIREMENTS}, line {number}: {quote(wanted)} {cause}")
        found.append(wanted)
    if len(found) > MAX_REQUIREMENTS:
        raise PackError(f"{REQUIREMENTS} names more than {MAX_REQUIREMENTS} packages")
    return tuple(found)
