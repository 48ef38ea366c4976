"""Running pieces of upkeep that do not depend on each other."""

from collections.abc import Callable


def run_chores(*chores: Callable[[], object]) -> None:
    """Run them all, even if some raise. Their errors are then raised together."""
    errors = []
    for chore in chores:
        try:
            chore()
        except Exception as error:  # noqa: BLE001
            errors.append(error)
    if errors:
        raise ExceptionGroup(f"{len(errors)} of {len(chores)} chores failed", errors)
