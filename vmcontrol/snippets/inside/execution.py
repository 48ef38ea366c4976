"""Executing a snippet, with our pyautogui and pyperclip in the place of the real ones."""

import ast
import linecache
import resource
import socket
import sys
import time
import traceback
from itertools import groupby
from types import ModuleType

from . import link, pyautogui, pyperclip
from .key_names import TYPED_KEYS

_FILE = "<snippet>"
_ISOLATED_BYTES = 2**30


def execute(source: str, host: socket.socket) -> int:
    """Gives the exit status."""
    link.connect(host)
    if sys.flags.isolated:
        # So that one which only calls pyautogui cannot take the desktop down.
        resource.setrlimit(resource.RLIMIT_AS, (_ISOLATED_BYTES, _ISOLATED_BYTES))
    main = ModuleType("__main__")
    # What OSWorld puts before every snippet.
    vars(main).update(pyautogui=pyautogui, time=time)
    sys.modules.update(__main__=main, pyautogui=pyautogui, pyperclip=pyperclip)
    sys.argv[1:] = []
    sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)  # type: ignore[union-attr]
    _record_sleeps()
    linecache.cache[_FILE] = (len(source), None, source.splitlines(keepends=True), _FILE)
    try:
        tree = ast.parse(source, _FILE)
        tree.body = _with_typing_joined(tree.body)
        if "PAUSE" not in source:
            tree.body = _with_clicks_joined(tree.body)
        exec(compile(ast.fix_missing_locations(tree), _FILE, "exec"), vars(main))
    except Exception as error:  # noqa: BLE001 (the snippet's result)
        frames = traceback.extract_tb(error.__traceback__)
        own = traceback.format_list([each for each in frames if each.filename == _FILE])
        print(*own, *traceback.format_exception_only(error), sep="", end="", file=sys.stderr)
        return 1
    return 0


def _record_sleeps() -> None:
    """The snippet's own become actions. A library's, such as a poll, stay as they are."""
    really = time.sleep

    def sleep(seconds: float) -> None:
        is_own = sys._getframe(1).f_code.co_filename == _FILE
        (pyautogui.sleep if is_own else really)(seconds)

    time.sleep = sleep  # type: ignore[assignment]


def _with_typing_joined(statements: list[ast.stmt]) -> list[ast.stmt]:
    """Some agents type with a `press` for each character. Rules and secrets need the whole text."""
    joined: list[ast.stmt] = []
    text = ""
    for statement in statements:
        key = _pressed_by(statement)
        character = TYPED_KEYS.get(key, key) if text else key
        text = text + character if len(character) == 1 else ""
        if len(text) <= 1:
            joined.append(statement)
            continue
        write = ast.Attribute(ast.Name("pyautogui", ast.Load()), "write", ast.Load())
        typing = ast.Expr(ast.Call(write, [ast.Constant(text)], []))
        joined[-1] = ast.copy_location(typing, joined[-1])
    return joined


def _with_clicks_joined(statements: list[ast.stmt]) -> list[ast.stmt]:
    """As one action, a repeated click is a double click however slow the host is."""
    joined: list[ast.stmt] = []
    for _, group in groupby(statements, lambda each: ast.dump(each) if _click_in(each) else each):
        first, *repeats = group
        if repeats and (call := _click_in(first)):
            call.keywords.append(ast.keyword("clicks", ast.Constant(1 + len(repeats))))
        joined.append(first)
    return joined


def _click_in(statement: ast.stmt) -> ast.Call | None:
    """A single click, whose arguments cannot change from one call to the next."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name("pyautogui"), "click"), args, named) as call):
            values = [*args, *(each.value for each in named)]
            is_single = len(args) <= 2 and all(each.arg in ("x", "y", "button") for each in named)
            if is_single and all(isinstance(each, ast.Constant | ast.Name) for each in values):
                return call
    return None


def _pressed_by(statement: ast.stmt) -> str:
    match statement:
        case ast.Expr(
            ast.Call(ast.Attribute(ast.Name("pyautogui"), "press"), [ast.Constant(str(key))], [])
        ):
            return key
    return ""
