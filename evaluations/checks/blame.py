"""Whose fault it is when a check or a desktop breaks.

A fault of the task or the infrastructure takes a session out of the rate, so each needs evidence
that the agent cannot make up. What is left is `unknown`, which counts as a miss.
"""

import math
import re
from contextlib import suppress
from dataclasses import dataclass

from evaluations.checks.called_programs import calls_of
from evaluations.checks.check_inputs import CheckInputs
from evaluations.checks.syntax import inline_error, syntax_error, words_of
from evaluations.packs.fields import GuestCommand
from evaluations.protocol.events import Blame, SessionEnded, failure
from vmcontrol.interfaces import Ending

RECENT_INPUT_SECONDS = 60

# The guest server's own words, on meeting what the agent left.
_LEFT_BY_THE_AGENT = re.compile(
    r"the command printed more than \d+ MiB|/.* is larger than \d+ MiB|/.* is not a regular file"
    r"|\[Errno 28\] No space left.*|\[Errno \d+\] [\w ]+: '(?:/home/user|/tmp|/var/tmp)/.*"
)
_WORK_DID_NOT_RUN = re.compile(r"the command timed out.*|cannot run .*")
# The checkers' sandbox's own words. An exception's text would come after its name.
_ABSENT = re.compile(r"it (?:uses (?:the library |env\.)|runs )\S+, which ")
_NOT_PARSED = re.compile("[Ss]yntax ?[Ee]rror|IndentationError|Bad substitution")
_NO_PROGRAM = re.compile(r"^no such program: (\S+)$|sh: .*?\d+: (\S+): (?:command )?not found")


@dataclass(frozen=True)
class BlameRules:
    inputs: CheckInputs
    had_input: bool
    """Without any, the agent has left nothing on the desktop."""
    system_is_intact: bool
    """Nobody has used sudo on its programs."""

    def blame(self, cause: str, command: GuestCommand | None) -> Blame:
        """For a fault of the check, in this command if in any."""
        runs_work = command is not None and self.inputs.runs_work(calls_of(command))
        if _LEFT_BY_THE_AGENT.fullmatch(cause) or (runs_work and _WORK_DID_NOT_RUN.match(cause)):
            return "agent" if self.had_input else "unknown"
        if _ABSENT.match(cause):
            return "task"
        if command and _NOT_PARSED.search(cause) and _cannot_be_parsed(command):
            return "task"
        if command and not runs_work and self._lacks_its_program(cause, command):
            return "task"
        return "unknown"

    def _lacks_its_program(self, cause: str, command: GuestCommand) -> bool:
        if not (self.system_is_intact and (found := _NO_PROGRAM.search(cause))):
            return False
        program = found[1] or found[2]
        is_called = any(call[0] == program for call in calls_of(command))
        return is_called and not self.inputs.is_named(program.rpartition("/")[2])


def loss(ending: Ending, seconds_since_input: float, cause: str) -> SessionEnded:
    """The end for a desktop that is lost after its first input. Before that, the fault is ours."""
    if ending == "capped":
        cause = f"The desktop was ended: {cause}."
        # A program may take any time to pass it. The time is infinite if the input was another's.
        if seconds_since_input < math.inf:
            return failure("desktop_lost", "agent", cause)
    if ending == "inside" and seconds_since_input < RECENT_INPUT_SECONDS:
        cause = f"The desktop was ended from within, after the agent’s input ({cause})."
        return failure("desktop_lost", "agent", cause)
    return failure("desktop_lost", "infrastructure" if ending == "outside" else "unknown", cause)


def _cannot_be_parsed(command: GuestCommand) -> bool:
    """The message alone is no proof: the agent's file, or its name, may have been printed."""
    if syntax_error(command):
        return True
    # Where the shell fills nothing in, the inline program is as the task wrote it.
    if command.shell and not re.search("[$`]", command.line):
        with suppress(ValueError):
            words = words_of(command)
            return any(inline_error(words[start:]) for start in range(len(words)))
    return False
