"""What a checker reaches for and is not here: libraries, programs and parts of its harness.

Many metrics turn any exception into a score, so each such reach is noted, and is an error.
"""

import os
import shutil
import sys
import traceback
from pathlib import Path
from types import FrameType
from typing import Any

from .programs import FOLDER

# The DeskCraft benchmark lacks it too, and its metrics then go another way.
_LEFT_OUT = ("pytesseract",)

noted: list[str] = []
host_programs: list[str] = []
"""Those that were run. They are here, but may not be on the next host."""


def note_library(library: str, error: Exception) -> None:
    if isinstance(error, ModuleNotFoundError) and error.name == library:
        why = "is not installed; name its package in the pack's checks-requirements.txt"
    else:
        why = f"cannot be loaded: {str(error)[:300]}"
    noted.append(f"it uses the library {library}, which {why}")


def note_caught(fetched: Path, expects_absence: bool) -> None:
    """For each exception that the package catches. It may do without a library, if it says so."""
    error = sys.exc_info()[1]
    if not isinstance(error, Exception):
        return
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    # The agent's own program may import what it likes, and fail.
    if any(Path(frame.f_code.co_filename).is_relative_to(fetched) for frame in frames):
        return
    inner = [frame for frame in frames if _library_of(frame)]
    # Libraries load their parts late too, and a part that is broken may raise anything.
    is_broken = any(frame.f_code.co_name == "<module>" for frame in inner)
    if is_broken or (isinstance(error, ImportError) and not expects_absence):
        name = _library_of(inner[0]) if inner else str(getattr(error, "name", "")).partition(".")[0]
        if name not in _LEFT_OUT:
            note_library(name, error)


def _library_of(frame: FrameType) -> str:
    name = str(frame.f_globals.get("__name__", "")).partition(".")[0]
    is_other = name in sys.stdlib_module_names or name in ("desktop_env", __package__)
    return "" if is_other or frame.f_code.co_filename.startswith("<") else name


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
