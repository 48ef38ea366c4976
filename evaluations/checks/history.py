"""Giving Chrome a history of visits, before it starts."""

import json
from collections.abc import Sequence

from evaluations.checks.display import describe_exit
from evaluations.packs.steps import Visit
from vmcontrol.errors import GuestCommandError
from vmcontrol.interfaces import Guest

# The browser makes the empty database itself, since each version has tables of its own.
_SCRIPT = """
import json, pathlib, shutil, sqlite3, subprocess, sys, tempfile, time

with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
    options = ["--headless", f"--user-data-dir={scratch}", "--dump-dom", "about:blank"]
    subprocess.run(["google-chrome", *options], stderr=subprocess.DEVNULL, check=True)
    database = sqlite3.connect(f"{scratch}/Default/History")
    for url, title, ago in json.loads(sys.argv[1]):
        moment = int((time.time() - ago + 11_644_473_600) * 1e6)  # Microseconds since 1601.
        page = database.execute(
            "INSERT INTO urls (url, title, visit_count, last_visit_time) VALUES (?, ?, 1, ?)",
            (url, title, moment),
        )
        database.execute(
            "INSERT INTO visits (url, visit_time, from_visit, transition, segment_id)"
            " VALUES (?, ?, 0, ?, 0)",
            (page.lastrowid, moment, 0x30000000),  # A link that was followed with no redirect.
        )
    database.commit()
    database.close()
    profile = pathlib.Path.home() / ".config/google-chrome/Default"
    profile.mkdir(parents=True, exist_ok=True)
    shutil.copy(f"{scratch}/Default/History", profile)
"""


def replace_history(guest: Guest, visits: Sequence[Visit]) -> None:
    rows = [(visit.url, visit.title, visit.visit_time_from_now_in_seconds) for visit in visits]
    result = guest.run(["python3", "-c", _SCRIPT, json.dumps(rows)])
    if result.returncode:
        raise GuestCommandError(f"Chrome's history cannot be written: {describe_exit(result)}")
