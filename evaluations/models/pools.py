from django.db import models
from django.utils import timezone


class PoolServer(models.Model):
    """A process that serves one version of a pool's agent. The row goes when it leaves."""

    id = models.UUIDField(primary_key=True)
    pool = models.CharField(
        max_length=60, db_index=True, help_text="A stored agent's name, or `run/` and a run's id."
    )
    version = models.CharField(max_length=100)
    aliases = models.JSONField(default=list, blank=True)
    slots = models.PositiveSmallIntegerField()
    machine = models.CharField(max_length=100, blank=True)
    joined_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField(default=timezone.now)
    hung_up = models.BooleanField(default=False, help_text="Since its latest heartbeat.")

    def __str__(self) -> str:
        return f"{self.pool} on {self.machine}"


class PoolSession(models.Model):
    """What a live session needs of a pool, and whose slot it has. The row goes when it ends."""

    session = models.OneToOneField(
        "Session", models.CASCADE, primary_key=True, related_name="in_pool"
    )
    pool = models.CharField(max_length=60)
    version = models.CharField(max_length=100)
    server = models.ForeignKey(
        PoolServer, models.SET_NULL, null=True, blank=True, related_name="sessions"
    )
    fault = models.TextField(blank=True, help_text="Why its server gave it up.")

    def __str__(self) -> str:
        return f"{self.session_id} in {self.pool}"
