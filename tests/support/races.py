"""Calls that start at the same moment."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from evaluations.models import Session


def race(*jobs):
    gate = threading.Barrier(len(jobs))

    def run(job):
        try:
            connection.ensure_connection()
            gate.wait()
            return job()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(run, jobs))


def expire(live):
    Session.objects.filter(id=live.id).update(
        lease_expires_at=timezone.now() - timedelta(seconds=1)
    )
