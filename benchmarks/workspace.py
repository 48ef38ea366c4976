"""Search, findings, scanners and comparison on both databases: `python -m benchmarks.workspace`."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from string import ascii_lowercase
from urllib.parse import urlencode

from benchmarks.pages import Timings, time_pages
from benchmarks.tables import row, table
from deskcraft.cli.common import open_home

TASKS = 500
WORDS_PER_STEP = 300
"""A session has about five such steps, and so the words of 50 steps of an ordinary length."""
_COMMONEST = "the to and of is in that it on for"
PAGES = {
    "The list": "/sessions/",
    "Its last page": "/sessions/?page=9999",
    "Filtered by outcome, agent and flag": "/sessions/?outcome=failed&agent=beta&flag=loop",
    "Filtered and sorted by rating": "/sessions/?rating=collaboration%3D4&sort=rating",
    "All, sorted by rating": "/sessions/?sort=rating",
    "All, sorted by flags": "/sessions/?sort=-flag",
    "Search: a word in 6% of them": "/sessions/?q=impossible",
    "Search: a file name": "/sessions/?q=budget.ods",
    "Search: a word in all": "/sessions/?q=click",
    "Search: a phrase in all": "/sessions/?q=%22in+view%22",
    "Search: ten common words": f"/sessions/?q={_COMMONEST.replace(' ', '+')}",
    "Search: common Chinese characters": "/sessions/?" + urlencode({"q": "一丁"}),
    "Search, filtered and sorted": "/sessions/?q=dialog+open&outcome=failed&sort=-steps",
    "Search, in the API": "/api/v1/sessions?q=click",
    "Findings": "/findings/",
    "The moments behind a bar": "/findings/moments/?source=flag&name=loop",
    "Findings, in the API": "/api/v1/findings",
    "Compare": "/compare/",
    "Compare: the grid": "/compare/?view=grid",
}
_COPY = "copy.sqlite3"


def reasoning() -> Callable[[], str]:
    """Made-up words, or in half of the steps Chinese characters, as common as Zipf's law says."""
    chance = random.Random(1)
    made_up = ("".join(chance.choices(ascii_lowercase, k=3 + n % 7)) for n in range(20_000))
    english = [f" {word}" for word in (*_COMMONEST.split(), *made_up)]
    chinese = [chr(0x4E00 + n) for n in range(3000)]
    weights = list(accumulate(1 / (rank + 5) for rank in range(len(english))))

    def next_step() -> str:
        words = chance.choice((english, chinese))
        return "".join(chance.choices(words, cum_weights=weights[: len(words)], k=WORDS_PER_STEP))

    return next_step


def on_sqlite(home: Path, sessions: int) -> None:
    open_home()
    from benchmarks.planted import plant
    from evaluations.ops.backup import databases

    if not (home / _COPY).exists():
        plant(sessions, tasks=TASKS, more_reasoning=reasoning())
        databases.save(home / _COPY)


def on_postgresql(home: Path) -> None:
    """With the same rows, as a restore copies them."""
    import psycopg

    server, _, name = (url := os.environ["TEST_POSTGRES_URL"]).rpartition("/")
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    os.environ["DESKCRAFT_DATABASE_URL"] = url
    open_home()
    from evaluations.ops.backup import databases

    databases.load(home / _COPY)
    # The server would do so by itself within a minute.
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")


def cpu_clock() -> Callable[[], float]:
    """This process's, with that of its PostgreSQL backend. Other jobs disturb it less."""
    from django.db import connection

    if connection.vendor == "sqlite":
        return time.process_time
    backend = Path(f"/proc/{connection.connection.info.backend_pid}/schedstat")
    return lambda: time.process_time() + int(backend.read_text().split()[0]) / 1e9


@contextmanager
def scanned() -> Iterator[dict[str, str]]:
    """The pages of a scanner that has answered about nine sessions in ten."""
    from django.contrib.auth.models import User
    from django.db import connection, transaction

    from evaluations import models
    from evaluations.scanners import answers, editing

    with transaction.atomic():
        study = models.Study.objects.get()
        for rater in User.objects.filter(pk__in=study.sessions.values("rater")):
            study.enrolments.create(rater=rater, agreed_to_scanners=True)
        models.StoredAgent.objects.create(name="reader", kind="openai", model="gpt-5.4")
        tag = models.Tag.objects.create(name="circles")
        scanner = editing.create("circles", "Did it go in circles?", "reader", tag=tag.name)
        scan = scanner.scans.create(state="done", ending="finished", config={"name": "reader"})
        sessions = list(study.sessions.values_list("id", flat=True))
        said = {"scanner": scanner, "version": scanner.version, "scan": scan}
        yes = {"state": "yes", "cited": [[2, 5]]}
        models.ScanAnswer.objects.bulk_create(
            models.ScanAnswer(session_id=each, **said, **({"state": "no"} if n % 4 else yes))
            for n, each in enumerate(sessions)
            if n % 10
        )
        answers.rewrite_findings(scanner)
        author = User.objects.create(username="tagger")
        for each in sessions[::21]:
            models.TagReview.objects.create(session_id=each, author=author)
        for each in sessions[::42]:
            models.Finding.objects.create(
                session_id=each, source="tag", name=tag.name, author=author
            )
        if connection.vendor == "postgresql":
            connection.cursor().execute("ANALYZE")
        yield {
            "Findings, with a scanner": "/findings/",
            "Scanners": "/scanners/",
            "A scanner’s answers": f"/scanners/{scanner.pk}/",
            "A scan’s cost": f"/scanners/{scanner.pk}/scan/",
            "The cost of proposing tags": "/scanners/proposals/new/",
        }
        transaction.set_rollback(True)


def measure(home: Path, sessions: int) -> Timings:
    if "TEST_POSTGRES_URL" in os.environ:
        on_postgresql(home)
    else:
        on_sqlite(home, sessions)
    from evaluations.models import Session

    middle = Session.objects.values_list("id", flat=True)[sessions // 2]
    following = f"/sessions/{middle}/neighbours/?" + urlencode({"list": "/sessions/?q=click"})
    clocks = (time.perf_counter, cpu_clock())
    timings = time_pages(PAGES | {"Next in a search’s list": following}, clocks)
    with scanned() as pages:
        return timings | time_pages(pages, clocks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=10_000)
    parser.add_argument("--keep", type=Path, help="A folder that keeps the sessions between runs.")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.here:
        print(json.dumps(measure(Path(os.environ["DESKCRAFT_HOME"]), given.sessions)))
        return
    here = [sys.executable, "-m", __spec__.name, "--here", f"--sessions={given.sessions}"]
    with tempfile.TemporaryDirectory() as scratch:
        env = os.environ | {"DESKCRAFT_HOME": str(given.keep or scratch)}
        env["DESKCRAFT_DATABASE_URL"] = ""
        env.pop("TEST_POSTGRES_URL", None)
        results = [
            json.loads(subprocess.check_output([*beside, *here], env=env))
            for beside in ([], [sys.executable, "-m", "tests.support.postgres"])
        ]
    print(table("Page", "Queries", "SQLite", "Its CPU time", "PostgreSQL", "Its CPU time"))
    for name in results[0]:
        counts = dict.fromkeys(str(each[name][0]) for each in results)
        times = (f"{seconds * 1000:,.0f} ms" for each in results for seconds in each[name][1:])
        print(row(name, " and ".join(counts), *times))
    print(f"\n{os.cpu_count()} cores; load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
