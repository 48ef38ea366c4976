"""The one place that decides whether a stored pack's own checkers may run."""

from threading import Event

from django.conf import settings

from evaluations.checks.packcode import PackCode, install
from evaluations.models import Pack
from evaluations.packs import TaskSpec
from evaluations.packs.checkers import Checkers, Files, find_checkers

_found: dict[str, Checkers] = {}
"""By the pack's archive, which never changes. Each session asks several times."""


class UntrustedPackError(Exception):
    """The task cannot be scored without its pack's code, and no one has trusted that."""


def code_for(
    pack: Pack, task: TaskSpec, files: Files, cancel: Event | None = None
) -> PackCode | None:
    """None if the built-in checks are to score the task. May raise `CheckerSetupError`."""
    if pack.archive not in _found:
        _found[pack.archive] = find_checkers(files)
    checkers = _found[pack.archive]
    needed = task.needs_code(checkers)
    has_metrics = any(each.rows for each in task.evaluators)
    if checkers.problems or not (needed or (checkers.package and has_metrics)):
        return None
    # From the database, so that withdrawing trust stops sessions that have begun.
    if not Pack.objects.filter(pk=pack.pk, trusted=True).exists():
        if needed:
            raise UntrustedPackError(
                f"The task needs the checkers of {pack}, which is not trusted. "
                "Pass --trust-checkers, or trust it on its page, under Packs."
            )
        return None
    hidden = [settings.DESKCRAFT_HOME, settings.DESKCRAFT_VM_IMAGES, settings.DESKCRAFT_VM_STATE]
    return install(checkers, files, task, settings.DESKCRAFT_CHECKERS, hidden, cancel)
