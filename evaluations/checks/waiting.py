"""The waits between the end of the agent's work and the check."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import PurePosixPath
from threading import Event

from evaluations.checks.check_inputs import mentions
from evaluations.packs import TaskSpec
from evaluations.protocol.events import CheckDelayed, DelayEnded
from evaluations.protocol.plan import Limits
from vmcontrol.busy import Work, find_work
from vmcontrol.interfaces import Guest

GUESS_SECONDS = 30
"""The most for a program that only computes, since it may be an endless loop."""
LULL_SECONDS = 1
"""A program that was at work must rest for so long, as it may between two passes."""
_LOOK_EVERY_SECONDS = 0.3
_FILE = re.compile(r"(?:~|/home/user)(?:/[\w.-]+)+\.\w+", re.ASCII)
_MOST_AWAITED = 50


@dataclass(frozen=True)
class CheckWait:
    """Both waits count from `ended_at`, so a worker that takes over waits only for the rest."""

    limits: Limits
    task: TaskSpec
    had_input: bool
    ready_at: datetime
    seen_at: datetime
    """When the screen was last observed."""
    ended_at: datetime
    recorded: CheckDelayed | None = None
    """A wait that an earlier worker began."""

    def run(
        self, guest: Guest, cancel: Event, record: Callable[[CheckDelayed], None]
    ) -> DelayEnded | None:
        """None if there was nothing to wait for, or if it was cut short."""
        latest, fixed = self.recorded, self.limits.check_wait_seconds
        if _since(self.ended_at) < fixed:
            if not latest:
                record(latest := CheckDelayed(seconds=fixed))
            cancel.wait(fixed - _since(self.ended_at))
        worked_at = self.ended_at
        while self.had_input and self.limits.busy_seconds and not cancel.is_set():
            waited = _since(self.ended_at) - fixed
            work = self._work(guest)
            if work and not (work.is_guess and waited > GUESS_SECONDS):
                worked_at = datetime.now(UTC)
                if not (latest and latest.program):
                    seconds = self.limits.busy_seconds
                    latest = CheckDelayed(seconds=seconds, program=work.program, file=work.file)
                    record(latest)
            elif not (latest and latest.program) or _since(worked_at) > LULL_SECONDS:
                return self._end(latest, unfinished=bool(work and latest and latest.program))
            if waited > self.limits.busy_seconds:
                return self._end(latest, unfinished=bool(work))
            cancel.wait(_LOOK_EVERY_SECONDS)
        return None if cancel.is_set() else self._end(latest, unfinished=False)

    def _work(self, guest: Guest) -> Work | None:
        return find_work(
            guest,
            since_setup=_since(self.ready_at),
            since_seen=_since(self.seen_at),
            awaited=awaited_files(self.task),
        )

    def _end(self, delay: CheckDelayed | None, *, unfinished: bool) -> DelayEnded | None:
        seconds = round(_since(self.ended_at), 1)
        return DelayEnded(seconds=seconds, unfinished=unfinished) if delay else None


def awaited_files(task: TaskSpec) -> list[str]:
    """Those that an instruction names, where it or the check gives their paths."""
    said = "\n".join(phase.instruction for phase in task.phases)
    getters = [getter for row in task.evaluator.rows for getter in row.getters]
    paths = dict.fromkeys(_FILE.findall(f"{said}\n{json.dumps(getters)}"))
    return [path for path in paths if mentions(said, PurePosixPath(path).name)][:_MOST_AWAITED]


def _since(moment: datetime) -> float:
    return (datetime.now(UTC) - moment).total_seconds()
