from django.db import models

from evaluations.protocol.agent_kinds import kind_of


def _price(label: str, help_text: str = "") -> "models.FloatField[float | None, float | None]":
    return models.FloatField(label, null=True, blank=True, help_text=help_text)


class StoredAgent(models.Model):
    """A model and its settings, or a pool, under a name.

    Sessions pin a copy, so editing changes none.
    """

    name = models.SlugField(
        max_length=60,
        unique=True,
        help_text="For the start page, and for --agent and --user. Letters, digits, - and _.",
    )
    kind = models.CharField(max_length=60)
    model = models.CharField(max_length=150, help_text="As the endpoint names it.")
    endpoint = models.CharField(
        max_length=500, blank=True, help_text="The API’s base URL. Leave empty for the provider’s."
    )
    key_variable = models.CharField(
        "key’s variable",
        max_length=100,
        blank=True,
        help_text="The name of the server’s environment variable that holds the key, such as "
        "LAB_API_KEY. Never the key itself.",
    )
    prompt = models.TextField(
        max_length=20_000, blank=True, help_text="Added to the adapter’s own instructions."
    )
    effort = models.CharField(
        max_length=20, blank=True, help_text="Such as low or high, if the model takes one."
    )
    options = models.JSONField(
        "other options",
        default=dict,
        blank=True,
        help_text='A JSON object, such as {"retries": 3}.',
    )
    input_price = _price("input")
    output_price = _price("output")
    cache_write_price = _price("cache write", "Default: as input.")
    cache_read_price = _price("cache read", "Default: as input.")

    # Of a pool
    last_version = models.CharField(max_length=100, blank=True, editable=False)
    last_aliases = models.JSONField(default=list, blank=True, editable=False)
    token_digest = models.CharField(max_length=64, blank=True, editable=False)
    revoked_at = models.DateTimeField(null=True, blank=True, editable=False)

    class Meta:
        ordering = ["name"]
        verbose_name = "agent"

    def __str__(self) -> str:
        return self.name

    @property
    def is_pool(self) -> bool:
        return self.kind == "pool"

    @property
    def can_act(self) -> bool:
        return kind_of(self.kind).can_act

    @property
    def can_play_user(self) -> bool:
        return bool(kind_of(self.kind).user_kind)


class RemoteTurn(models.Model):
    """A remote agent's latest observation and its reply. The row goes when the session ends."""

    session = models.OneToOneField("Session", models.CASCADE, primary_key=True, related_name="+")
    number = models.PositiveIntegerField(help_text="The observation's, from 1.")
    fence = models.PositiveIntegerField(help_text="Of the lease under which it was published.")
    observation = models.TextField()
    is_open = models.BooleanField(default=True)
    reply = models.TextField(blank=True)
    was_joined = models.BooleanField(default=False, help_text="An observation has been fetched.")
    wanted = models.TextField(blank=True, help_text="The readings that the worker is to fetch.")
    readings = models.TextField(blank=True, help_text="JSON: those that it has fetched.")

    def __str__(self) -> str:
        return f"{self.session_id} {self.number}"


class RemoteSpelling(models.Model):
    """Exists once a remote agent has offered to spell actions, until the session ends."""

    session = models.OneToOneField("Session", models.CASCADE, primary_key=True, related_name="+")
    asked = models.TextField(blank=True, help_text="JSON: what the worker wants spelled.")
    reply = models.TextField(blank=True, help_text="JSON: the spellings, until it takes them.")

    def __str__(self) -> str:
        return str(self.session_id)
