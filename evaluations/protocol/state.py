"""Where a session stands. `fold` makes it from the trace."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Literal, TypedDict

from evaluations.protocol.calls import AgentAction, Call, CallResult, Code, Usage
from evaluations.protocol.events import (
    ActionFinished,
    ActionScreened,
    CheckDelayed,
    CheckFinished,
    Halt,
    Imported,
    KeptFile,
    Measure,
    SessionEnded,
    WorkEnd,
)
from evaluations.protocol.held_input import Held
from evaluations.protocol.marks import Mark
from evaluations.protocol.plan import Phase, Plan, UserKind
from evaluations.protocol.rules import Rules, rules_of
from evaluations.protocol.typed_text import Typed
from vmcontrol.actions import Action, gives_input

if TYPE_CHECKING:
    from dataclasses import replace as replace
else:

    def replace(value, /, **changes):
        """As `dataclasses.replace`, which took most of a fold's time to set each field anew."""
        copy = object.__new__(type(value))
        object.__setattr__(copy, "__dict__", value.__dict__ | changes)
        return copy


Stage = Literal["preparing", "working", "checking", "ended"]
HoldReason = Literal["question", "done", "fail", "trigger", "interrupted", "paused", "approval"]


@dataclass(frozen=True)
class Hold:
    """The agent waits for the user."""

    reason: HoldReason
    seq: int
    since: datetime
    phase_due: bool = False


@dataclass(frozen=True)
class Repetition:
    """The latest input, and how often in a row it was given to this very screen."""

    action: Action | Code
    screen: str | None
    times: int = 1
    flagged: bool = False


@dataclass(frozen=True)
class Correction:
    """A rater has gone back to show what the next step should have been."""

    actor: str
    has_begun: bool = False
    """They have been given the desktop."""
    drift: float = 0
    """The share of the screen that the rewind did not bring back."""


@dataclass(frozen=True)
class Snippet:
    """The `code` call that is running."""

    is_plain: bool
    began: float
    """In the agent's working time."""
    approved: bool
    parts: int = 0
    """How many actions it has asked for."""
    action: Action | None = None
    """The latest of them, until it has finished."""
    setback: ActionFinished | None = None
    """How that one finished, if it did not complete."""
    gave_input: bool = False
    has_pressed: bool = False
    """A mouse button."""


class Place(TypedDict):
    step: int
    index: int
    part: int


