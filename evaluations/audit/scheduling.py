"""Auditing many tasks, for the admin and the command line alike."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from itertools import zip_longest

from django.conf import settings

from evaluations.audit import start
from evaluations.audit.results import Result, read_results
from evaluations.audit.start import PreparedAudit
from evaluations.fleet.hosts import live_hosts
from evaluations.fleet.offers import probing_once
from evaluations.models import Audit, Pack, Task
from evaluations.protocol.plan import DesktopConfig

_POLL_SECONDS = 0.5


def prepare_all(
    tasks: Iterable[Task], desktop: DesktopConfig, *, again: bool
) -> list[PreparedAudit]:
    """Those that are due. Domains take turns, so an audit that stops early has seen them all."""
    domains = defaultdict(list)
    with probing_once():
        for task in tasks:
            if prepared := start.prepare(task, desktop, again=again):
                domains[task.domain].append(prepared)
    return [each for turn in zip_longest(*domains.values()) for each in turn if each]


def queue_all(tasks: Iterable[Task], desktop: DesktopConfig, *, again: bool) -> int:
    """Queue all that are due at once, and say how many that is."""
    due = prepare_all(tasks, desktop, again=again)
    for prepared in due:
        start.start(prepared)
    return len(due)


def run(
    due: list[PreparedAudit],
    under_way: list[Task],
    on_poll: Callable[[], object],
    on_result: Callable[[Result], None],
) -> None:
    """Queue a few at a time, and wait for all. If interrupted, stop those that it has queued."""
    waiting, live, started = deque(due), list(under_way), []
    window = 2 * settings.DESKCRAFT_SESSIONS * max(live_hosts().count(), 1)
    try:
        while waiting or live:
            while waiting and len(live) < window:
                started.append(prepared := waiting.popleft())
                start.start(prepared)
                live.append(prepared.audit.task)
            on_poll()
            for result in read_results(live):
                if result.progress != "running":
                    live.remove(result.task)
                    on_result(result)
            time.sleep(_POLL_SECONDS)
    finally:
        for prepared in reversed(started):
            if prepared.audit.task in live:
                start.stop(prepared.audit)


def stop_pack(pack: Pack) -> None:
    audits = Audit.objects.filter(task__pack=pack).select_related("untouched", "solved")
    # The queued ones first, or a worker would start each as it became free.
    for audit in audits.order_by("-started_at"):
        start.stop(audit)
