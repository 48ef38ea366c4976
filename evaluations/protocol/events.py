"""The facts that a trace is made of. Stored traces hold these, so fields are only ever added."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Literal, get_args

from pydantic import Field, JsonValue, TypeAdapter

from evaluations.protocol.calls import AgentAction, Call, CallStatus, Usage
from evaluations.protocol.marks import Mark
from evaluations.protocol.plan import Plan
from evaluations.protocol.policy import Target
from evaluations.protocol.value import Value
from vmcontrol.actions import Action, Button, Chord, Point

FORMAT_VERSION = 1
TOUCHED_CHECK = "touched_check"

Outcome = Literal["passed", "failed", "cancelled", "error"]
Blame = Literal["infrastructure", "provider", "task", "rater", "agent", "unknown"]
Purpose = Literal["instruction", "answer", "interruption", "feedback"]
Claim = Literal["done", "fail"]
Halt = Literal["refused", "context_full", "unparseable"]
Limit = Literal["step_limit", "time_limit", "idle_limit", "wall_limit", "token_limit", "cost_limit"]
Measure = Literal["actions", "seconds", "steps", "tokens"]
WorkEnd = Literal["accepted", "done", "fail"] | Limit | Halt


@dataclass(frozen=True)
class StoredFile:
    """Marks a field that names stored files, which are then verified, exported and purged."""

    kind: Literal["images", "motion", "evidence", "deliverables", "exchanges"]
    form: Literal["name", "transcript", "mentions"] = "name"
    """A check's `transcript` names further evidence. `mentions` is JSON with names anywhere."""
    exported: bool = True


class BaseEvent(Value):
    """`seq`, `at` and `stalled` are set when the event is appended."""

    seq: int = 0
    at: datetime = datetime.fromtimestamp(0, UTC)
    stalled: float = Field(default=0.0, ge=0, le=10**8)
    """Seconds since the event before that went in waiting for storage or a provider's retry."""
    actor: str = "system"
    """`system`, `agent`, `script`, `model:` and its name, or `rater:` and a pseudonym."""
    version: int = FORMAT_VERSION


class AgentEvent(BaseEvent):
    actor: str = "agent"


class CallEvent(BaseEvent):
    """It is about the step's call at `index`, or with a `part`, about an action of that snippet."""

    step: int
    index: int
    part: int = 0


class KeptFile(Value):
    """A file that a check asked for."""

    path: str
    size: int | None = None
    """None if there was no such file."""
    sha256: Annotated[str | None, StoredFile("evidence")] = None
    """Its name in `evidence/`. None if there was no such file, or it was too large to keep."""


class SessionStarted(BaseEvent):
    """The first event. It pins the task, agent, user, rules, limits, policy and desktop."""

    kind: Literal["session_started"] = "session_started"
    plan: Plan
    deskcraft: str = ""
    """The version that started it, with a clone's commit. Empty in 0.3, and for another harness."""


class Totals(Value):
    """What another harness counted. None where it gave no total."""

    steps: int | None = Field(default=None, ge=0, le=1_000_000)
    actions: int | None = Field(default=None, ge=0, le=1_000_000)
    seconds: float | None = Field(default=None, ge=0, le=1e9)
    tokens: int | None = Field(default=None, ge=0, le=10**12)
    cost: float | None = Field(default=None, ge=0, le=1e9)


class Imported(BaseEvent):
    """Another harness ran this session. The trace holds only what it recorded."""

    kind: Literal["imported"] = "imported"
    source: Literal["folder", "table"]
    name: str = ""
    """The folder, or the table and its row."""
    totals: Totals = Totals()
    """A table's counts, which stand in for the events that it lacks."""
    unmeasured: tuple[Measure, ...] = ()
    """The measures that read 0 because nobody counted them."""
    unstated: tuple[Literal["risk", "rules", "triggers", "user"], ...] = ()
    """The parts of the plan that are only defaults, because the source does not say."""
    details: dict[str, str] = {}
    """The rest of what the source says, such as a table's other columns."""
    warnings: tuple[str, ...] = ()