@dataclass(frozen=True)
class State:
    plan: Plan
    seq: int
    at: datetime
    stage: Stage = "preparing"
    hold: Hold | None = None
    imported: Imported | None = None

    phase: int = 0
    """The phase in force, from 1; 0 before the first instruction."""
    revealed: int = 0
    """The last phase that the user may see."""
    steps_toward_trigger: int = 0
    asked_in_phase: bool = False
    waits_in_a_row: int = 0
    judged_step: int = 0
    """The latest step after which `llm_judge` was decided, or made needless."""
    condition_met: bool = False
    user_replaced: bool = False

    calls: tuple[Call, ...] = ()
    """The latest step's. Those past `results` are still to be run."""
    uncounted: frozenset[int] = frozenset()
    """The indices of those that a budget of actions passes over."""
    results: tuple[CallResult, ...] = ()
    action_running: bool = False
    """An action, which may be a snippet's. The snippet itself is none."""
    snippet: Snippet | None = None
    held: Held = field(default_factory=Held)
    must_release: bool = False
    typed: Typed = field(default_factory=Typed)
    """Kept only where actions can need approval."""
    messages: tuple[str, ...] = ()
    """What the user has said since the latest step, answers aside."""
    marks: tuple[Mark, ...] = ()
    """What the user has drawn since the latest step that did more than look."""
    user_spoke_last: bool = False
    screen: str | None = None
    screen_size: tuple[int, int] | None = None
    screen_is_fresh: bool = False
    seen_at: datetime | None = None
    claim: Literal["done", "fail"] | None = None
    claim_is_action: bool = True
    halt: Halt | None = None

    screening: ActionScreened | None = None
    """The decision on the next call."""
    approved: bool = False
    """The rater has approved the next call, as `screening` describes it."""
    step_approved: bool = False
    recent_actions: tuple[datetime, ...] = ()
    """When they started; as many as may start in a minute."""
    repetition: Repetition | None = None
    network_cursor: int = 0
    refusals: int = 0

    driving_since: int = 0
    """While the rater drives, the `seq` at which they took over."""
    driven: tuple[Action, ...] = ()
    """What they have done since then."""
    gesture_is_open: bool = False
    """The screen before a gesture is recorded, and the gesture is not yet."""
    rater_actions: int = 0
    checkpointed_at: int | None = None
    """The number of actions, the rater's included, at the latest checkpoint."""
    rewinding: bool = False
    correction: Correction | None = None
    """Until the agent goes on."""
    parked: bool = False

    steps: int = 0
    declined_steps: int = 0
    actions: int = 0
    """Those that reached the desktop. A snippet is one."""
    input_at: datetime | None = None
    """When the agent's latest input to the desktop started, or finished."""
    attempts: int = 0
    """What an action budget counts: also done, fail, bad actions and empty steps."""
    questions: int = 0
    missed_questions: int = 0
    phases_needing_a_question: int = 0
    """Those reached whose trigger is `agent_asks`."""
    phases_with_their_question: int = 0
    """Those of them in which the agent asked before it ended a turn."""
    awaits_question: bool = False
    rejections: int = 0
    """Feedback on finished work that brought no new phase."""
    interruptions: int = 0
    working_seconds: float = 0
    waiting_seconds: float = 0
    """The agent's waits for the user."""
    response_seconds: float = 0
    """The part of those in which the rater was looking at the session, or driving."""
    idle_seconds: float = 0
    ready_at: datetime | None = None
    stalled_seconds: float = 0
    """Since `ready_at`. No limit counts them."""
    usage: Usage = field(default_factory=Usage)
    user_usage: Usage = field(default_factory=Usage)

    milestones_reached: tuple[str, ...] = ()
    milestones_checked_at: int = 0
    """The number of actions at the latest look."""
    setup_outputs: tuple[KeptFile, ...] = ()

    work_end: WorkEnd | None = None
    work_ended_at: datetime | None = None
    delay: CheckDelayed | None = None
    """What the check is waiting for."""
    has_waited: bool = False
    check_started: bool = False
    check: CheckFinished | None = None
    end: SessionEnded | None = None

    @property
    def rules(self) -> Rules:
        return rules_of(self.plan.rules, self.plan.rules_edition)

    @property
    def user(self) -> UserKind:
        return "rater" if self.user_replaced else self.plan.user

    @property
    def user_kind(self) -> str:
        """Over the whole session."""
        if self.plan.agent.is_human:
            return "human"
        return "mixed" if self.user != self.plan.user else self.user

    @property
    def tokens(self) -> int:
        reported = self.imported and self.imported.totals.tokens
        return reported or self.usage.tokens + self.user_usage.tokens

    @property
    def unmeasured(self) -> tuple[Measure, ...]:
        """Nobody counted these. The user's tokens alone would pass for the agent's."""
        if self.imported:
            return self.imported.unmeasured
        is_unknown = self.usage.is_unknown or (self.user_usage.is_unknown and not self.tokens)
        return ("tokens",) if is_unknown else ()

    @property
    def usage_is_partial(self) -> bool:
        """Some requests are missing from the tokens or the cost, which are lower bounds."""
        if self.imported or "tokens" in self.unmeasured:
            return False
        user_is_unpriced = self.user_usage.tokens > 0 and self.user_cost is None
        has_gaps = self.usage.has_gaps or self.user_usage.has_gaps
        return has_gaps or (user_is_unpriced and self.cost is not None)

    @property
    def agent_cost(self) -> float | None:
        if self.imported:
            return self.imported.totals.cost
        return self.usage.cost(self.plan.agent.prices)

    @property
    def user_cost(self) -> float | None:
        return self.user_usage.cost(self.plan.user_model.prices) if self.plan.user_model else None

    @property
    def cost(self) -> float | None:
        """Of the agent and the simulated user together. None if the agent's is unknown."""
        if self.imported:
            return self.agent_cost
        if "tokens" in self.unmeasured:
            return None
        if self.agent_cost is None:
            return None if self.agent_uses_model else self.user_cost
        return self.agent_cost + (self.user_cost or 0)

    @property
    def agent_uses_model(self) -> bool:
        return not (self.plan.agent.scripted or self.plan.agent.is_human)

    @property
    def assisted(self) -> bool:
        """Such a session is never the agent's own result."""
        return self.rater_actions > 0 or self.plan.origin is not None

    @property
    def had_input(self) -> bool:
        """From the agent or a person. Until then the desktop is as the task made it."""
        return self.input_at is not None or self.rater_actions > 0

    @property
    def needs_review(self) -> bool:
        return self.plan.policy.review and self.end is not None and self.actions > 0

    @property
    def agent_has_floor(self) -> bool:
        return self.stage == "working" and self.hold is None

    @property
    def current_phase(self) -> Phase:
        return self.plan.phases[max(self.phase, 1) - 1]

    @property
    def in_last_phase(self) -> bool:
        return self.phase == len(self.plan.phases)

    @property
    def judgement_is_due(self) -> bool:
        """The user's model has yet to say whether the latest step met the phase's condition."""
        if self.user_spoke_last or self.in_last_phase or not self.plan.user_model:
            return False
        return self.current_phase.trigger.type == "llm_judge" and self.judged_step < self.steps

    @property
    def pending_calls(self) -> tuple[Call, ...]:
        return self.calls[len(self.results) :]

    @property
    def next_action(self) -> AgentAction:
        """The one that is running, or else the first to run."""
        return (self.snippet and self.snippet.action) or self.pending_calls[0].action

    @property
    def next_place(self) -> Place:
        part = self.snippet.parts if self.snippet and self.snippet.action else 0
        return Place(step=self.steps, index=len(self.results), part=part)

    @property
    def is_giving_input(self) -> bool:
        if self.snippet and not self.snippet.is_plain:
            return True
        return self.action_running and gives_input(self.next_action)

    @property
    def may_ask(self) -> bool:
        """Fixed for the whole session, since a model's tools cannot change under it."""
        expected = any(phase.trigger.type == "agent_asks" for phase in self.plan.phases)
        return self.plan.limits.questions > 0 and (self.rules.always_may_ask or expected)

    @property
    def answers_questions(self) -> bool:
        is_heard = self.may_ask or (self.rules.answers_uninvited and self.plan.interactive)
        return is_heard and self.questions < self.plan.limits.questions

    @property
    def agent_reads_script(self) -> bool:
        """The authors' agent for OpenAI's models reads only the user's words after the first."""
        is_exempt = self.rules.follows_authors_agents and self.plan.agent.kind == "openai"
        return self.rules.agent_reads_script and not is_exempt

    def gave_up(self, *, task_is_infeasible: bool) -> bool:
        """For the check. As in the authors' harness, only an action forfeits a feasible task."""
        return self.claim == "fail" and (self.claim_is_action or task_is_infeasible)

    @property
    def next_call_counts(self) -> bool:
        return len(self.results) not in self.uncounted

    @property
    def budget_counts_actions(self) -> bool:
        return self.rules.interactive_budget_counts_actions and self.plan.interactive

    @property
    def budget_used(self) -> int:
        return self.attempts if self.budget_counts_actions else self.steps - self.declined_steps
