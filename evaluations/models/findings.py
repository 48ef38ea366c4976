from django.conf import settings
from django.db import models
from django.utils import timezone

LONGEST_NAME = 100


class Tag(models.Model):
    """One of the lab's own kinds of failure. Findings refer to it by its name."""

    name = models.CharField(max_length=LONGEST_NAME, unique=True)
    description = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Finding(models.Model):
    """Something that a rule, a person or a model found in a session. It changes no outcome."""

    class Source(models.TextChoices):
        FLAG = "flag"
        TAG = "tag"
        SCANNER = "scanner"

    session = models.ForeignKey("Session", models.CASCADE, related_name="findings")
    source = models.CharField(max_length=10, choices=Source)
    name = models.CharField(max_length=LONGEST_NAME)
    step = models.PositiveIntegerField(null=True, blank=True, help_text="None for the session.")
    last_step = models.PositiveIntegerField(null=True, blank=True, help_text="If it spans steps.")
    seq = models.PositiveIntegerField(null=True, blank=True, help_text="The event of its step.")
    note = models.TextField(blank=True)
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+"
    )
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        indexes = [models.Index(fields=["source", "name", "session"], name="findings_by_name")]

    def __str__(self) -> str:
        return f"{self.name} in {self.session_id}"


class TagReview(models.Model):
    """A person has read the whole session, so the tags that it lacks do not apply to it."""

    session = models.ForeignKey("Session", models.CASCADE, related_name="tag_reviews")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "author"], name="one_tag_review")]

    def __str__(self) -> str:
        return f"Review of {self.session_id}"