class DesktopReady(BaseEvent):
    """The desktop runs and the task is set up."""

    kind: Literal["desktop_ready"] = "desktop_ready"
    warnings: tuple[str, ...] = ()
    desktop: dict[str, str] = {}
    """Its `image` and `build` if it has one, its `system`, and the version of each professional
    program, such as `blender` or `vscode`. A virtual machine adds `acceleration` (`KVM` or
    `emulation`), `started_from` and `network`. An attached machine has `machine` and `reset`."""
    size: tuple[int, int] | None = None
    """The screen's size, which on someone else's machine may differ from the plan's."""
    outputs: tuple[KeptFile, ...] = ()
    """What setup steps printed, by the names in their `stdout` and `stderr`."""
    inventory: Annotated[str, StoredFile("deliverables", exported=False)] = ""
    """Names a stored list of the home's files, against which the agent's changes are found."""


class ScreenObserved(BaseEvent):
    """The screen, after each action and each message."""

    kind: Literal["screen_observed"] = "screen_observed"
    image: Annotated[str, StoredFile("images")]
    settled: bool = True
    waited: float = 0
    timed: bool = True
    """Whether the wait for it counts as the agent's working time, as it did up to 0.3."""
    retaken: bool = False
    """It replaces the observation before, which missed a late repaint."""
    motion: Annotated[str | None, StoredFile("motion")] = None
    """A clip of what changed since the observation before."""


class UserSpoke(BaseEvent):
    """The user sent the agent a message."""

    kind: Literal["user_message"] = "user_message"
    purpose: Purpose
    text: str
    phase: int
    """The phase in force after this message, from 1."""
    scripted_text: str = ""
    """The phase's own words, when the rules give them to the agent as well."""
    command_id: str = ""
    sent_at: datetime | None = None
    mark: Mark | None = None

    @property
    def heard(self) -> str:
        parts = (self.text, self.mark.words if self.mark else "", self.scripted_text)
        return "\n\n".join(filter(None, parts))


class StepTaken(AgentEvent):
    """One decision of the agent."""

    kind: Literal["step"] = "step"
    number: int
    message: str = ""
    reasoning: str = ""
    calls: tuple[Call, ...] = ()
    uncounted: tuple[int, ...] = ()
    """The indices of the calls that are no actions of the model's own: the later parts of one,
    and a `done` or `fail` that it only said in words. A budget of actions passes over them."""
    halt: Halt | None = None
    usage: Usage = Usage()
    record: Annotated[JsonValue, StoredFile("images", "mentions")] = None
    """The adapter's own account of the step, from which it rebuilds the conversation."""
    images: Annotated[tuple[str, ...], StoredFile("images")] = ()
    """The images that the model was sent, which `record` and `exchange` name."""
    exchange: Annotated[str, StoredFile("exchanges")] = ""
    """Names the request and the reply in `exchanges/`, if the agent gave them."""
    without_model: bool = False
    """True if no request was made. Otherwise, zero tokens mean that none were reported."""
    restarted: bool = False
    """The agent keeps its own memory, and began afresh here from an account of the session."""


class StepAbandoned(AgentEvent):
    """A decision was cut short, or failed, or was made from a screen that had to be retaken."""

    kind: Literal["step_abandoned"] = "step_abandoned"
    usage: Usage = Usage()
    answered: bool = False
    """The whole reply came, so `usage` lacks nothing."""


class StepDeclined(BaseEvent):
    """The latest step answered a screen that then changed, so it is skipped at no cost in steps."""

    kind: Literal["step_declined"] = "step_declined"


class ImagesStored(BaseEvent):
    """Images that were made for the agent, and that no step lists. A purge frees them by this."""

    kind: Literal["images_stored"] = "images_stored"
    images: Annotated[tuple[str, ...], StoredFile("images", exported=False)]


class AgentNotice(AgentEvent):
    """A notice from the agent's adapter, such as a retry."""

    kind: Literal["agent_notice"] = "agent_notice"
    text: str


