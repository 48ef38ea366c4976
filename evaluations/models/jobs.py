from django.db import models


class Job(models.Model):
    """Long work for a worker, which a page can follow. `evaluations.jobs.running` runs it."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    claim = models.PositiveIntegerField(
        default=0, help_text="Only the worker that has this number may write. It never goes back."
    )
    attempts = models.PositiveIntegerField(default=0)
    heard_at = models.DateTimeField(null=True, help_text="When its worker last reported.")
    stage = models.CharField(max_length=100, blank=True)
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)

    class Meta:
        abstract = True
