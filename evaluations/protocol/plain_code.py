"""Whether a snippet does nothing but what its recorded actions show. It is only ever parsed.

Attributes are allowed by name, whatever they are taken of, so no chain of them leads from what a
snippet starts with to a file, a process or a module such as `pyautogui.os`.
"""

import ast
import builtins
import warnings
from functools import lru_cache

_MODULES = frozenset(("pyautogui", "pyperclip", "time", "base64", "math", "random"))
_SETTINGS = frozenset(("PAUSE", "FAILSAFE", "MINIMUM_DURATION"))
_ATTRIBUTES = _SETTINGS | {
    "click", "leftClick", "rightClick", "middleClick", "doubleClick", "tripleClick", "mouseDown",
    "mouseUp", "move", "moveTo", "moveRel", "drag", "dragTo", "dragRel", "scroll", "hscroll",
    "vscroll", "press", "hotkey", "shortcut", "hold", "keyDown", "keyUp", "write", "typewrite",
    "position", "size", "resolution", "onScreen", "isValidKey", "Point", "x", "y", "width",
    "height", "LEFT", "MIDDLE", "RIGHT", "PRIMARY", "SECONDARY", "linear", "easeInQuad",
    "easeOutQuad", "easeInOutQuad", "copy", "paste", "sleep", "time", "monotonic",
    "b64decode", "pi", "sin", "cos", "sqrt", "floor", "ceil", "radians", "randint", "uniform",
    "append", "decode", "encode", "join", "lower", "upper", "replace", "split", "splitlines",
    "strip", "lstrip", "rstrip", "startswith", "endswith",
}  # fmt: skip
_OTHER_BUILTINS = frozenset(dir(builtins)) - {
    "abs", "bool", "chr", "enumerate", "float", "int", "len", "list", "max", "min", "ord", "print",
    "range", "repr", "reversed", "round", "str", "tuple", "zip", "Exception", "ImportError",
}  # fmt: skip
_HARMLESS = (
    ast.Module, ast.Expr, ast.Assign, ast.AugAssign, ast.For, ast.While, ast.If, ast.Break,
    ast.Continue, ast.Pass, ast.With, ast.withitem, ast.Try, ast.ExceptHandler, ast.alias,
    ast.Call, ast.keyword, ast.Starred, ast.Constant, ast.JoinedStr, ast.FormattedValue, ast.List,
    ast.Tuple, ast.Dict, ast.Subscript, ast.Slice, ast.ListComp, ast.comprehension, ast.IfExp,
    ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.operator, ast.unaryop, ast.boolop,
    ast.cmpop, ast.Load, ast.Store,
)  # fmt: skip


def is_plain(source: str) -> bool:
    return not beyond_actions(source)


def as_run(source: str) -> str:
    """OSWorld appends a snippet to a line of its own, so that it may begin with spaces."""
    return source.lstrip(" \t")


@lru_cache(maxsize=256)
def beyond_actions(source: str) -> str:
    """The first thing that it does besides, in words that follow "it". Empty if there is none."""
    try:
        with warnings.catch_warnings(action="ignore"):
            waiting: list[ast.AST] = [ast.parse(as_run(source))]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        # The desktop's Python may be newer, and read it.
        return "cannot be read as Python"
    while waiting:
        if _only_looks(node := waiting.pop()):
            continue
        if found := _fault(node):
            return found[:100]
        waiting += reversed(list(ast.iter_child_nodes(node)))
    return ""


def _only_looks(node: ast.AST) -> bool:
    """With a name, or with its result, a screenshot can be saved."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name("pyautogui"), "screenshot"), [], [])):
            return True
    return False


def _fault(node: ast.AST) -> str:
    match node:
        case ast.Import(names):
            return next((f"imports {n.name}" for n in names if n.name not in _MODULES), "")
        case ast.ImportFrom(module, names, level):
            if level or module not in _MODULES:
                return f"imports {module or '.'}"
            return next((f"imports {n.name}" for n in names if n.name not in _ATTRIBUTES), "")
        case ast.Attribute(_, name, ast.Load()):
            return "" if name in _ATTRIBUTES else f"uses .{name}"
        case ast.Attribute(_, name):
            return "" if name in _SETTINGS else f"changes .{name}"
        case ast.Name(name):
            return (
                f"uses {name}" if name != "_" and (name in _OTHER_BUILTINS or "__" in name) else ""
            )
    return "" if isinstance(node, _HARMLESS) else f"uses Python's {type(node).__name__}"
