"""A program that compiles a benchmark's package, putting off each import of a library.

It runs on the host and only parses. `deferred_imports` gives `__defer__` and `__caught__` their
meanings.
"""

import __future__

import ast
import marshal
import sys
from contextlib import suppress
from importlib.util import MAGIC_NUMBER, cache_from_source, source_hash
from pathlib import Path

_UNCHECKED_HASH = (1).to_bytes(4, "little")
_NOT_LIBRARIES = {*sys.stdlib_module_names, "desktop_env"}


def compile_file(path: Path) -> None:
    source = path.read_bytes()
    tree = ast.parse(source)
    tree.body = [new for old in tree.body for new in _deferred(old)]
    for node in list(ast.walk(tree)):
        _watch(node)
    # An annotation would load its library as soon as the function is defined.
    code = compile(
        ast.fix_missing_locations(tree), path, "exec", __future__.annotations.compiler_flag
    )
    target = Path(cache_from_source(str(path)))
    target.parent.mkdir(exist_ok=True)
    target.write_bytes(MAGIC_NUMBER + _UNCHECKED_HASH + source_hash(source) + marshal.dumps(code))


def _deferred(statement: ast.stmt) -> list[ast.stmt]:
    match statement:
        case ast.Import(names=names):
            parts = [(each, each.name, f"import {ast.unparse(each)}") for each in names]
        case ast.ImportFrom(module=str(module), level=0, names=names) if names[0].name != "*":
            parts = [(each, module, f"from {module} import {ast.unparse(each)}") for each in names]
        case _:
            return [statement]
    lines = []
    for alias, module, line in parts:
        name, library = alias.asname or alias.name.partition(".")[0], module.partition(".")[0]
        lines.append(line if library in _NOT_LIBRARIES else f"__defer__{(name, library, line)!r}")
    replacement = ast.parse("; ".join(lines))
    return ast.increment_lineno(replacement, statement.lineno - 1).body


def _watch(node: ast.AST) -> None:
    """Have each exception that it swallows looked at first."""
    match node:
        case ast.ExceptHandler(type=caught):
            node.body.insert(0, _look(ast.unparse(caught) if caught else ""))
        case ast.With(items=items) if "suppress(" in (text := " ".join(map(ast.unparse, items))):
            handler = ast.ExceptHandler(body=[_look(text), ast.Raise()])
            node.body = [ast.Try(node.body, [handler], [], [])]


def _look(caught: str) -> ast.stmt:
    expects_absence = ast.Constant("ImportError" in caught or "ModuleNotFoundError" in caught)
    return ast.Expr(ast.Call(ast.Name("__caught__", ast.Load()), [expects_absence], []))


if __name__ == "__main__":
    for file in Path(sys.argv[1]).rglob("*.py"):
        # A file that does not compile fails only the checks that import it.
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            compile_file(file)