class ActionScreened(CallEvent):
    """The policy's decision on the step's call at `index`, before it runs."""

    kind: Literal["action_screened"] = "action_screened"
    verdict: Literal["allow", "ask", "block"]
    reasons: tuple[str, ...] = ()
    excerpts: tuple[tuple[str, str, str], ...] = ()
    """Where typed text matched a rule: what comes before, the match, and what comes after."""
    target: Target | None = None
    sources: tuple[str, ...] = ()
    """If it asks: the source of each call from `index` on, empty for one that is no snippet."""


class ApprovalAnswered(CallEvent):
    """An action was approved or refused: by the rater, or by `system` when none answered."""

    kind: Literal["approval_answered"] = "approval_answered"
    approved: bool
    reason: str = ""
    command_id: str = ""


class Throttled(BaseEvent):
    """The next action was held back, to keep to the limit on actions per minute."""

    kind: Literal["throttled"] = "throttled"


class RepetitionFlagged(BaseEvent):
    """The agent keeps repeating one action on an unchanged screen."""

    kind: Literal["repetition_flagged"] = "repetition_flagged"
    step: int
    times: int


class Destination(Value):
    """Requests for one host and port. `reason` says why they were blocked."""

    host: str
    port: int
    allowed: bool
    reason: str = ""
    count: int = 1


class NetworkUsed(BaseEvent):
    """What the proxy decided since the last such event."""

    kind: Literal["network_used"] = "network_used"
    destinations: tuple[Destination, ...]
    cursor: int
    """How far the proxy's log has been read."""


class UserModelCalled(BaseEvent):
    """One exchange with the simulated user's model. Its reply follows as an event of its own."""

    kind: Literal["user_model_called"] = "user_model_called"
    purpose: Literal["reply", "judge"]
    reasoning: str = ""
    condition_met: bool | None = None
    """Whether the trigger's condition holds. Only for a `judge` call that was not cut short."""
    usage: Usage = Usage()
    record: JsonValue = None


class UserReplaced(BaseEvent):
    """The actor, a rater, is the user from here on."""

    kind: Literal["user_replaced"] = "user_replaced"


class RaterAttended(BaseEvent):
    """How long the rater had looked at the waiting session, by their browser, before replying."""

    kind: Literal["rater_attended"] = "rater_attended"
    seconds: float


class ControlTaken(BaseEvent):
    """The rater drives the desktop."""

    kind: Literal["control_taken"] = "control_taken"


class RaterActed(BaseEvent):
    """One gesture of the rater's. The latest observation is the screen just before it began."""

    kind: Literal["rater_acted"] = "rater_acted"
    action: Annotated[Action, Field(discriminator="action")]
    path: tuple[Point, ...] = ()
    """The points between the ends of a drag that was not straight."""


class ActionsSpelled(BaseEvent):
    """For training data, a remote agent wrote a rater's actions as its model would have."""

    kind: Literal["actions_spelled"] = "actions_spelled"
    actions: tuple[AgentAction, ...]
    reply: JsonValue = None
    """None if the model has no way to write them."""


class InputLost(BaseEvent):
    """Input of the rater's was lost, and has no `rater_acted` event. The rater is told so."""

    kind: Literal["input_lost"] = "input_lost"
    reason: str
    may_have_run: bool = False
    """If true, the input counts as the rater's help, in `rater_actions`."""


class ControlReturned(BaseEvent):
    """The rater handed the desktop back."""

    kind: Literal["control_returned"] = "control_returned"
    report: str = ""
    """What the agent is told of the rater's actions."""
    command_id: str = ""


class Checkpointed(BaseEvent):
    """The desktop was saved, so that the session can be rewound to here."""

    kind: Literal["checkpointed"] = "checkpointed"
    checkpoint: str = ""
    """Empty if none could be saved."""


class Branched(BaseEvent):
    """The session is a branch, whose tokens and waits count from here. The earlier events, except
    the first, are copies of its parent's. The plan's `origin` names the parent and the step.
    """

    kind: Literal["branched"] = "branched"
    correcting: bool = False
    """The actor found that step wrong, and gets the desktop to show what was right."""


class Rewound(BaseEvent):
    """The branch's desktop stands where its parent's stood, as nearly as could be."""

    kind: Literal["rewound"] = "rewound"
    method: Literal["checkpoint", "setup"]
    reapplied: int
    differs: tuple[int, int, int, int] | None = None
    """The box in which the screen differs from the recorded one, if it does."""
    share: float = 0
    """The share of the screen's pixels that differ."""


