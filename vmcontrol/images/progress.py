"""Turning a build's log into stages and counts, and the cause of a failure."""

import re
from collections.abc import Callable

Report = Callable[[str, int, int], None]
"""Takes a stage, and how much of how much is done. The total is 0 where it is unknown."""

_FETCHING = "Fetching packages"
_STAGES = {
    "I: running apt-get update": "Reading the package lists",
    "I: extracting archives": "Installing the core system",
    "I: installing remaining packages": _FETCHING,
    "I: running the recipe": "Running the recipe",
    "I: creating tarball": "Gathering the files",
    "I: making the disk": "Making the disk",
}
_PLAN = re.compile(r"\d+ upgraded, (\d+) newly installed")


class BuildProgress:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._stage = ""
        self._total = 0
        self._unpacked = 0
        self._set_up = 0

    def read(self, line: str) -> None:
        for start, stage in _STAGES.items():
            if line.startswith(start):
                self._stage, self._total = stage, 0
                self._report(stage, 0, 0)
        if self._stage == _FETCHING and (plan := _PLAN.match(line)):
            self._total = int(plan[1])
        if self._total and line.startswith("Unpacking "):
            self._unpacked += 1
            self._report("Unpacking packages", min(self._unpacked, self._total), self._total)
        if self._total and line.startswith("Setting up "):
            self._set_up += 1
            # A few are set up early, because others cannot be unpacked without them.
            if self._unpacked >= self._total:
                self._report("Setting packages up", min(self._set_up, self._total), self._total)


def cause_of(lines: list[str]) -> str:
    """What comes after the first error is only cleaning up."""
    first = next((n for n, line in enumerate(lines) if line.startswith("E: ")), len(lines) - 1)
    return "\n".join(f"  {line[:300]}" for line in lines[max(0, first - 4) : first + 1])
