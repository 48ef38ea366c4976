"""How an export's time and memory grow with the sessions: `python -m benchmarks.exports`."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.tables import row, table
from deskcraft.cli.common import open_home
from evaluations.exports import FORMATS

SIZES = (1000, 10_000)
STEPS = 50
AS_A_WORKER = "osworld, zipped by a worker"


class Cost(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float
    megabytes_written: float


def fill(sessions: int) -> None:
    open_home()
    from benchmarks.population import populate

    populate(sessions, STEPS)
    _add_pairs()


def _add_pairs() -> None:
    """In each rated session the first click misses and is labelled wrong, and the next right."""
    from django.db.models import Value
    from django.db.models.functions import Replace

    from evaluations.models import Event, Rating
    from evaluations.protocol.events import ScreenObserved, StepTaken
    from evaluations.store import traces

    events = list(traces.read_events(Rating.objects.earliest("id").session_id))
    first, second, *_ = (each for each in events if isinstance(each, ScreenObserved))
    unchanged = Replace("body", Value(second.image), Value(first.image))
    rated = Rating.objects.values("session")
    Event.objects.filter(seq=second.seq, session__in=rated).update(body=unchanged)
    steps = (each for each in events if isinstance(each, StepTaken))
    Rating.objects.update(
        labels=[
            {"seq": step.seq, "on": "step", "label": label}
            for step, label in zip(steps, ("wrong", "right"), strict=False)
        ]
    )


def work() -> None:
    """What the admin and the API have a worker do, in the format with the most files."""
    open_home()
    from evaluations.exports import jobs
    from evaluations.models import Export

    export = Export.objects.create(format="osworld")
    jobs.JOB.process(export.pk)
    export.refresh_from_db()
    if export.state != "done":
        sys.exit(export.error)


def measure(name: str, home: Path) -> Cost:
    """Each export has a process of its own, whose start is counted."""
    out = home / "files/exports"
    command = ["deskcraft", "export", "--format", name, "--out", str(out)]
    if name == AS_A_WORKER:
        command = [__spec__.name, "--work"]
    started = time.perf_counter()
    child = os.posix_spawn(sys.executable, [sys.executable, "-m", *command], environment(home))
    _, status, usage = os.wait4(child, 0)
    wall = time.perf_counter() - started
    if status:
        sys.exit(f"The {name} export failed.")
    size = sum(
        Path(folder, file).stat().st_size for folder, _, files in os.walk(out) for file in files
    )
    shutil.rmtree(out)
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024, size / 2**20)


def environment(home: Path) -> dict[str, str]:
    return os.environ | {"DESKCRAFT_HOME": str(home), "DESKCRAFT_DATABASE_URL": ""}


def compare(names: list[str], sizes: list[int]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        homes = [Path(folder, str(size)) for size in sizes]
        for size, home in zip(sizes, homes, strict=True):
            command = [sys.executable, "-m", __spec__.name, "--fill", str(size)]
            subprocess.run(command, env=environment(home), check=True)
        print(f"Each cell: at {sizes[0]:,} sessions, and at {sizes[1]:,}.")
        print(table("Format", "CPU, s", "Ratio", "Wall, s", "Peak memory, MiB", "Output, MiB"))
        for name in names:
            small, large = (measure(name, home) for home in homes)
            cpu, *rest = (f"{a:,.0f} → {b:,.0f}" for a, b in zip(small, large, strict=True))
            print(row(name, cpu, f"{large.cpu_seconds / small.cpu_seconds:.1f}", *rest), flush=True)
    print(f"\n{os.cpu_count()} cores; load average {os.getloadavg()[2]:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", action="append", choices=[*FORMATS, AS_A_WORKER])
    parser.add_argument("--sizes", type=int, nargs=2, default=SIZES)
    parser.add_argument("--fill", type=int, help=argparse.SUPPRESS)
    parser.add_argument("--work", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.fill:
        fill(given.fill)
    elif given.work:
        work()
    else:
        compare(given.format or [*FORMATS, AS_A_WORKER], given.sizes)


if __name__ == "__main__":
    main()
