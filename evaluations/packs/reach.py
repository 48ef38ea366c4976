"""The libraries that a function of a benchmark's package can reach. It is read, and never run."""

import ast
import functools
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping

_Name = tuple[str, str]
"""A module, and one of its names."""

_BODY = "<body>"
"""Stands for what runs when a module is loaded."""
_EVERYTHING = "*"


class Reach:
    def __init__(self, sources: Mapping[str, bytes] | None = None) -> None:
        """`sources` are by their paths."""
        self._files = {
            _module(path): (path, source)
            for path, source in (sources or {}).items()
            if path.endswith(".py")
        }

    def libraries(self, module: str, name: str) -> set[str]:
        """By the names that they are imported under. It errs towards too many."""
        seen, pending = {(module, name)}, [(module, name)]
        while pending:
            found = self._used_by(*pending.pop()) - seen
            seen |= found
            pending += found
        return {source.partition(".")[0] for source, _ in seen if source not in self._files}

    def _used_by(self, module: str, name: str) -> set[_Name]:
        if (inner := f"{module}.{name}") in self._files:
            return {(inner, _EVERYTHING)}
        if module not in self._files:
            return set()
        uses = _uses(*self._files[module])
        if name == _EVERYTHING:
            return set().union(*uses.values())
        starred = {(source, name) for source, _ in uses.get("*", ())}
        return {(module, _BODY), *uses.get(name, starred)}


def _module(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


@functools.lru_cache(maxsize=256)
def _uses(path: str, source: bytes) -> dict[str, set[_Name]]:
    """For each name of a module, what it stands for or refers to."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}  # It fails the checks that import it.
    module = _module(path)
    uses: dict[str, set[_Name]] = defaultdict(set)
    for statement in tree.body:
        match statement:
            case ast.Import() | ast.ImportFrom():
                for bound, target in _imported(statement, path):
                    uses[bound].add(target)
            case ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
                pass
            case _:
                used = uses[statement.name if isinstance(statement, ast.FunctionDef) else _BODY]
                for node in ast.walk(statement):
                    if isinstance(node, ast.Name):
                        used.add((module, node.id))
                    elif isinstance(node, ast.Import | ast.ImportFrom):
                        used.update(target for _, target in _imported(node, path))
    return dict(uses)


def _imported(node: ast.Import | ast.ImportFrom, path: str) -> Iterator[tuple[str, _Name]]:
    """Each name that an import binds, with what it stands for."""
    for alias in node.names:
        if isinstance(node, ast.Import):
            yield alias.asname or alias.name.partition(".")[0], (alias.name, _EVERYTHING)
        else:
            base = path.split("/")[: -node.level] if node.level else []
            source = ".".join([*base, *filter(None, [node.module])])
            yield alias.asname or alias.name, (source, alias.name)
