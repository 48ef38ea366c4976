from typing import TYPE_CHECKING

from django.conf import settings
from django.db import models

from evaluations.models.fields import OrderedJSONField
from evaluations.models.jobs import Job

if TYPE_CHECKING:
    from evaluations.packs.provenance import Provenance


class Pack(models.Model):
    """One immutable version of a set of tasks."""

    name = models.CharField(max_length=100)
    version = models.PositiveIntegerField(default=1)
    content_hash = models.CharField(max_length=64)
    archive = models.CharField(max_length=200, help_text="The pack's files, as a zip in storage.")
    created_at = models.DateTimeField(auto_now_add=True)
    trusted = models.BooleanField(default=False, help_text="Whether its own checkers may run.")
    placeholder = models.BooleanField(
        default=False, help_text="It only names the tasks of imported sessions, and has no files."
    )
    judged_by = models.CharField(
        max_length=64, blank=True, help_text="The reader that last gave its tasks their status."
    )
    source = models.JSONField(
        default=dict, blank=True, help_text="Its commit, and the files taken from the history."
    )

    class Meta:
        ordering = ["name", "-version"]
        constraints = [models.UniqueConstraint(fields=["name", "version"], name="pack_version")]

    def __str__(self) -> str:
        return f"{self.name} (version {self.version})"

    @property
    def provenance(self) -> "Provenance":
        # Every process loads the models, and few need the reader of packs.
        from evaluations.packs.provenance import Provenance

        return Provenance.model_validate(self.source)


class Task(models.Model):
    class Status(models.TextChoices):
        READY = "ready"
        BLOCKED = "blocked"
        INVALID = "invalid"

    pack = models.ForeignKey(Pack, models.CASCADE, related_name="tasks")
    key = models.CharField(max_length=255)
    path = models.TextField(help_text="The task's file within the pack.")
    title = models.TextField(blank=True)
    domain = models.CharField(max_length=255, blank=True)
    difficulty = models.CharField(max_length=50, blank=True)
    scenario_type = models.CharField(max_length=100, blank=True)
    interactive = models.BooleanField(default=False)
    phases = models.PositiveIntegerField(default=0)
    has_solution = models.BooleanField(default=False)
    uses_pack_code = models.BooleanField(default=False)
    status = models.CharField(max_length=10, choices=Status)
    needs = models.JSONField(default=list)
    image = models.CharField(max_length=64, blank=True, help_text="Its own choice, or its pack's.")
    downloads = models.JSONField(
        default=list, help_text="The addresses that its pack has no copy of."
    )
    problems = models.JSONField(default=list)
    definition = OrderedJSONField(default=dict, help_text="The task's file, unknown keys included.")
    content_hash = models.CharField(max_length=64, help_text="Of the definition and its assets.")

    # Read from the definition when a design first needs them. Until then the language is empty.
    language = models.CharField(max_length=10, blank=True)
    instruction = models.TextField(blank=True, help_text="Its first phase's.")

    class Meta:
        ordering = ["pack", "key"]
        constraints = [models.UniqueConstraint(fields=["pack", "key"], name="task_key")]

    def __str__(self) -> str:
        return self.key

    @property
    def name(self) -> str:
        """Its key, less the folder that tells it from an earlier task of the same name."""
        if not self.path or self.status == self.Status.INVALID:
            # Imported results name their tasks freely.
            return self.key
        return self.key.rpartition("/")[2]


class Upload(Job):
    """A zip that a worker is to import, and how far it has come."""

    file = models.CharField(max_length=200, help_text="In storage, until it has been read.")
    filename = models.CharField(max_length=255)
    name = models.CharField(max_length=100, blank=True)
    base = models.ForeignKey(
        Pack, models.CASCADE, null=True, related_name="+", help_text="What an overlay adds to."
    )
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    pack = models.ForeignKey(Pack, models.CASCADE, null=True, related_name="+")

    def __str__(self) -> str:
        return self.filename
