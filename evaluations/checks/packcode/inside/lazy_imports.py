"""Loading only the module that defines a name, where a package would load all of them.

That takes OSWorld's package from seconds to a fraction of one. It applies to an `__init__.py` that
only gathers names, and so has no effect to lose.
"""

import ast
import importlib
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from . import deferred_imports

_PACKAGES = (
    "desktop_env.evaluators",
    "desktop_env.evaluators.getters",
    "desktop_env.evaluators.metrics",
)
_INERT = (ast.Constant, ast.Dict, ast.List, ast.Load, ast.Name, ast.Tuple)


class _Finder:
    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith("desktop_env.") else None
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.origin)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        gathered = (
            _gathered(ast.parse(self.get_data(self.path))) if self.name in _PACKAGES else None
        )
        if gathered is None:
            deferred_imports.prepare(module)
            super().exec_module(module)
            return
        imported, assigned = gathered

        def find(name: str) -> object:
            if name in assigned:
                del module.__getattr__
                SourceFileLoader.exec_module(self, module)
                return getattr(module, name)
            if name not in imported:
                raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
            source, original = imported[name]
            return getattr(importlib.import_module(f".{source}", self.name), original)

        vars(module)["__getattr__"] = find


def _gathered(tree: ast.Module) -> tuple[dict[str, tuple[str, str]], set[str]] | None:
    """Where each imported name comes from, and the other names. None if the file does more."""
    imported: dict[str, tuple[str, str]] = {}
    assigned = {"__all__"}
    for statement in tree.body:
        match statement:
            case ast.ImportFrom(module=str(source), level=1, names=names) if names[0].name != "*":
                imported.update({each.asname or each.name: (source, each.name) for each in names})
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if all(
                isinstance(node, _INERT) for node in ast.walk(value)
            ):
                assigned.add(name)
            case ast.Expr(value=ast.Constant()):
                pass
            case _:
                return None
    # Importing a module would put it in the place of a function of the same name.
    modules = {source.partition(".")[0] for source, _ in imported.values()}
    return (imported, assigned) if modules.isdisjoint(imported) else None


def load_lazily() -> None:
    sys.meta_path.insert(0, _Finder())
