"""The faults. Each returns once it is over."""

import time
from contextlib import nullcontext, suppress

import psutil

from tests.support import disks
from tests.support.fake_anthropic import Hang, HttpError, RawStream
from tests.support.installation import wait_for

ERRORS = {"desktop": {"desktop_lost": "desktop"}}
"""The ends that a fault may cause, with words of their cause. From any other a session recovers."""


def kill(*processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def kill_child(rig, _):
    kill(rig.holder())


def kill_worker(rig, _):
    worker = rig.service("sessions@")
    kill(worker, *worker.children())


def stop_worker(rig, _):
    rig.service("sessions@").terminate()


def restart_postgres(rig, chance):
    rig.postgres.stop(as_a_crash=chance.random() < 0.5)
    time.sleep(chance.uniform(0, 5))
    rig.postgres.start()


def freeze(rig, chance):
    from django.db import transaction

    holder = rig.holder()
    # A process that freezes with SQLite's lock stops every writer, as the manual says.
    with nullcontext() if rig.postgres else transaction.atomic():
        holder.suspend()
        wait_for(lambda: holder.status() == psutil.STATUS_STOPPED, "the worker to freeze")
    try:
        time.sleep(rig.lease_seconds * chance.uniform(1.1, 1.5))
    finally:
        holder.resume()


def kill_desktop(rig, _):
    from evaluations.models import Session

    live = Session.objects.exclude(stage="ended")
    wait_for(lambda: rig.desktop_processes() or not live.exists(), "a desktop to kill")
    kill(*rig.desktop_processes())


def fill_disk(rig, chance):
    with disks.full(rig.home):
        time.sleep(chance.uniform(0.3, 5))


def model_answers(answer, most=3):
    return lambda rig, chance: rig.model.queue(*(answer() for _ in range(chance.randint(1, most))))


KINDS = {
    "child": kill_child,
    "worker": kill_worker,
    "stop": stop_worker,
    "web": lambda rig, _: kill(rig.service("uvicorn")),
    "redis": lambda rig, _: kill(rig.service("redis-server")),
    "postgres": restart_postgres,
    "freeze": freeze,
    "desktop": kill_desktop,
    "disk": fill_disk,
    "model-429": model_answers(lambda: HttpError(429, headers={"retry-after": "1"})),
    "model-529": model_answers(lambda: HttpError(529)),
    "model-garbage": model_answers(lambda: RawStream(b"event: message_start\ndata: \xff{\n\n")),
    "model-hang": model_answers(Hang, most=1),
}
