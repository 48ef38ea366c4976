"""The Celery app."""

import os

from celery import Celery
from celery.signals import after_task_publish

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "deskcraft.settings")

app = Celery("deskcraft", include=["evaluations.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")


@after_task_publish.connect(sender="deskcraft.sweep_site")
def note_scheduler(**_: object) -> None:
    from evaluations.fleet import health

    health.note_worker("scheduler")
