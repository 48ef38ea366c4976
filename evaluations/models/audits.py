from django.db import models


class Audit(models.Model):
    """A task's latest audit. Its findings are read from the task and from these sessions."""

    task = models.OneToOneField("Task", models.CASCADE, related_name="audit")
    started_at = models.DateTimeField(auto_now=True)
    desktop = models.CharField(max_length=110, blank=True, help_text="Its backend and image.")
    flaws = models.JSONField(default=list, help_text="What was found without a desktop.")
    refusal = models.TextField(blank=True, help_text="Why no session could start.")
    refusal_label = models.CharField(max_length=200, blank=True, help_text="That, in a few words.")
    untouched = models.ForeignKey("Session", models.PROTECT, null=True, related_name="+")
    solved = models.ForeignKey("Session", models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Audit of {self.task}"
