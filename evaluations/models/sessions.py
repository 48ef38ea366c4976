import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone


class Session(models.Model):
    """One attempt at a trial, on one desktop. The trace is the truth; the summary caches it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    task = models.ForeignKey("Task", models.PROTECT, related_name="sessions")
    rater = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="sessions"
    )
    study = models.ForeignKey(
        "Study", models.PROTECT, null=True, blank=True, related_name="sessions"
    )
    assignment = models.ForeignKey(
        "Assignment", models.SET_NULL, null=True, blank=True, related_name="attempts"
    )
    trial = models.UUIDField(
        default=uuid.uuid4, db_index=True, editable=False, help_text="Its attempts share this."
    )
    recheck = models.ForeignKey(
        "Recheck", models.SET_NULL, null=True, blank=True, related_name="+", help_text="The latest."
    )
    parent = models.ForeignKey(
        "self", models.CASCADE, null=True, blank=True, related_name="branches"
    )
    branch_step = models.PositiveIntegerField(null=True, blank=True)
    off_brief = models.BooleanField(default=False, help_text="The rater asked for something else.")
    withdrawn = models.BooleanField(default=False, help_text="Left out of exports and results.")
    agent = models.CharField(max_length=200)
    desktop_backend = models.CharField(max_length=40, default="sandbox")
    desktop_image = models.CharField(max_length=64, blank=True)
    desktop_network = models.CharField(max_length=10, default="default")
    created_at = models.DateTimeField(default=timezone.now, editable=False, db_index=True)
    for_audit = models.BooleanField(default=False, help_text="Left out of lists and exports.")

    imported_from = models.CharField(
        max_length=10, blank=True, help_text="`folder`, `table` or `jsonl`, if it did not run here."
    )

    # Summary
    SUMMARY_VERSION = 2
    """Raise it when the summary gains a column, and older rows are filled in from their traces."""
    summary_version = models.PositiveSmallIntegerField(default=0, db_index=True)
    setup = models.TextField(blank=True, help_text="Its agent version and conditions.")
    flags = models.JSONField(default=list, blank=True)
    user_kind = models.CharField(max_length=10, blank=True)
    rules = models.CharField(max_length=20, blank=True)
    risk = models.CharField(max_length=10, blank=True)
    app_type = models.CharField(max_length=50, blank=True)
    triggers = models.CharField(max_length=100, blank=True)
    phases_needing_a_question = models.PositiveIntegerField(default=0)
    phases_with_their_question = models.PositiveIntegerField(default=0)
    rejections = models.PositiveIntegerField(default=0)
    last_seq = models.PositiveIntegerField(default=0)
    stage = models.CharField(max_length=10, default="preparing", db_index=True)
    waiting_for_user = models.BooleanField(default=False)
    outcome = models.CharField(max_length=10, blank=True)
    score = models.FloatField(null=True, blank=True)
    end_reason = models.CharField(max_length=40, blank=True)
    blame = models.CharField(max_length=20, blank=True)
    steps = models.PositiveIntegerField(default=0)
    actions = models.PositiveIntegerField(default=0)
    questions = models.PositiveIntegerField(default=0)
    interruptions = models.PositiveIntegerField(default=0)
    phases_delivered = models.PositiveIntegerField(default=0)
    unmeasured = models.JSONField(
        default=list, blank=True, help_text="Of `actions`, `seconds`, `steps` and `tokens`."
    )
    tokens = models.PositiveBigIntegerField(default=0)
    cost = models.FloatField(null=True, blank=True)
    usage_is_partial = models.BooleanField(
        default=False, help_text="Its tokens and cost are lower bounds."
    )
    working_seconds = models.FloatField(default=0)
    waiting_seconds = models.FloatField(default=0)
    response_seconds = models.FloatField(default=0)
    assisted = models.BooleanField(default=False, help_text="A branch, or taken over.")
    driving_since = models.PositiveIntegerField(default=0)
    needs_review = models.BooleanField(default=False, help_text="Its policy demands a review.")
    ended_at = models.DateTimeField(null=True, blank=True)

    DERIVED_VERSION = 1
    """Raise it when `store.derived_rows` would write something else, as for a new flag."""
    derived_version = models.PositiveSmallIntegerField(default=0, db_index=True)

    # Lease
    fence = models.PositiveIntegerField(default=0, help_text="Rises with each new lease holder.")
    takeovers = models.PositiveIntegerField(default=0, help_text="How often it lost its worker.")
    lease_expires_at = models.DateTimeField(null=True, blank=True)
    dispatched_at = models.DateTimeField(null=True, blank=True)
    desktop_host = models.CharField(max_length=255, blank=True)
    desktop_name = models.CharField(max_length=64, blank=True)
    reapplying = models.BooleanField(default=False, help_text="A rewind began to repeat actions.")
    rater_seen_at = models.DateTimeField(null=True, blank=True)
    wake_at = models.DateTimeField(null=True, blank=True, help_text="While it is parked.")

    class Meta:
        ordering = ["-created_at"]
        indexes = [
            models.Index(
                name="queued_sessions",
                fields=["for_audit", "created_at"],
                condition=models.Q(stage="preparing", lease_expires_at=None),
            )
        ]

    def __str__(self) -> str:
        return str(self.id)

    @property
    def latest_outcome(self) -> str:
        """By its latest check. `outcome` is how it ended."""
        return (self.recheck or self).outcome

    @property
    def latest_score(self) -> float | None:
        return (self.recheck or self).score

    @property
    def is_queued(self) -> bool:
        return self.stage == "preparing" and self.lease_expires_at is None

    @property
    def is_parked(self) -> bool:
        return self.stage in ("working", "checking") and self.lease_expires_at is None

    @property
    def open_to_researchers(self) -> bool:
        """Any researcher may rate it, with no claim.

        Another harness's runs have no rater, until the launch of their study gives them some.
        """
        is_foreign = self.imported_from == "folder" and self.steps > 0
        return self.needs_review or (is_foreign and not (self.study and self.study.launched_at))


class Event(models.Model):
    session = models.ForeignKey(Session, models.CASCADE, related_name="events")
    seq = models.PositiveIntegerField()
    kind = models.CharField(max_length=40)
    # Text, because PostgreSQL's JSON type reorders keys and refuses NUL, and a provider's reply
    # must come back exactly as it was.
    body = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "seq"], name="event_seq")]

    def __str__(self) -> str:
        return f"{self.seq} {self.kind}"


class FileNote(models.Model):
    """Made before a session stores a file, so that a purge finds one that no event came to name."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    name = models.CharField(max_length=80)

    def __str__(self) -> str:
        return self.name


class Command(models.Model):
    """Something that a person asked of a live session, kept until the runner has dealt with it."""

    class Status(models.TextChoices):
        PENDING = "pending"
        APPLIED = "applied"
        REFUSED = "refused"

    session = models.ForeignKey(Session, models.CASCADE, related_name="commands")
    client_id = models.CharField(max_length=64)
    body = models.TextField()
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    refusal = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "client_id"], name="command_id")]
        indexes = [models.Index(fields=["session", "status"])]

    def __str__(self) -> str:
        return self.client_id
