"""The names of files within a pack."""

import re
import unicodedata

from evaluations.packs.limits import MAX_PATH_LENGTH
from evaluations.text import storable

_IGNORED = {"__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini", ".git", ".venv", "__pycache__"}


def pack_path(name: str) -> str:
    """The one spelling of a relative path. Raises `ValueError` if it is not within the pack."""
    name = unicodedata.normalize("NFC", storable(name)).replace("\\", "/")
    parts = [part for part in name.split("/") if part not in ("", ".")]
    path = "/".join(parts)
    if name.startswith("/") or re.match(r"~/|[A-Za-z]:/", path):
        raise ValueError("the path is absolute, and must be relative to the pack's root")
    if ".." in parts:
        raise ValueError("the path escapes the pack with '..'")
    if not path:
        raise ValueError("the path is empty")
    if len(path) > MAX_PATH_LENGTH:
        raise ValueError(f"the path is longer than {MAX_PATH_LENGTH} characters")
    return path


def is_ignored(path: str) -> bool:
    """Whether a file manager or a tool left this behind."""
    return any(part in _IGNORED or part.startswith("._") for part in path.split("/"))
