"""The start of every remote call: import from the sources that came along, call, and print JSON."""

import json
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_OLDEST_PYTHON = (3, 10)


class _Importer:
    def __init__(self, sources: "dict[str, str]") -> None:
        self._sources = sources

    def find_spec(self, name: str, *_: object) -> "ModuleSpec | None":
        if name.split(".")[0] != "vmcontrol":
            return None
        return ModuleSpec(name, self, is_package=name not in self._sources)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(self._sources.get(module.__name__, ""), module.__name__, "exec"), vars(module))


def main(sources: "dict[str, str]", call: str) -> None:
    sys.meta_path.insert(0, _Importer(sources))
    # All ASCII, as the server decodes what we print by its own locale.
    print(json.dumps(_attempt(*json.loads(call))), flush=True)


def _attempt(function: str, arguments: "list[object]") -> "dict[str, object]":
    if sys.platform != "linux" or sys.version_info < _OLDEST_PYTHON:
        found = f"{sys.platform} with Python {sys.version.split()[0]}"
        return {"unfit": f"it must run Linux with Python 3.10 or later, and runs {found}"}
    refusal = import_module("vmcontrol.guest.server.errors").RequestError
    module, _, name = function.rpartition(".")
    try:
        return {"result": getattr(import_module(module), name)(*arguments)}
    except (refusal, OSError, ValueError) as error:
        return {"refusal": str(error).encode(errors="replace").decode()}
