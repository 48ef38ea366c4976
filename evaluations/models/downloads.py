from django.db import models

from evaluations.models.jobs import Job
from evaluations.models.packs import Pack


class Download(models.Model):
    """An address that was fetched ahead of any session, or that could not be."""

    key = models.CharField(max_length=64, primary_key=True, help_text="The address's SHA-256.")
    url = models.TextField()
    digest = models.CharField(max_length=64, blank=True, help_text="Its file's name in storage.")
    size = models.PositiveBigIntegerField(default=0)
    error = models.TextField(blank=True, help_text="Why the last try failed.")

    def __str__(self) -> str:
        return self.url


class Fetch(Job):
    """A worker's storing of one pack's downloads."""

    pack = models.OneToOneField(Pack, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return f"The downloads of {self.pack}"
