from typing import TYPE_CHECKING

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

if TYPE_CHECKING:
    from evaluations.models.sessions import Session


class Study(models.Model):
    """Tasks, agents and repeats, with the rules, the guardrails and the raters for them."""

    class State(models.TextChoices):
        DRAFT = "draft"
        RUNNING = "running"
        PAUSED = "paused"
        CANCELLED = "cancelled"
        CLOSED = "closed"

    UNDER_WAY = (State.RUNNING, State.PAUSED)
    ENDED = (State.CANCELLED, State.CLOSED)

    name = models.SlugField(
        max_length=100, unique=True, help_text="Traces and commands know the study by this."
    )
    created_at = models.DateTimeField(auto_now_add=True)
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    blind = models.BooleanField(
        default=True,
        help_text="Until the study closes, raters see neither an agent’s name nor a verdict.",
    )
    pilot = models.BooleanField(
        "this is a pilot",
        default=False,
        help_text="Its sessions are in results and findings only where it is chosen by name.",
    )
    gui_only = models.BooleanField(
        "graphical interfaces only",
        default=False,
        help_text="Tells agents not to use terminals, consoles or macros. It is not enforced.",
    )
    allows_take_over = models.BooleanField(
        "raters may take over", default=True, help_text="Such a trial counts as a miss."
    )
    allows_stop = models.BooleanField(
        "raters may stop a session",
        default=True,
        help_text="They say why. A stop because the agent is failing counts as a miss.",
    )
    allows_rewind = models.BooleanField(
        "raters may rewind", default=True, help_text="A branch is in no agent’s rate."
    )
    instructions = models.TextField("instructions for raters", blank=True)
    rubric = models.JSONField(default=list, blank=True, help_text="Empty for the default.")
    seed = models.PositiveIntegerField(default=1)

    # The design. An empty filter of tasks lets all through.
    task_packs = models.JSONField(default=list, blank=True)
    task_domains = models.JSONField(default=list, blank=True)
    task_levels = models.JSONField(default=list, blank=True)
    task_scenarios = models.JSONField(default=list, blank=True)
    task_languages = models.JSONField(default=list, blank=True)
    task_interactive = models.BooleanField(null=True, blank=True)
    task_keys = models.JSONField(default=list, blank=True)
    agents = models.JSONField(default=list, blank=True)
    user_kinds = models.JSONField(default=list, blank=True)
    user_model = models.CharField(max_length=60, blank=True)
    repeat_count = models.PositiveSmallIntegerField(default=1)
    rater_share = models.FloatField(
        "share of the tasks for raters",
        default=1.0,
        validators=[MinValueValidator(0.01), MaxValueValidator(1)],
        help_text="Below 1, the launch draws their tasks at random. A simulated user plays all.",
    )
    rule_set = models.CharField(max_length=20, default="collaborative")
    desktop = models.CharField(max_length=110, blank=True, help_text="Its backend and image.")

    frozen = models.JSONField(default=dict, blank=True, help_text="What the launch pinned.")
    # Apart from `frozen`, since it is the one part of a launch that an import brings along.
    rater_draw = models.JSONField(null=True, blank=True, editable=False)
    launched_at = models.DateTimeField(null=True, blank=True)
    pause_cause = models.TextField(blank=True, help_text="Why it paused by itself.")

    # Of a run
    run_key = models.CharField(
        max_length=64, blank=True, editable=False, help_text="The same command gives the same key."
    )
    within = models.ForeignKey(
        "self",
        models.CASCADE,
        null=True,
        blank=True,
        editable=False,
        related_name="runs",
        help_text="The study that its sessions belong to, and whose rules and budget they have.",
    )

    invitation = models.CharField(max_length=64, blank=True, db_index=True)
    consent_version = models.PositiveIntegerField(default=1)

    reviews_per_session = models.PositiveSmallIntegerField(default=0)
    comparisons_per_pair = models.PositiveSmallIntegerField(default=0)
    claim_minutes = models.PositiveSmallIntegerField(default=30, validators=[MinValueValidator(1)])
    claims_per_rater = models.PositiveSmallIntegerField(
        default=3,
        validators=[MinValueValidator(1)],
        help_text="How many pieces of work a rater may hold at once.",
    )
    practice_task = models.ForeignKey(
        "Task", models.PROTECT, null=True, blank=True, related_name="+"
    )
    policy = models.JSONField(default=dict, blank=True)
    limits = models.JSONField(default=dict, blank=True)
    budget_tokens = models.PositiveBigIntegerField(
        "tokens", null=True, blank=True, validators=[MinValueValidator(1)]
    )
    budget_cost = models.FloatField(
        "cost, in US dollars", null=True, blank=True, validators=[MinValueValidator(0.000001)]
    )
    budget_hours = models.FloatField(
        "agents’ working hours", null=True, blank=True, validators=[MinValueValidator(0.000001)]
    )
    deletion_tried_at = models.DateTimeField(null=True, blank=True, editable=False)

    class Meta:
        ordering = ["-created_at"]
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.name

    @property
    def governing(self) -> "Study":
        """The study whose policy, limits and budget its sessions have."""
        return self.within or self

    @property
    def own_sessions(self) -> "models.QuerySet[Session]":
        """Those of a run within a study belong to that study too."""
        sessions = self.governing.sessions.all()
        return sessions.filter(assignment__study=self) if self.within else sessions


class ConsentText(models.Model):
    """A study's own words in one version of its consent. Without a row, version 1 has none."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="consent_texts")
    version = models.PositiveIntegerField()
    text = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "version"], name="one_consent")]

    def __str__(self) -> str:
        return f"{self.study}, version {self.version}"


class AbandonedDraw(models.Model):
    """A draw of raters' tasks that was left unplayed. It outlives its study, and names nobody."""

    study_name = models.CharField(max_length=100)
    seed = models.PositiveIntegerField()
    tasks = models.JSONField(help_text="Those that it drew from, by pack and key.")
    agent_versions = models.JSONField()

    def __str__(self) -> str:
        return self.study_name
