"""Celery's entry points."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import UUID

from celery import shared_task
from celery.signals import heartbeat_sent, worker_init, worker_ready, worker_shutting_down
from django.conf import settings
from redis.exceptions import LockError

from evaluations.catalog import stored_downloads, uploads
from evaluations.exports import jobs as export_jobs
from evaluations.fleet import health
from evaluations.imports import jobs as import_jobs
from evaluations.jobs import dispatch
from evaluations.jobs.chores import run_chores
from evaluations.jobs.running import JobKind
from evaluations.runner import shutdown, sweep
from evaluations.runner.run_session import resume_session, run_next_in_queue
from evaluations.scanners import job as scan_job
from evaluations.scanners import proposals
from evaluations.store import pubsub, stale_summaries
from evaluations.studies import deleting, languages, purging, scheduler
from evaluations.studies.queue import next_work

log = logging.getLogger(__name__)

JOBS: tuple[JobKind[Any], ...] = (
    uploads.JOB,
    stored_downloads.JOB,
    import_jobs.JOB,
    export_jobs.JOB,
    scan_job.JOB,
)


# Acknowledged early: the lease brings a lost session back, and the broker would run it twice.
@shared_task(name=dispatch.RUN_SESSION, acks_late=False)
def run_session(session_id: str) -> None:
    resume_session(UUID(session_id))


@shared_task(name=dispatch.RUN_NEXT, acks_late=False)
def run_next() -> None:
    run_next_in_queue()


@shared_task(name=dispatch.SWEEP)
def sweep_host() -> None:
    _run_and_log(sweep.sweep, export_jobs.clear_scratch)


@shared_task(name=dispatch.SWEEP_SITE)
def sweep_site() -> None:
    _run_and_log(
        sweep.sweep_site,
        import_jobs.discard_expired,
        export_jobs.discard_outdated,
        proposals.discard_outdated,
        *(kind.redispatch for kind in JOBS),
        next_work.sweep,
        scheduler.feed,
        _dispatch_deletions,
        _derive_some,
        languages.describe_some,
    )


@shared_task(name=dispatch.DELETE_DATA)
def delete_data() -> None:
    """Not in the sweep, since it reads every trace. Two at once would only waste a worker."""
    with suppress(LockError), pubsub.client().lock("deskcraft:deleting", 600, blocking=False):
        _run_and_log(purging.finish_purges, deleting.finish_deletions)


def _dispatch_deletions() -> None:
    if purging.due() or deleting.due():
        dispatch.delete_data()


def _derive_some() -> None:
    """Briefly, since the next sweep must not wait for it."""
    stale_summaries.refresh_derived(seconds=2)


def _run_and_log(*chores: Callable[[], object]) -> None:
    try:
        run_chores(*chores)
    except ExceptionGroup:
        log.exception("Some chores failed. The others have run.")


def _register(kind: JobKind[Any]) -> None:
    @shared_task(name=kind.task)
    def run_job(pk: int) -> None:
        kind.process(pk)


for _kind in JOBS:
    _register(_kind)


@worker_init.connect
def prepare_shutdown(**_: object) -> None:
    shutdown.share()


@worker_ready.connect
def announce_host(**_: object) -> None:
    dispatch.sweep_now(settings.DESKCRAFT_HOST)


@worker_shutting_down.connect
def hand_sessions_on(**_: object) -> None:
    shutdown.ask()


@heartbeat_sent.connect
def note_heartbeat(sender: Any, **_: object) -> None:
    """A worker's role is the part of its name before the `@`."""
    health.note_worker(sender.eventer.hostname.partition("@")[0])
