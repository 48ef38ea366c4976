"""Running a job in one worker at a time, although workers die, stall and get a message twice.

To add a kind of job, derive a model from `Job`, describe it with a `JobKind`, and list that in
`evaluations.tasks.JOBS`. Then store a row, and call the kind's `send`.
"""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Generic, TypeVar

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from evaluations.jobs import dispatch
from evaluations.models import Job
from evaluations.text import storable

log = logging.getLogger(__name__)

LONGEST_SILENCE = timedelta(minutes=5)
MAX_ATTEMPTS = 3
REPORT_SECONDS = 0.3

_J = TypeVar("_J", bound=Job)


class JobFailedError(Exception):
    """An expected failure. Its message is shown as it is."""


class ClaimLostError(Exception):
    """The job was deleted or restarted, or another worker has it now."""


class Claim:
    """A worker's hold on a job. Each method raises `ClaimLostError` once the hold has ended."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._reported_at = 0.0

    def report(self, stage: str, done: int, total: int) -> None:
        """Show progress and keep the claim. It may be called often, since most calls are free."""
        job = self._job
        is_news = stage != job.stage or done == total != job.done
        if is_news or time.monotonic() - self._reported_at >= REPORT_SECONDS:
            self._reported_at = time.monotonic()
            self._write(stage=stage, done=done, total=total, heard_at=timezone.now())

    def renew(self, **fields: Any) -> None:
        """Call it in any transaction that stores results: no one can take over until that ends."""
        self._write(heard_at=timezone.now(), **fields)

    def finish(self, **results: Any) -> None:
        self._write(state=Job.State.DONE, **results)

    def hand_back(self, **fields: Any) -> None:
        """Free the worker for other work. The job waits until it is sent again."""
        self._write(state=Job.State.QUEUED, heard_at=None, attempts=0, **fields)

    def fail(self, cause: str) -> None:
        self._write(state=Job.State.FAILED, error=storable(cause))

    def _write(self, **fields: Any) -> None:
        job = self._job
        if not held(type(job), job.pk, job.claim).update(**fields):
            raise ClaimLostError
        for name, value in fields.items():
            setattr(job, name, value)


@dataclass(frozen=True)
class JobKind(Generic[_J]):
    model: type[_J]
    task: str
    """Celery's name for it."""
    noun: str
    """As in "The import failed"."""
    work: Callable[[_J, Claim], None]
    """It ends with `Claim.finish` or `hand_back`, or raises. It is rerun if its worker is lost."""
    clean_up: Callable[[_J], None] = lambda job: None
    """Called only by the worker that ended the job, handed it back or found it deleted."""

    def send(self, pk: int) -> None:
        dispatch.run_job(self.task, pk)

    def redispatch(self) -> None:
        """Send those again whose message or worker was lost."""
        for pk in self._unheld().values_list("pk", flat=True):
            self.send(pk)

    def process(self, pk: int) -> None:
        """Does nothing if the job has ended, or another worker has it."""
        if not (job := self._claim(pk)):
            return
        try:
            self._attempt(job, Claim(job))
        except ClaimLostError:
            log.info("The %s %s is no longer this worker's", self.noun, pk)
            if self.model._default_manager.filter(pk=pk).exists():
                return
        self.clean_up(job)

    def _claim(self, pk: int) -> _J | None:
        if not (job := self._unheld().filter(pk=pk).first()):
            return None
        unchanged = self._unheld().filter(pk=pk, claim=job.claim)
        job.state, job.heard_at = Job.State.RUNNING, timezone.now()
        job.claim, job.attempts = job.claim + 1, job.attempts + 1
        fields = {name: getattr(job, name) for name in ("state", "heard_at", "claim", "attempts")}
        return job if unchanged.update(**fields) else None

    def _attempt(self, job: _J, claim: Claim) -> None:
        try:
            if job.attempts > MAX_ATTEMPTS:
                raise JobFailedError(f"The {self.noun} lost its worker {MAX_ATTEMPTS} times.")
            self.work(job, claim)
        except ClaimLostError:
            raise
        except JobFailedError as error:
            claim.fail(str(error))
        except Exception as error:
            log.exception("The %s failed: %s", self.noun, job)
            claim.fail(f"The {self.noun} failed: {type(error).__name__}: {error}")

    def _unheld(self) -> QuerySet[_J]:
        silent = Q(heard_at=None) | Q(heard_at__lt=timezone.now() - LONGEST_SILENCE)
        unfinished = (Job.State.QUEUED, Job.State.RUNNING)
        return self.model._default_manager.filter(silent, state__in=unfinished)


def held(model: type[_J], pk: int, claim: int) -> QuerySet[_J]:
    """The job, for as long as this claim on it lasts."""
    return model._default_manager.filter(pk=pk, claim=claim, state=Job.State.RUNNING)


def restart(jobs: QuerySet[_J], **changes: Any) -> int:
    """Queue the jobs afresh, and end any claim on them. Returns how many there were."""
    afresh = {"attempts": 0, "heard_at": None, "stage": "", "done": 0, "total": 0}
    return jobs.update(state=Job.State.QUEUED, claim=F("claim") + 1, **afresh, **changes)
