from django.conf import settings
from django.db import models
from django.utils import timezone

from evaluations.models.jobs import Job


class Import(models.Model):
    """Results from elsewhere, under a name. Importing under that name again replaces them."""

    name = models.CharField(max_length=100, unique=True)
    source = models.TextField(blank=True, help_text="Its path, or only the name of its file.")
    format = models.CharField(max_length=10)
    digest = models.CharField(max_length=64, blank=True, help_text="Of all its results.")
    study = models.ForeignKey("Study", models.SET_NULL, null=True, related_name="+")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    imported_at = models.DateTimeField(default=timezone.now)
    inferred = models.BooleanField(
        default=False, help_text="Stored before imports had names. Any import may take from it."
    )
    removed = models.BooleanField(default=False, help_text="Only what is set aside is left.")

    class Meta:
        ordering = ["name"]
        # Those of `ResultImport` apply.
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class ImportEntry(models.Model):
    """An import holds a session. Two imports can hold one, which then goes with the last."""

    owner = models.ForeignKey(Import, models.CASCADE, related_name="entries")
    session = models.ForeignKey("Session", models.CASCADE, related_name="import_entries")
    identity = models.UUIDField(
        null=True, db_index=True, help_text="The same in any import of this very run."
    )
    keys = models.JSONField(default=list, help_text="What a corrected result may still share.")
    content = models.CharField(max_length=64, blank=True, help_text="Of what its source said.")
    fingerprint = models.CharField(max_length=64, blank=True, help_text="Of its trace and row.")
    task_says = models.JSONField(default=list, help_text="A title, a domain and a difficulty.")
    aside = models.BooleanField(
        default=False, help_text="It has left the import, and is kept because it was judged here."
    )

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["owner", "session"], name="one_entry")]

    def __str__(self) -> str:
        return f"{self.session_id} in {self.owner}"


class ResultImport(Job):
    """An uploaded file of results. Its job runs for the preview, and again once confirmed."""

    file = models.CharField(max_length=200, help_text="In storage, until it has been read.")
    filename = models.CharField("file", max_length=255)
    name = models.CharField(max_length=100, blank=True)
    layout = models.CharField(max_length=100, blank=True)
    study = models.SlugField(max_length=100, blank=True, db_index=False)
    agent = models.CharField(max_length=200, blank=True)
    pack = models.ForeignKey("Pack", models.CASCADE, null=True, blank=True, related_name="+")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    created_at = models.DateTimeField("uploaded", auto_now_add=True)
    preview = models.JSONField(null=True, blank=True, help_text="The report of a dry run.")
    confirmed = models.BooleanField(default=False)
    report = models.JSONField(null=True, blank=True)

    class Meta:
        ordering = ["-created_at"]
        verbose_name = "import of results"
        verbose_name_plural = "imports of results"

    def __str__(self) -> str:
        return self.filename
