"""This process as the host, and its threads as the workers."""

import threading

import pytest
from django.db import connection

from evaluations.models import Session
from evaluations.protocol.events import failure
from evaluations.runner import sweep
from evaluations.runner.run_session import run_next_in_queue
from evaluations.sessions import control
from tests.support.fleet import install_cramped

ASK = [{"action": "ask", "text": "Which?"}]


@pytest.fixture
def cramped(start, monkeypatch):
    backend = install_cramped(monkeypatch)
    yield backend
    backend.may_boot.set()
    for session in Session.objects.all():
        control.end_by_force(session.id, failure("shutdown", "infrastructure", ""))
    for thread in threading.enumerate():
        if thread.name in ("worker", "boot"):
            thread.join()
    sweep.destroy_orphans()


def work():
    def job():
        try:
            run_next_in_queue()
        finally:
            connection.close()

    worker = threading.Thread(target=job, name="worker")
    worker.start()
    return worker
