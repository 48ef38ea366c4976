import json
from typing import TYPE_CHECKING

from django.db import models

if TYPE_CHECKING:
    from evaluations.protocol.events import CheckFinished


class Recheck(models.Model):
    """A session's check, run again on what it kept. Results use the latest."""

    session = models.ForeignKey("Session", models.CASCADE, related_name="rechecks")
    task = models.ForeignKey(
        "Task", models.PROTECT, related_name="rechecks", help_text="The version that judged."
    )
    outcome = models.CharField(max_length=10)
    score = models.FloatField(null=True, blank=True)
    blame = models.CharField(max_length=20, blank=True)
    body = models.TextField(help_text="The verdict, in the shape of a check_finished event.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.session_id}: {self.outcome}"

    @property
    def verdict(self) -> "CheckFinished":
        from evaluations.protocol.events import CheckFinished

        return CheckFinished.model_validate(json.loads(self.body))
