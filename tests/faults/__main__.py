"""Break a real installation in mid-session, again and again. The seed fixes each fault's moment."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.tables import row, table
from tests.support.disks import with_disks
from tests.support.faults.kinds import KINDS
from tests.support.faults.rig import Rig


def arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--faults", type=int, default=len(KINDS), help="the kinds take turns")
    parser.add_argument("--only", type=int, nargs="+", help="run just the faults of these numbers")
    parser.add_argument("--kind", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--database", choices=["postgresql", "sqlite"], default="postgresql")
    parser.add_argument("--lease", type=int, default=15, help="seconds")
    parser.add_argument("--within", type=float, default=30, help="the longest stall, in seconds")
    parser.add_argument("--jobs", type=int, default=1, help="installations at once")
    parser.add_argument("--home", type=Path, help=argparse.SUPPRESS)
    return parser.parse_args()


def run_here(given):
    kinds = [each for each in given.kind if each != "postgres" or given.database == "postgresql"]
    with Rig(given.home, given.database, given.lease) as rig:
        from tests.support.faults.trial import run_trial

        for number in given.only:
            result = run_trial(rig, kinds[number % len(kinds)], f"{given.seed}-{number}")
            if result["stall"] > given.within:
                result["problems"].append(f"it stalled for over {given.within:g} s")
            line = json.dumps({"number": number, **result})
            print(line, flush=True)
            print(line, file=sys.stderr, flush=True)
            for log in sorted(given.home.glob("logs/*.log")) if result["problems"] else ():
                print(f"{log.name} ends: {log.read_text()[-3000:]}", file=sys.stderr)


def run_on_a_disk_of_its_own(numbers):
    with tempfile.TemporaryDirectory(prefix="faults-") as home:
        again = [sys.executable, "-m", "tests.faults", *sys.argv[1:], "--home", home, "--only"]
        lines = subprocess.check_output([*with_disks(home), *again, *map(str, numbers)])
    return [json.loads(line) for line in lines.splitlines()]


def report(results):
    print(
        table(
            "Fault", "Runs", "Passed", "Ended as error", "Broke a rule", "Median stall", "Longest"
        )
    )
    for kind in KINDS:
        if own := [each for each in results if each["kind"] == kind]:
            passed = sum(each["end"] == "accepted" for each in own)
            broken = sum(bool(each["problems"]) for each in own)
            stalls = [each["stall"] for each in own]
            times = (f"{each:.1f} s" for each in (statistics.median(stalls), max(stalls)))
            print(row(kind, len(own), passed, len(own) - passed, broken, *times))
    late = sum(each["stage"] == "ended" for each in results)
    print(f"\n{len(results)} faults, of which {late} came as the session had just ended.")


def main():
    given = arguments()
    if given.home:
        run_here(given)
        return
    numbers = given.only or range(given.faults)
    shares = filter(None, (numbers[job :: given.jobs] for job in range(given.jobs)))
    with ThreadPoolExecutor(given.jobs) as pool:
        results = [each for share in pool.map(run_on_a_disk_of_its_own, shares) for each in share]
    report(results)
    sys.exit(any(each["problems"] for each in results))


main()
