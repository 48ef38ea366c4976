"""A scan as a job. Scans take turns on one worker, so that the others stay free for sessions."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from evaluations.jobs.running import Claim, JobKind
from evaluations.models import Scan
from evaluations.runner import shutdown
from evaluations.scanners.answers import fail_unanswered

TURN_SECONDS = 20.0
ABANDONED_AFTER = timedelta(minutes=1)
"""A live worker reports every second, even while it waits for the model."""


def abandoned() -> Q:
    return Q(heard_at__lt=timezone.now() - ABANDONED_AFTER)


def run_here(scan: Scan, must_leave: Callable[[], bool]) -> None:
    """For a command. `must_leave` is called about every second."""

    def work(scan: Scan, claim: Claim) -> None:
        ending = _take_turn(scan, claim, must_leave, math.inf)
        claim.finish(ending=ending or Scan.Ending.STOPPED)

    here = replace(JOB, work=work, clean_up=lambda scan: close(scan.pk))
    here.process(scan.pk)
    # The sweep may have sent it to a worker, which hands it back.
    while Scan.objects.unfinished().filter(pk=scan.pk).exists() and not must_leave():
        time.sleep(0.1)
        here.process(scan.pk)


def close(pk: int) -> None:
    """Tidy up after a scan, if it has ended. A request for tags keeps its sample."""
    if scan := Scan.objects.filter(pk=pk, state__in=(Scan.State.DONE, Scan.State.FAILED)).first():
        fail_unanswered(pk)
        if scan.scanner_id:
            scan.sessions.clear()


def _work(scan: Scan, claim: Claim) -> None:
    # A command's scan ends with its command. A new one is yet to be claimed by it.
    is_orphan = not scan.waiting_since and scan.created_at < timezone.now() - ABANDONED_AFTER
    if scan.stop_asked or is_orphan:
        claim.finish(ending=Scan.Ending.STOPPED)
    elif _whose_turn() != scan.pk or not _takes_scans():
        claim.hand_back()
    elif ending := _take_turn(scan, claim, shutdown.is_asked, TURN_SECONDS):
        claim.finish(ending=ending)
    else:
        claim.hand_back(waiting_since=timezone.now())


def _take_turn(scan: Scan, claim: Claim, must_leave: Callable[[], bool], seconds: float) -> str:
    # Every worker loads this module at its start, and most never scan.
    from evaluations.scanners.turn import Turn

    return Turn(scan, claim, must_leave).take(seconds)


def _takes_scans() -> bool:
    """A command's own workers spend money on nothing but that command."""
    return settings.DESKCRAFT_FEEDS_STUDIES and not shutdown.is_asked()


def _whose_turn() -> int | None:
    line = Scan.objects.unfinished().exclude(waiting_since=None).exclude(abandoned())
    return line.order_by("waiting_since", "pk").values_list("pk", flat=True).first()


def _pass_on(scan: Scan) -> None:
    """The message goes to the back of the queue, behind any sessions and other jobs."""
    close(scan.pk)
    following = _whose_turn()
    if following and _takes_scans() and Scan.objects.filter(pk=following, heard_at=None).exists():
        JOB.send(following)


JOB = JobKind(Scan, "deskcraft.scan", "scan", _work, _pass_on)
