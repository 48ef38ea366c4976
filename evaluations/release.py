"""Which Deskcraft this is, for the record."""

import shutil
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path

_ROOT = Path(__file__).parents[1]


@cache
def release() -> str:
    """In a clone with its commit, since the number stays the same between releases."""
    number = metadata.version("deskcraft")
    if not ((_ROOT / ".git").exists() and shutil.which("git")):
        return number
    describe = ["describe", "--always", "--abbrev=12", "--exclude=*", "--dirty=, modified"]
    found = subprocess.run(["git", "-C", _ROOT, *describe], capture_output=True, text=True)
    return number if found.returncode else f"{number} (commit {found.stdout.strip()})"
