from django.conf import settings
from django.db import models

from evaluations.models.jobs import Job


class Export(Job):
    """A dataset that a worker writes, and keeps as a zip."""

    format = models.CharField(max_length=20)
    selection = models.JSONField(default=dict)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    summary = models.CharField(max_length=200, blank=True, help_text="What it holds.")
    notes = models.JSONField(default=list, help_text="What it leaves out.")
    file = models.CharField(max_length=200, blank=True)
    size = models.PositiveBigIntegerField(default=0)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.format} export {self.pk}"
