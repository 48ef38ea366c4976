"""How home, results and a study answer as an installation grows: `python -m benchmarks.pages`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from statistics import median

from benchmarks.tables import row, table
from deskcraft.cli.common import open_home

SIZES = (1000, 10_000)
STEPS = 50
ROUNDS = 5
PAGES = {
    "Home": "/",
    "Results: success": "/results/",
    "Results: success, by task": "/results/?by=task",
    "Results: what people said": "/results/?section=said",
    "Results: effort": "/results/?section=effort",
    "Results: collaboration": "/results/?section=collaboration",
    "Results: head to head": "/results/?section=rivals",
    "Results: people": "/results/?section=people",
    "The sessions behind a number": "/results/success/1/?row=alpha",
    "A study’s progress": "/admin/evaluations/study/1/overview/",
    "A study’s quality": "/admin/evaluations/study/1/quality/",
    "API: sessions": "/api/v1/sessions",
}
Timings = dict[str, tuple[float, ...]]
"""Each page's queries, and its median seconds by each clock."""


def measure(sessions: int) -> Timings:
    open_home()
    from benchmarks.population import populate

    populate(sessions, STEPS)
    return time_pages(PAGES)


def time_pages(
    pages: dict[str, str], clocks: Sequence[Callable[[], float]] = (time.perf_counter,)
) -> Timings:
    """Through Django's whole stack but for the socket."""
    from django.contrib.auth.models import User
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from evaluations.accounts import tokens

    researcher = User.objects.create_superuser(f"researcher-{User.objects.count()}")
    secret = tokens.create_token(researcher, "benchmark")
    client = Client(headers={"host": "127.0.0.1", "authorization": f"Bearer {secret}"})
    client.force_login(researcher)

    def fetch(url: str) -> list[float]:
        started = [clock() for clock in clocks]
        if (status := client.get(url).status_code) != 200:
            sys.exit(f"{url} answered {status}")
        return [clock() - start for clock, start in zip(clocks, started, strict=True)]

    found: Timings = {}
    for name, url in pages.items():
        with CaptureQueriesContext(connection) as queries:
            fetch(url)
        count, rounds = len(queries), [fetch(url) for _ in range(ROUNDS)]
        found[name] = count, *map(median, zip(*rounds, strict=True))
    return found


def in_a_new_home(sessions: int) -> Timings:
    with tempfile.TemporaryDirectory() as home:
        command = [sys.executable, "-m", __spec__.name, "--here", str(sessions)]
        output = subprocess.check_output(command, env=os.environ | {"DESKCRAFT_HOME": home})
    return dict(json.loads(output))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--here", type=int, help=argparse.SUPPRESS)
    if sessions := parser.parse_args().here:
        print(json.dumps(measure(sessions)))
        return
    results = [in_a_new_home(size) for size in SIZES]
    print(table("Page", *(f"{what} at {size:,}" for size in SIZES for what in ("Queries", "Time"))))
    for name in PAGES:
        pairs = (each[name] for each in results)
        print(row(name, *(cell for n, time_ in pairs for cell in (n, f"{time_ * 1000:.0f} ms"))))
    print(f"\n{os.cpu_count()} cores; load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
