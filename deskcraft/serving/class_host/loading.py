"""Importing a lab's class, and naming the version of its code."""

from __future__ import annotations

import ast
import hashlib
import importlib
import importlib.machinery
import importlib.util
import inspect
import os
import sys
from base64 import b64decode
from pathlib import Path
from types import ModuleType
from typing import Any

from .errors import OUR_FOLDER, UnusableError

sources: dict[str, bytes] = {}
"""The lab's modules by their paths, as the command's first process read them."""


def pin_sources(earlier: dict[str, str]) -> None:
    """A lab goes on editing while it serves, and a later process must be the same agent."""
    sources.update({path: b64decode(source) for path, source in earlier.items()})
    loader: Any = importlib.machinery.SourceFileLoader
    usual = loader.get_code

    def get_code(self: Any, name: str) -> Any:
        if self.path in sources:
            return self.source_to_code(sources[self.path], self.path)
        return usual(self, name)

    loader.get_code = get_code


def _source_of(file: str) -> bytes:
    return sources[file] if file in sources else Path(file).read_bytes()


def load(where: str, name: str) -> tuple[Any, list[Path]]:
    """The class, and the folders that hold the lab's own code."""
    here = Path.cwd()
    sys.path.insert(0, str(here))
    if where.endswith(".py"):
        module, root = _load_file(Path(where).expanduser().absolute())
    else:
        module = importlib.import_module(where)
        top = sys.modules[where.partition(".")[0]]
        root = Path(next(iter(getattr(top, "__path__", ())), None) or top.__file__ or here)
    if not callable(found := getattr(module, name, None)):
        classes = [key for key, each in vars(module).items() if _is_agent_class(each)]
        known = f"Its classes with a predict method: {', '.join(classes)}." if classes else ""
        raise UnusableError(f"{where} has no class {name}. {known}".strip())
    return found, [root, here]


def _is_agent_class(value: object) -> bool:
    return inspect.isclass(value) and hasattr(value, "predict")


def _load_file(file: Path) -> tuple[ModuleType, Path]:
    sys.argv = [str(file)]
    if package := _top_package(file):
        sys.path.insert(0, str(package.parent))
        # Last, because a package's own modules, such as `anthropic`, must not hide libraries.
        sys.path.append(str(file.parent))
        parts = file.relative_to(package.parent).with_suffix("").parts
        dotted = ".".join(part for part in parts if part != "__init__")
        return importlib.import_module(dotted), package.parent
    sys.path.insert(0, str(file.parent))
    name = f"lab_{file.stem}" if file.stem in sys.modules else file.stem
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec
    assert spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module, file.parent


def _top_package(file: Path) -> Path | None:
    """The outermost folder of the package that the file is in. It need have no __init__.py."""
    folders = list(file.parents)[:-1]
    depth = 0
    for node in ast.walk(ast.parse(_source_of(str(file)), str(file))):
        if isinstance(node, ast.ImportFrom) and node.level:
            depth = max(depth, node.level)
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            modules = [getattr(node, "module", None) or each.name for each in node.names]
            depth = max(depth, *(_depth_of(module, folders) for module in modules))
    while depth < len(folders) and (folders[depth] / "__init__.py").is_file():
        depth += 1
    return folders[min(depth, len(folders)) - 1] if depth else None


def _depth_of(module: str, folders: list[Path]) -> int:
    """How far up the file's own folders this import begins. 0 if it is a library's."""
    top, _, rest = module.partition(".")
    for depth, folder in enumerate(folders, 1):
        if folder.name == top and not (folders[0] / f"{top}.py").exists():
            spec = importlib.util.find_spec(top)
            if not spec or str(folder) in (spec.submodule_search_locations or ()):
                return depth
            if rest and not spec.has_location:
                return depth
    return 0


def code_hash(folders: list[Path]) -> str:
    """Of the lab's modules that are loaded. It does not depend on where they are kept."""
    digests = set()
    for module in list(sys.modules.values()):
        # Through `vars`, since a lazy module would import something for each attribute.
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        if (
            isinstance(file, str)
            and not file.startswith(OUR_FOLDER)
            and _is_own(Path(file), folders)
        ):
            digests.add(hashlib.sha256(source := _source_of(file)).hexdigest())
            if file.endswith(".py"):
                sources[file] = source
    return hashlib.sha256(" ".join(sorted(digests)).encode()).hexdigest()


def _is_own(file: Path, folders: list[Path]) -> bool:
    library = Path(os.__file__).parent
    for folder in folders:
        if folder == file or folder in file.parents:
            is_installed = {"site-packages", "dist-packages"} & set(file.relative_to(folder).parts)
            if not is_installed and not (folder in library.parents and library in file.parents):
                return file.is_file()
    return False
