"""What a session pins before it starts: the task's phases, the agent, the rules and the limits."""

from typing import Literal

from pydantic import Field, JsonValue

from evaluations.protocol.agent_kinds import kind_of
from evaluations.protocol.policy import Policy
from evaluations.protocol.value import Value

UserKind = Literal["rater", "script", "model"]
Intervention = Literal["take_over", "stop", "rewind"]


class Trigger(Value):
    """What ends a phase."""

    type: Literal["agent_done", "agent_asks", "step_count", "agent_idle", "llm_judge"] = (
        "agent_done"
    )
    value: int = Field(default=5, ge=1)
    """Steps for `step_count`, and waits in a row for `agent_idle`."""
    condition: str = ""
    """What `llm_judge` looks for. Empty means that the phase's instruction is carried out."""


class Phase(Value):
    instruction: str
    trigger: Trigger = Trigger()


class Milestone(Value):
    name: str
    description: str = ""
    after: tuple[str, ...] = ()
    """The milestones that must be reached first."""


class Limits(Value):
    """Where none is given, a new session takes its rule set's, from `rule_defaults`."""

    steps: int = Field(default=100, ge=1, le=10_000)
    questions: int = Field(default=10, ge=0, le=10_000)
    working_seconds: float | None = Field(default=3600, gt=0, le=7 * 86_400)
    """The agent's own time. Waiting for the user does not count."""
    reply_seconds: float = Field(default=900, gt=0, le=7 * 86_400)
    """How long the agent waits for a rater."""
    actions_per_minute: int | None = Field(default=None, ge=1, le=1000)
    idle_seconds: float | None = Field(default=None, gt=0, le=7 * 86_400)
    """The agent's own time since it last gave the desktop input, or the user spoke."""
    wall_seconds: float | None = Field(default=None, gt=0, le=7 * 86_400)
    """From the end of the setup, waits included."""
    tokens: int | None = Field(default=None, ge=1)
    cost: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """Like `tokens`, of the agent and the simulated user together."""
    repeats: int = Field(default=3, ge=2, le=1000)
    """One action on an unchanged screen so many times is flagged."""
    check_wait_seconds: float = Field(default=0, ge=0, le=3600)
    """A fixed wait between the end of the agent's work and the check."""
    busy_seconds: float = Field(default=0, ge=0, le=3600)
    """The longest that the check then waits for a program that is still at work."""


class Prices(Value):
    """US dollars for a million tokens. Cached input costs as input unless it has a price."""

    input: float = Field(ge=0, allow_inf_nan=False)
    output: float = Field(ge=0, allow_inf_nan=False)
    cache_write: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    cache_read: float | None = Field(default=None, ge=0, allow_inf_nan=False)


class AgentConfig(Value):
    """Everything needed to make the agent again. It never holds a key."""

    kind: str
    model: str = ""
    url: str = ""
    script: tuple[dict[str, JsonValue], ...] = ()
    pace: float = Field(default=0, ge=0)
    """Seconds that a scripted agent lingers before each step, so that a person can follow."""
    options: dict[str, JsonValue] = {}
    name: str = ""
    """A stored agent's."""
    prompt: str = ""
    """Added to the adapter's own instructions."""
    prices: Prices | None = None
    key_variable: str = Field(default="", pattern=r"^([A-Z][A-Z0-9_]*_API_KEY)?$")
    """The environment variable that holds the key, if not the provider's usual one."""
    file: str = ""
    """The name of a script's file."""
    revision: str = ""
    """Tells apart code that the plan does not hold: a plug-in's release, or a remote agent."""
    aliases: tuple[str, ...] = ()
    """Other names that a pooled agent may call itself by. They are masked for a blind rater."""

    @property
    def scripted(self) -> bool:
        return kind_of(self.kind).adapter == "scripted"

    @property
    def is_remote(self) -> bool:
        return kind_of(self.kind).adapter == "remote"

    @property
    def is_pooled(self) -> bool:
        return kind_of(self.kind).is_pooled

    @property
    def needs_invitation(self) -> bool:
        """A person must hand each session's address and token to the agent."""
        return self.is_remote and not self.is_pooled

    @property
    def is_human(self) -> bool:
        """A baseline: the rater does the whole task, and there is no agent."""
        return self.kind == "human"

    @property
    def label(self) -> str:
        if self.scripted:
            return f"Scripted ({self.kind})"
        return "Human baseline" if self.is_human else self.name or self.model or self.kind


class DesktopConfig(Value):
    backend: str = "sandbox"
    image: str = ""
    width: int = 1920
    height: int = 1080
    pause: float | None = Field(default=None, ge=0, le=60)
    """A fixed wait before each observation, in place of settling."""


class Origin(Value):
    """A branch's trace begins as a copy of its parent's, up to the start of this step."""

    session: str
    step: int = Field(ge=1)


class Plan(Value):
    pack: str
    task: str
    task_hash: str
    interactive: bool
    persona: dict[str, JsonValue] = {}
    phases: tuple[Phase, ...] = Field(min_length=1)
    agent: AgentConfig
    user: UserKind
    rules: Literal["collaborative", "benchmark"] = "collaborative"
    rules_edition: int = 1
    """1 is that of Deskcraft 0.3, whose `benchmark` kept less closely to the authors' harness."""
    limits: Limits = Limits()
    desktop: DesktopConfig = DesktopConfig()
    milestones: tuple[Milestone, ...] = ()
    user_model: AgentConfig | None = None
    """It plays the user if `user` is `model`, and decides `llm_judge` triggers."""
    policy: Policy = Policy()
    study: str = ""
    gui_only: bool = False
    """The agent is told to keep to the programs' graphical interfaces."""
    gui_only_in: tuple[str, ...] = ()
    """The task's programs of which the rules tell this agent the same."""
    origin: Origin | None = None
    app_type: str = ""
    """The task's own word for its kind of program, such as `browser`."""
    barred: tuple[Intervention, ...] = ()
    """What the study does not let its raters do."""
    metered: bool = False
    """The study has a budget of tokens or money, so usage must be reported."""

    @property
    def needs_usage(self) -> bool:
        return bool(self.limits.tokens or self.limits.cost or self.metered)
