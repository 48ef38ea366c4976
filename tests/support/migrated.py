"""A migrated SQLite database to copy, since migrating takes longer than most tests."""

import hashlib
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import platformdirs

from vmcontrol.files import draft_folder, locked

ROOT = Path(__file__).parents[2]
CACHE = platformdirs.user_cache_path("deskcraft-tests") / "databases"
FILE = "deskcraft.sqlite3"
# What decides the result of migrating.
SOURCES = ("evaluations/migrations/*.py", "deskcraft/settings.py", "requirements.txt")


def give_database(home):
    """A home that has a database keeps it."""
    if not (home / FILE).exists():
        home.mkdir(parents=True, exist_ok=True)
        shutil.copy(_template(), home / FILE)


@cache
def _template():
    sources = sorted(path for pattern in SOURCES for path in ROOT.glob(pattern))
    path = CACHE / hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]
    CACHE.mkdir(parents=True, exist_ok=True)
    with locked(CACHE):
        if not path.exists():
            with draft_folder(CACHE / "drafts") as home:
                migrate = [sys.executable, ROOT / "manage.py", "migrate", "--verbosity=0"]
                env = {"DESKCRAFT_HOME": str(home), "PATH": os.environ["PATH"]}
                subprocess.run(migrate, env=env, check=True)
                (home / FILE).rename(path)
    return path
