"""The limit of steps under which a result folder was run. Its own log does not say."""

import re
from contextlib import suppress
from functools import cache

from evaluations.imports import limits
from evaluations.imports.errors import BadResultError
from evaluations.imports.folders import Run
from evaluations.imports.log_rows import count
from evaluations.imports.sources import Source
from evaluations.packs.jsontext import JsonError, parse_json

_ARGUMENTS = "args.json"
_IN_A_NAME = re.compile(r"(?<![\d.])(\d{1,4})[-_]?steps|steps[-_]?(\d{1,4})(?!\d)", re.IGNORECASE)


class StepLimits:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._stated_in = cache(self._read)

    def was_reached(self, run: Run) -> bool:
        """A log that goes past the limit shows that the limit was another run's."""
        if run.score is None or run.crash or not run.rows or run.rows[-1].data.get("done"):
            return False
        # Some forks count from 0, and upstream writes no row for a step with no action.
        steps = max(run.rows[-1].step, len({row.step for row in run.rows}))
        return steps in self._limits_above(run.folder)

    def _limits_above(self, folder: str) -> set[int]:
        """By the nearest file of arguments, or else by a name such as `15steps`."""
        parts = folder.split("/")[:-1]
        for depth in range(len(parts), -1, -1):
            if stated := self._stated_in("".join(f"{each}/" for each in parts[:depth])):
                return {stated}
        above = "/".join((*self._source.above, *parts)[:-1])
        return {int(before or after) for before, after in _IN_A_NAME.findall(above)}

    def _read(self, folder: str) -> int | None:
        with suppress(BadResultError, JsonError, UnicodeError):
            match parse_json(self._source.read(folder + _ARGUMENTS, limits.MAX_LOG_BYTES)):
                case {"max_steps": steps}:
                    return count(steps)
        return None
