"""Celery's entry points."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from celery import shared_task
from celery.signals import heartbeat_sent, worker_ready, worker_shutting_down
from django.conf import settings
from redis.exceptions import LockError

from evaluations.catalog import uploads
from evaluations.exports import jobs
from evaluations.fleet import health
from evaluations.imports import jobs as import_jobs
from evaluations.jobs import dispatch
from evaluations.runner import shutdown, sweep
from evaluations.runner.run_session import resume_session, run_next_in_queue
from evaluations.store import pubsub
from evaluations.studies import deleting, purging, scheduler
from evaluations.studies.queue import next_work


# Acknowledged early: the lease brings a lost session back, and the broker would run it twice.
@shared_task(name=dispatch.RUN_SESSION, acks_late=False)
def run_session(session_id: str) -> None:
    resume_session(UUID(session_id))


@shared_task(name=dispatch.RUN_NEXT, acks_late=False)
def run_next() -> None:
    run_next_in_queue()


@shared_task(name=dispatch.SWEEP)
def sweep_host() -> None:
    sweep.sweep()
    jobs.clear_scratch()


@shared_task(name=dispatch.SWEEP_SITE)
def sweep_site() -> None:
    sweep.sweep_site()
    uploads.redispatch_unheld()
    import_jobs.redispatch_unheld()
    jobs.sweep()
    next_work.sweep()
    scheduler.feed()
    if purging.due() or deleting.due():
        dispatch.delete_data()


@shared_task(name=dispatch.DELETE_DATA)
def delete_data() -> None:
    """Not in the sweep, since it reads every trace. Two at once would only waste a worker."""
    with suppress(LockError), pubsub.client().lock("deskcraft:deleting", 600, blocking=False):
        purging.finish_purges()
        deleting.finish_deletions()


@shared_task(name=dispatch.IMPORT_UPLOAD)
def import_upload(upload_id: int) -> None:
    uploads.process(upload_id)


@shared_task(name=dispatch.IMPORT_RESULTS)
def import_results(upload_id: int) -> None:
    import_jobs.process(upload_id)


@shared_task(name=dispatch.WRITE_EXPORT)
def write_export(export_id: int) -> None:
    jobs.process(export_id)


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
