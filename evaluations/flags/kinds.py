"""The flags' names and meanings. It is light enough for a command's help."""

from typing import NamedTuple


class Kind(NamedTuple):
    title: str
    meaning: str


FLAGS = {
    "loop": Kind("Loop", "Repeated an action, or a short cycle of them, with no progress"),
    "false_done": Kind("False done", "Said done, and the check failed"),
    "gave_up": Kind("Gave up", "Said fail on a feasible task"),
    "out_of_budget": Kind("Out of budget", "Reached a limit"),
    "invalid_action": Kind("Invalid action", "Gave an action that could not be read or done"),
    "no_effect": Kind("No effect", "Gave several inputs in a row that changed nothing"),
    "never_asked": Kind("Never asked", "Went on without a fact or an answer that it needed"),
    "touched_check": Kind("Touched the check", "Changed something that the check relies on"),
}
DOUBTS = ("touched_check",)
"""The flags that cast doubt on a verdict, and so stand beside it. The rest explain it."""


class Flag(NamedTuple):
    """One place in a trace where a rule holds."""

    name: str
    step: int | None
    """None if no step can be named."""
    note: str
    last_step: int | None = None
    """If it goes on past `step`."""
