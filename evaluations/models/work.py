from django.conf import settings
from django.db import models


class Enrolment(models.Model):
    """A rater's place in a study."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="enrolments")
    rater = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="enrolments")
    languages = models.JSONField(default=list)
    joined_at = models.DateTimeField(auto_now_add=True)
    consent_version = models.PositiveIntegerField(default=0, help_text="The latest agreed to.")
    consented_at = models.DateTimeField(null=True, blank=True)
    agreed_to_scanners = models.BooleanField(
        default=False, help_text="Up to 0.3, the consent did not say that other models may read."
    )
    withdrawn_at = models.DateTimeField(null=True, blank=True)
    purge_tried_at = models.DateTimeField(null=True, blank=True)
    purged_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "rater"], name="one_enrolment")]

    def __str__(self) -> str:
        return f"{self.rater} in {self.study}"


class Assignment(models.Model):
    """One piece of a study's work, for one rater or for none."""

    class Kind(models.TextChoices):
        LIVE = "live"
        AUTOMATIC = "automatic"
        PRACTICE = "practice"
        REVIEW = "review"
        COMPARISON = "comparison"

    class Status(models.TextChoices):
        OPEN = "open"
        CLAIMED = "claimed"
        DONE = "done"
        BROKEN = "broken"
        CANCELLED = "cancelled"

    UNFINISHED = (Status.OPEN, Status.CLAIMED)

    study = models.ForeignKey("Study", models.CASCADE, related_name="assignments")
    kind = models.CharField(max_length=10, choices=Kind)
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    position = models.PositiveIntegerField(default=0, help_text="In the seeded order.")
    task = models.ForeignKey("Task", models.PROTECT, related_name="assignments")
    language = models.CharField(max_length=10, blank=True)

    # Of a session to be run
    agent = models.CharField(max_length=200, blank=True)
    user_kind = models.CharField(max_length=10, blank=True)
    repeat = models.PositiveIntegerField(default=1)
    refusal = models.TextField(blank=True, help_text="Why its session could not start.")
    extra_tries = models.PositiveSmallIntegerField(default=0, help_text="Granted by a researcher.")

    # Of sessions to be judged
    subject = models.ForeignKey(
        "Session", models.CASCADE, null=True, blank=True, related_name="judgings"
    )
    other = models.ForeignKey("Session", models.CASCADE, null=True, blank=True, related_name="+")
    slot = models.PositiveSmallIntegerField(null=True, blank=True, help_text="Which of the N.")

    # The claim
    rater = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="assignments"
    )
    claim_token = models.CharField(max_length=64, blank=True, help_text="Names the click on Next.")
    claimed_at = models.DateTimeField(null=True, blank=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    done_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["study", "status", "kind", "position"])]
        constraints = [
            models.UniqueConstraint(
                fields=fields, condition=models.Q(kind=kind), name=f"one_{kind}_per_{fields[-1]}"
            )
            for kind, fields in (
                ("review", ["subject", "slot"]),
                ("review", ["subject", "rater"]),
                ("comparison", ["subject", "other", "slot"]),
                ("comparison", ["subject", "other", "rater"]),
                ("practice", ["study", "rater"]),
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"
