"""What a checker reaches for and is not here: libraries, programs and parts of its harness.

Many metrics turn any exception into a score, so each such reach is noted, and is an error.
"""

import ast
import os
import shutil
import sys
from pathlib import Path
from types import FrameType
from typing import Any

from .programs import FOLDER

# The DeskCraft benchmark lacks it too, and its metrics then go another way.
_LEFT_OUT = ("pytesseract",)

noted: list[str] = []
host_programs: list[str] = []
"""Those that were run. They are here, but may not be on the next host."""


def note_library(library: str, error: ImportError) -> None:
    if isinstance(error, ModuleNotFoundError) and error.name == library:
        why = "is not installed; name its package in the pack's checks-requirements.txt"
    else:
        why = f"cannot be loaded: {str(error)[:300]}"
    noted.append(f"it uses the library {library}, which {why}")


def note_import(frame: FrameType, error: ImportError) -> None:
    """Unless the code says that it can do without."""
    source = Path(frame.f_code.co_filename)
    for node in ast.walk(ast.parse(source.read_bytes())) if source.is_file() else ():
        match node:
            case ast.Try(body=body, handlers=handlers) if any(map(_expects_it, handlers)):
                if body[0].lineno <= frame.f_lineno <= (body[-1].end_lineno or 0):
                    return
            case (
                ast.Import(names=[ast.alias(name=name), *_])
                | ast.ImportFrom(module=str(name), level=0)
            ) if node.lineno == frame.f_lineno and name.partition(".")[0] not in _LEFT_OUT:
                note_library(name.partition(".")[0], error)


def _expects_it(handler: ast.ExceptHandler) -> bool:
    caught = ast.unparse(handler.type) if handler.type else ""
    return "ImportError" in caught or "ModuleNotFoundError" in caught


def note_attribute(name: str) -> None:
    if _is_the_pack(sys._getframe(2)) and "._" not in name:
        noted.append(f"it uses {name}, which Deskcraft does not offer")


def watch_for_programs() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, details: tuple[Any, ...]) -> None:
    # Libraries try programs that they can do without.
    if event != "subprocess.Popen" or not _is_the_pack(sys._getframe(1)):
        return
    program = os.fsdecode(details[0])
    found = shutil.which(program)
    if not found and "/" not in program:
        noted.append(f"it runs {program}, which is not installed on the host")
    elif found and found != sys.executable and not found.startswith((FOLDER, "/tmp/")):
        host_programs.append(program)


def _is_the_pack(frame: FrameType | None) -> bool:
    while frame and frame.f_globals.get("__name__") == "subprocess":
        frame = frame.f_back
    return frame is not None and frame.f_globals.get("__name__", "").startswith("desktop_env.")