class SnippetAsked(CallEvent):
    """The snippet at `index` needs an action, and waits for it. `part` counts these from 1, and
    the events about this action bear it too. On the events about a call itself, `part` is 0.
    """

    kind: Literal["snippet_asked"] = "snippet_asked"
    actor: str = "agent"
    action: Annotated[Action, Field(discriminator="action")]


class ActionStarted(CallEvent):
    """The step's call at `index` is about to run."""

    kind: Literal["action_started"] = "action_started"
    actor: str = "agent"


class ActionFinished(CallEvent):
    """What became of the step's call at `index`."""

    kind: Literal["action_finished"] = "action_finished"
    status: CallStatus
    text: str = ""
    typed: int | None = None


class ButtonReleased(BaseEvent):
    """The agent was stopped with a mouse button down, so Deskcraft released it here."""

    kind: Literal["button_released"] = "button_released"
    coordinate: Point
    button: Button = "left"


class KeysReleased(BaseEvent):
    """The agent was stopped with keys down, so Deskcraft released them."""

    kind: Literal["keys_released"] = "keys_released"
    keys: tuple[Chord, ...]


class QuestionAsked(AgentEvent):
    """The agent asks the user, and waits."""

    kind: Literal["question"] = "question"
    text: str


class TurnEnded(AgentEvent):
    """The agent says that the work is done, or that it cannot be done."""

    kind: Literal["turn_ended"] = "turn_ended"
    claim: Claim
    text: str = ""


class Deliverable(Value):
    """A file of the agent's. `stored` is its name in `deliverables/`, unless it has a `problem`."""

    path: str
    """Relative to the desktop's home folder."""
    size: int
    new: bool
    stored: Annotated[str, StoredFile("deliverables")] = ""
    media_type: str = ""
    problem: str = ""


class FilesCollected(BaseEvent):
    """The files that the agent has made or changed so far, newest first."""

    kind: Literal["files_collected"] = "files_collected"
    files: tuple[Deliverable, ...] = ()
    left_out: int = 0
    problem: str = ""


class TriggerFired(BaseEvent):
    """The next phase is due, and the user may now see it."""

    kind: Literal["trigger_fired"] = "trigger_fired"
    trigger: str
    next_phase: int
    instruction: str
    missed_question: bool = False


class Interrupted(BaseEvent):
    """The rater interrupted the agent."""

    kind: Literal["interrupted"] = "interrupted"


class Paused(BaseEvent):
    """The rater paused the agent."""

    kind: Literal["paused"] = "paused"


class Resumed(BaseEvent):
    """The rater let the agent go on."""

    kind: Literal["resumed"] = "resumed"


class Recovered(BaseEvent):
    """Another worker took the session over."""

    kind: Literal["recovered"] = "recovered"


class Parked(BaseEvent):
    """The rater is away, so the desktop was saved to disk and stopped."""

    kind: Literal["parked"] = "parked"


class Unparked(BaseEvent):
    """The parked desktop runs again."""

    kind: Literal["unparked"] = "unparked"


class WorkEnded(BaseEvent):
    """The agent's part is over."""

    kind: Literal["work_ended"] = "work_ended"
    reason: WorkEnd


class CheckDelayed(BaseEvent):
    """The check waits: for a fixed time, or for a program that is still at work."""

    kind: Literal["check_delayed"] = "check_delayed"
    seconds: float
    """The fixed time, or the most that the program is given."""
    program: str = ""
    file: str = ""
    """What the program was writing, if that is known."""


class DelayEnded(BaseEvent):
    """The check waits no longer."""

    kind: Literal["delay_ended"] = "delay_ended"
    seconds: float
    """Since the work ended."""
    unfinished: bool = False
    """A program was still at work when its time ran out."""


class CheckStarted(BaseEvent):
    """The task's check began."""

    kind: Literal["check_started"] = "check_started"


