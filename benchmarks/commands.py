"""Short commands beside those of an earlier commit: `python -m benchmarks.commands`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.tables import row, table

ROOT = Path(__file__).parents[1]
RELEASE = "c4fd80d"
PACKAGES = ("deskcraft", "evaluations", "frontend", "vmcontrol")
TASK = "06-meeting-notice"
RUN = ("run", "starter", "--task", TASK, "--agent", "noop", "--json")


def check_out(commit: str, folder: Path) -> Path:
    archive = subprocess.run(["git", "-C", ROOT, "archive", commit], capture_output=True)
    if archive.returncode:
        sys.exit(f"{commit} cannot be read: {archive.stderr.decode().strip()}")
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


def timed(code: Path, home: Path, *arguments: str) -> tuple[float, str]:
    """From the command's start to its end, when none of its processes is left."""
    hidden = ("ANTHROPIC_", "OPENAI_", "DESKCRAFT_", "DJANGO_", "DATABASE_URL", "PYTHON")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    variables |= {"PYTHONPATH": str(code), "DESKCRAFT_HOME": str(home)}
    command = [sys.executable, "-P", "-m", "deskcraft", *arguments]
    started = time.perf_counter()
    done = subprocess.run(command, env=variables, cwd=home.parent, capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if done.returncode:
        sys.exit(f"`deskcraft {arguments[0]}` failed in {code}:\n{done.stderr}")
    return seconds, done.stdout


def run(code: Path, home: Path) -> float:
    seconds, printed = timed(code, home, *RUN)
    if (outcome := json.loads(printed)["outcome"]) != "failed":
        sys.exit(f"The task was not checked in {code}: its outcome is {outcome}.")
    return seconds


def one_round(code: Path) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        home, empty = Path(scratch, "home"), Path(scratch, "empty")
        return {
            "`run`, in a new home": run(code, home),
            "`run`, again": run(code, home),
            "`report`, of those two runs": timed(code, home, "report")[0],
            "`report`, in a new home": timed(code, empty, "report")[0],
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", default=RELEASE, help="default: the release 0.3")
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    times: dict[str, dict[Path, list[float]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as scratch:
        sides = [ROOT, earlier := check_out(given.commit, Path(scratch, "earlier"))]
        for code in sides:
            # Untimed, so that each side finds its own and its libraries' bytecode compiled.
            packages = [code / name for name in PACKAGES]
            subprocess.run([sys.executable, "-m", "compileall", "-q", *packages], check=True)
            run(code, Path(tempfile.mkdtemp(dir=scratch)))
        for _ in range(given.rounds):
            sides.reverse()
            for code in sides:
                for work, seconds in one_round(code).items():
                    times[work][code].append(seconds)
    print(table("Command", "Now", given.commit, "Ratio"))
    for work, by_side in times.items():
        now, then = median(by_side[ROOT]), median(by_side[earlier])
        print(row(work, f"{now:.2f} s", f"{then:.2f} s", f"{now / then:.2f}"))
    load = f"load average {os.getloadavg()[0]:.1f}"
    print(f"\nMedians of {given.rounds}; {os.cpu_count()} cores; {load}")


if __name__ == "__main__":
    main()
