from django.conf import settings
from django.db import models
from django.utils import timezone

from evaluations.models.jobs import Job
from evaluations.models.sessions import Session

_UNFINISHED = models.Q(state__in=(Job.State.QUEUED, Job.State.RUNNING))


class Scanner(models.Model):
    """A question that a model answers about each trace. Findings refer to it by its name."""

    class Screens(models.TextChoices):
        FLAGGED = "flagged", "Flagged steps and the last"
        LAST = "last", "Only the last"
        SPREAD = "spread", "Spread over the session"
        NONE = "none", "None"

    name = models.SlugField(max_length=60, unique=True)
    question = models.TextField(max_length=4000)
    model = models.ForeignKey("StoredAgent", models.SET_NULL, null=True, related_name="+")
    screens = models.CharField(max_length=10, choices=Screens, default=Screens.FLAGGED)
    tag = models.ForeignKey(
        "Tag",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="scanners",
        help_text="People's tag for the same thing, against which it is checked.",
    )
    version = models.CharField(
        max_length=16, editable=False, help_text="A digest of all that changes its answers."
    )
    answered_by = models.CharField(
        max_length=220, editable=False, help_text="That version's model, as `kind:model`."
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class ScanQuerySet(models.QuerySet["Scan"]):
    def unfinished(self) -> "ScanQuerySet":
        return self.filter(_UNFINISHED)


class Scan(Job):
    """One paid pass over some traces: a scanner's or, without one, a request for tags."""

    class Ending(models.TextChoices):
        FINISHED = "finished"
        STOPPED = "stopped"
        BUDGET = "budget", "Budget reached"

    scanner = models.ForeignKey(Scanner, models.CASCADE, null=True, related_name="scans")
    model = models.ForeignKey("StoredAgent", models.SET_NULL, null=True, related_name="+")
    config = models.JSONField(help_text="The model as it was at the start.")
    scope = models.JSONField(default=dict)
    sessions = models.ManyToManyField(Session, related_name="+")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    budget_tokens = models.PositiveBigIntegerField(null=True)
    budget_cost = models.FloatField(null=True)
    tokens = models.PositiveBigIntegerField(default=0, help_text="With the requests under way.")
    cost = models.FloatField(null=True, help_text="Likewise. None if the model has no price.")
    is_estimated = models.BooleanField(default=False, help_text="Some requests had no counts.")
    overrun = models.FloatField(default=1, help_text="The worst ratio of a request to its ceiling.")

    in_flight = models.PositiveSmallIntegerField(default=0)
    failures_in_a_row = models.PositiveSmallIntegerField(default=0)
    waiting_since = models.DateTimeField(null=True, help_text="None while a command runs it.")
    stop_asked = models.BooleanField(default=False)
    ending = models.CharField(max_length=10, choices=Ending, blank=True)

    objects = ScanQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(fields=["scanner"], condition=_UNFINISHED, name="one_scan")
        ]

    def __str__(self) -> str:
        return f"scan {self.pk}"

    @property
    def is_unfinished(self) -> bool:
        return self.state in (Job.State.QUEUED, Job.State.RUNNING)


class AnswerQuerySet(models.QuerySet["ScanAnswer"]):
    def present(self, sessions: "models.QuerySet[Session]") -> "AnswerQuerySet":
        """Of each scanner's present version, about these sessions. Failed calls are among them."""
        settled = self.exclude(state=ScanAnswer.State.ASKING)
        return settled.filter(version=models.F("scanner__version"), session__in=sessions)


class ScanAnswer(models.Model):
    """What one version of a scanner said of one session. It is stored before its request."""

    class State(models.TextChoices):
        YES = "yes"
        NO = "no"
        FAILED = "failed"
        ASKING = "asking"

    GIVEN = (State.YES, State.NO)

    scanner = models.ForeignKey(Scanner, models.CASCADE, related_name="answers")
    version = models.CharField(max_length=16)
    session = models.ForeignKey("Session", models.CASCADE, related_name="scan_answers")
    scan = models.ForeignKey(Scan, models.CASCADE, related_name="answers")
    state = models.CharField(max_length=10, choices=State, default=State.ASKING)
    cited = models.JSONField(default=list, help_text="Each step's number and its event's seq.")
    explanation = models.TextField(blank=True)
    error = models.TextField(blank=True, help_text="Why the call failed.")
    unseen = models.TextField(blank=True, help_text="What of the trace the model was not shown.")
    output_tokens = models.PositiveBigIntegerField(default=0)

    objects = AnswerQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["scanner", "version", "session"], name="one_answer")
        ]

    def __str__(self) -> str:
        return f"{self.state} for {self.session_id}"

    @property
    def steps(self) -> list[int]:
        return [step for step, _ in self.cited]


class TagProposal(models.Model):
    """A kind of failure that a model saw in a sample. It is no tag until a person accepts it."""

    class State(models.TextChoices):
        OPEN = "open"
        ACCEPTED = "accepted"
        DROPPED = "dropped"

    scan = models.ForeignKey(Scan, models.CASCADE, related_name="proposals")
    name = models.CharField(max_length=60)
    description = models.TextField()
    question = models.TextField(help_text="For a scanner that looks for it.")
    examples = models.JSONField(help_text="Each is a session's id and a step.")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    tag = models.ForeignKey("Tag", models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name