class CheckItem(Value):
    """One metric. `error` says why it could not be evaluated: then `score` is None, or 0 if the
    agent's work is the cause.
    """

    metric: str
    subject: str
    """What was looked at: a file's path, a command."""
    expected: JsonValue = None
    actual: JsonValue = None
    score: float | None
    error: str = ""
    log: str = ""
    """What a pack's own checker printed or logged, which often says why it scored so."""
    lenient_score: float | None = None
    """If its command broke: what the metric made of the output, as in a benchmark's own harness."""


class CheckFinished(BaseEvent):
    """The check's verdict."""

    kind: Literal["check_finished"] = "check_finished"
    score: float | None
    conjunction: Literal["and", "or"] = "and"
    items: tuple[CheckItem, ...] = ()
    warnings: tuple[str, ...] = ()
    error: str = ""
    blame: Blame | None = None
    """Whose fault `error` is. The score is then 0 for the agent's fault, and otherwise absent."""
    checker: str = "built-in"
    """`built-in`, or the pack's code that took part: `checks.py`, `desktop_env/evaluators`."""
    files: tuple[KeptFile, ...] = ()
    """What the check fetched from the desktop."""
    transcript: Annotated[str | None, StoredFile("evidence", "transcript")] = None
    """The SHA-256 of a kept JSON file with what its commands printed, for a re-check."""
    flags: tuple[str, ...] = ()
    """Findings by a rule, such as `touched_check`."""


class MilestonesChecked(BaseEvent):
    """Follows each action of a task with milestones, and its check. It is part of the verdict."""

    kind: Literal["milestones_checked"] = "milestones_checked"
    step: int
    actions: int
    """How many actions the agent had taken."""
    reached: tuple[str, ...] = ()
    """The milestones that were reached just now. A milestone stays reached."""
    errors: dict[str, str] = {}
    """Why a milestone could not be evaluated, by its name."""


class SessionEnded(BaseEvent):
    """Always the last event."""

    kind: Literal["session_ended"] = "session_ended"
    outcome: Outcome
    score: float | None = None
    end_reason: str
    blame: Blame | None = None
    cause: str = ""
    flags: tuple[str, ...] = ()


# Written out so that type checkers can narrow an event by its `kind`.
Event = (
    SessionStarted
    | Imported
    | DesktopReady
    | ScreenObserved
    | UserSpoke
    | StepTaken
    | StepAbandoned
    | StepDeclined
    | ImagesStored
    | AgentNotice
    | ActionScreened
    | ApprovalAnswered
    | Throttled
    | RepetitionFlagged
    | NetworkUsed
    | UserModelCalled
    | UserReplaced
    | RaterAttended
    | ControlTaken
    | RaterActed
    | ActionsSpelled
    | InputLost
    | ControlReturned
    | Checkpointed
    | Branched
    | Rewound
    | SnippetAsked
    | ActionStarted
    | ActionFinished
    | ButtonReleased
    | KeysReleased
    | QuestionAsked
    | TurnEnded
    | FilesCollected
    | TriggerFired
    | Interrupted
    | Paused
    | Resumed
    | Recovered
    | Parked
    | Unparked
    | WorkEnded
    | CheckDelayed
    | DelayEnded
    | CheckStarted
    | CheckFinished
    | MilestonesChecked
    | SessionEnded
)

KINDS: dict[str, type[BaseEvent]] = {
    each.model_fields["kind"].default: each for each in get_args(Event)
}
_EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])


def _require_listed(base: type[BaseEvent]) -> None:
    for each in base.__subclasses__():
        if "kind" in each.model_fields and each not in KINDS.values():
            raise TypeError(f"Add {each.__name__} to the union Event, with a kind of its own.")
        _require_listed(each)


_require_listed(BaseEvent)


def parse_event(data: object) -> Event:
    return _EVENT.validate_python(data)


def failure(end_reason: str, blame: Blame, cause: str) -> SessionEnded:
    """The end of a session in which no verdict could be reached. The agent's own fault is a 0."""
    if blame == "agent":
        return SessionEnded(
            outcome="failed", score=0, end_reason=end_reason, blame=blame, cause=cause
        )
    return SessionEnded(outcome="error", end_reason=end_reason, blame=blame, cause=cause)
