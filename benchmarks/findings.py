"""How the findings answer as an installation grows: `python -m benchmarks.findings`.

With DESKCRAFT_DATABASE_URL set, it fills that database, which must be empty.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from statistics import median

from benchmarks.tables import row, table
from deskcraft.cli.common import open_home

ROUNDS = 5
TAGS = 10
PAGES = {
    "The chart": "/findings/",
    "The moments behind a bar": "/findings/moments/?source=flag&name=loop",
    "API: findings": "/api/v1/findings",
}


def grow(by: int, name: str) -> None:
    """Every failure also gets one of the tags."""
    from django.db import connection

    from benchmarks.planted import plant
    from evaluations.models import Finding

    planted, chance = plant(by, name=name, tasks=500), random.Random(1)
    Finding.objects.bulk_create(
        Finding(
            session_id=session,
            source=Finding.Source.TAG,
            name=f"tag-{chance.randrange(TAGS)}",
            author=planted.raters[0],
        )
        for session in planted.failures
    )
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")


def measure(sizes: list[int]) -> None:
    open_home()
    from django.contrib.auth.models import User
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from evaluations.accounts import tokens
    from evaluations.models import Session

    if Session.objects.exists():
        sys.exit("The database has sessions. Give an empty one.")
    researcher = User.objects.create_superuser("researcher")
    secret = tokens.create_token(researcher, "benchmark")
    client = Client(headers={"host": "127.0.0.1", "authorization": f"Bearer {secret}"})
    client.force_login(researcher)

    def fetch(url: str) -> tuple[float, float]:
        started, worked = time.perf_counter(), time.process_time()
        if (status := client.get(url).status_code) != 200:
            sys.exit(f"{url} answered {status}")
        return time.perf_counter() - started, time.process_time() - worked

    print(table("Page", "Sessions", "Queries", "Time", "Of which this process worked"))
    for size in sorted(sizes):
        grow(size - Session.objects.count(), f"study-{size}")
        for name, url in PAGES.items():
            connection.queries_log.clear()
            with CaptureQueriesContext(connection) as queries:
                fetch(url)
            count, times = len(queries), zip(*(fetch(url) for _ in range(ROUNDS)), strict=True)
            print(
                row(name, f"{size:,}", count, *(f"{median(each) * 1000:.0f} ms" for each in times))
            )
    print(f"\n{connection.vendor}; {os.cpu_count()} cores; load average {os.getloadavg()[0]:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[1000, 10_000])
    sizes = parser.parse_args().sizes
    with tempfile.TemporaryDirectory() as home:
        os.environ["DESKCRAFT_HOME"] = home
        measure(sizes)


if __name__ == "__main__":
    main()
