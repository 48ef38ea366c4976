"""Importing a library when a module first looks its name up, where it would do so on loading.

A check then neither waits for nor needs the libraries of the functions beside its own. Python looks
among the built-ins for a global that is not there, so a function still gets the real thing.
"""

import builtins
from collections import defaultdict
from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import Any

from . import absences
from .desktop import CACHE

_waiting: dict[str, list[str]] = defaultdict(list)
"""Each library's imports. One of them may load a part that another module counts on."""


class _BuiltIns(dict[str, Any]):
    def __init__(self, module: ModuleType) -> None:
        super().__init__(vars(builtins), __defer__=self._defer, __import__=self._import)
        self["__caught__"] = partial(absences.note_caught, CACHE)
        self._globals = vars(module)
        self._deferred: dict[str, tuple[str, str]] = {}

    def __missing__(self, name: str) -> Any:
        library, line = self._deferred[name]
        for other in _waiting.pop(library, ()):
            with suppress(Exception):
                exec(other, {})
        found: dict[str, Any] = {}
        try:
            exec(line, found)
        except Exception as error:
            absences.note_library(library, error)
            raise
        return self._globals.setdefault(name, found[name])

    def attribute(self, name: str) -> Any:
        if name not in self._deferred:
            raise AttributeError(f"module {self._globals['__name__']!r} has no attribute {name!r}")
        return self[name]

    def _defer(self, name: str, library: str, line: str) -> None:
        # As the import would have replaced either.
        self.pop(name, None)
        self._globals.pop(name, None)
        self._deferred[name] = library, line
        _waiting[library].append(line)

    def _import(self, name: str, *details: Any, **options: Any) -> ModuleType:
        module = builtins.__import__(name, *details, **options)
        theirs = vars(module).get("__builtins__") if details[2:3] == (("*",),) else None
        if isinstance(theirs, _BuiltIns):
            for each, (library, line) in theirs._deferred.items():
                self._defer(each, library, line)
        return module


def prepare(module: ModuleType) -> None:
    """Before its code runs."""
    built_ins = _BuiltIns(module)
    vars(module).update(__builtins__=built_ins, __getattr__=built_ins.attribute)
