"""What happens next in a session. The protocol decides; the runner performs."""

from dataclasses import dataclass
from datetime import datetime

from evaluations.protocol import action_approval, limits, token_metering
from evaluations.protocol import events as ev
from evaluations.protocol.calls import Ask, CallStatus, Code, EndTurn, Invalid
from evaluations.protocol.state import Hold, Snippet, State
from vmcontrol.actions import Action, button_of

ENDED_FIRST = "The session ended first."
WORKER_CHANGED = (
    "The last input before this may have been lost, or may have run unrecorded. Check the screen."
)
CONNECTION_LOST = "The connection to the desktop was lost, so this action may or may not have run."
SCREEN_CHANGED = "The screen changed just after your screenshot. Look again before you act."
NO_QUESTIONS = "The user takes no more questions. Go on with your best judgement."


@dataclass(frozen=True)
class Prepare:
    """Start the desktop and set the task up."""


@dataclass(frozen=True)
class Observe:
    settle: bool = True


@dataclass(frozen=True)
class Decide:
    """Get the agent's next step."""


@dataclass(frozen=True)
class Judge:
    """Ask the user's model whether the phase's condition is met."""


@dataclass(frozen=True)
class Screen:
    """Find what the action would reach, and record the policy's decision."""

    action: Action | Code


@dataclass(frozen=True)
class Throttle:
    until: datetime


@dataclass(frozen=True)
class Act:
    intent: ev.ActionStarted
    action: Action | Code


@dataclass(frozen=True)
class RunSnippet:
    """Let the snippet go on, until it needs an action or ends."""


@dataclass(frozen=True)
class Release:
    """Let go of the keys and buttons that the agent holds down."""


@dataclass(frozen=True)
class AwaitUser:
    pass


@dataclass(frozen=True)
class Drive:
    """Pass the rater's input to the desktop, and record it."""


@dataclass(frozen=True)
class CheckMilestones:
    pass


@dataclass(frozen=True)
class Check:
    """Wait as the limits say, if that is still to do. Then score the desktop."""


@dataclass(frozen=True)
class Record:
    """Append these events together. Nothing else is to be done."""

    events: list[ev.Event]


Move = (
    Prepare
    | Observe
    | Decide
    | Judge
    | Screen
    | Throttle
    | Act
    | RunSnippet
    | Release
    | AwaitUser
    | Drive
    | CheckMilestones
    | Check
    | Record
)


def next_move(state: State, now: datetime) -> Move | None:
    """None once the session has ended."""
    if not state.end and (refusal := token_metering.refusal(state)):
        return Record(abort(state, refusal))
    if state.must_release and state.stage in ("working", "checking"):
        return Release()
    match state.stage:
        case "preparing":
            return Prepare()
        case "working":
            return _held(state, state.hold, now) if state.hold else _working(state, now)
        case "checking":
            return Record([_verdict(state, state.check)]) if state.check else Check()
        case "ended":
            return None


def skip_pending(state: State, why: str, *, after: int = 0) -> list[ev.Event]:
    """Close the calls that will not run, but for the first `after`."""
    stopped = _stop_snippet(state, "cut_short", why) if state.snippet and not after else []
    return stopped + [
        ev.ActionFinished(step=state.steps, index=index, status="skipped", text=why)
        for index in range(len(state.results) + (after or bool(stopped)), len(state.calls))
    ]


def decline(step: ev.StepTaken) -> list[ev.Event]:
    """For an agent that remembers its reply, which therefore cannot be discarded."""
    skipped = (
        ev.ActionFinished(step=step.number, index=index, status="skipped", text=SCREEN_CHANGED)
        for index in range(len(step.calls))
    )
    return [step, ev.StepDeclined(), *skipped]


def recover(state: State) -> list[ev.Event]:
    """What a new lease holder records. An action that may have run is never repeated."""
    if state.driving_since:
        lost = ev.InputLost(reason=WORKER_CHANGED, may_have_run=state.gesture_is_open)
        return [ev.Recovered(), lost]
    return [ev.Recovered(), *_close_running_action(state)]


def abort(state: State, end: ev.SessionEnded) -> list[ev.Event]:
    """End the session from wherever it stands, leaving no call without a result."""
    if state.end:
        return []
    running = _close_running_action(state) if state.action_running else []
    return [*running, *skip_pending(state, ENDED_FIRST, after=bool(running)), end]


def _close_running_action(state: State) -> list[ev.Event]:
    if state.snippet:
        return _stop_snippet(state, "unknown", "The connection to the desktop was lost.")
    if not state.action_running:
        return []
    return [ev.ActionFinished(**state.next_place, status="unknown", text=CONNECTION_LOST)]


def _stop_snippet(state: State, status: CallStatus, why: str) -> list[ev.Event]:
    """It is killed, and never goes on."""
    snippet = state.snippet
    assert snippet
    events: list[ev.Event] = []
    if state.action_running:
        events.append(ev.ActionFinished(**state.next_place, status="unknown", text=CONNECTION_LOST))
    elif snippet.action:
        events.append(ev.ActionFinished(**state.next_place, status="skipped", text=why))
    completed = snippet.parts - bool(snippet.action or snippet.setback)
    text = f"{why} It was stopped when {completed:,} of its actions had completed."
    index = len(state.results)
    return [*events, ev.ActionFinished(step=state.steps, index=index, status=status, text=text)]


def _held(state: State, hold: Hold, now: datetime) -> Move:
    if limit := limits.out_of_time(state, now):
        return _end_work(state, limit)
    if state.correction and not state.correction.has_begun:
        return Record([ev.ControlTaken(actor=state.correction.actor)])
    due = limits.reply_due(state)
    overdue = due is not None and now >= due
    if hold.reason == "approval" and (overdue or state.user != "rater"):
        return _refuse_unanswered(state)
    if hold.reason == "approval" and state.snippet and not state.screen_is_fresh:
        return Observe()
    if not overdue:
        return Drive() if state.driving_since else AwaitUser()
    span = _span(state.plan.limits.reply_seconds)
    if state.user == "model":
        cause = f"The simulated user did not reply in {span}."
        return Record(abort(state, ev.failure("user_error", "provider", cause)))
    verb = "resume the session" if hold.reason == "paused" else "reply"
    cause = f"The rater did not {verb} in {span}."
    return Record(abort(state, ev.failure("rater_timeout", "rater", cause)))


def _refuse_unanswered(state: State) -> Record:
    why = "No person is here to approve it."
    if state.user == "rater":
        why = f"No answer came in {_span(state.plan.policy.approval_seconds)}."
    no = ev.ApprovalAnswered(**state.next_place, approved=False, reason=why)
    return Record(
        [no, action_approval.refuse(state, f"This action needs the user's approval. {why}")]
    )


def _span(seconds: float) -> str:
    return f"{seconds / 60:g} minutes" if seconds >= 120 else f"{seconds:g} seconds"


def _working(state: State, now: datetime) -> Move:
    if state.phase == 0:
        first = state.current_phase.instruction
        return Record([ev.UserSpoke(actor="script", purpose="instruction", text=first, phase=1)])
    if state.snippet:
        return _in_snippet(state, state.snippet, now)
    if not state.screen_is_fresh:
        return Observe()
    if state.plan.milestones and state.milestones_checked_at < state.actions:
        return CheckMilestones()
    if state.halt:
        return _end_work(state, state.halt)
    if limit := limits.out_of_time(state, now):
        return _end_work(state, limit)
    if flag := _repetition(state):
        return Record([flag])
    is_paid_for = not (state.budget_counts_actions and state.next_call_counts)
    if _budget_is_spent(state) and not (state.pending_calls and is_paid_for):
        return _end_work(state, "step_limit")
    if state.pending_calls:
        return _next_call(state, now)
    return _between_steps(state)


def _in_snippet(state: State, snippet: Snippet, now: datetime) -> Move:
    """Its actions follow each other as it paces them, with no wait for the screen to settle."""
    if limit := limits.out_of_time(state, now):
        return _end_work(state, limit)
    if (due := limits.snippet_due(state)) and now >= due:
        why = f"A snippet may run for {limits.SNIPPET_SECONDS} seconds."
        return Record(_stop_snippet(state, "cut_short", why))
    if setback := snippet.setback:
        status: CallStatus = "refused" if setback.status == "refused" else "cut_short"
        return Record(_stop_snippet(state, status, f"{setback.text.rstrip('.')}."))
    if not snippet.action:
        return RunSnippet()
    if snippet.parts > limits.SNIPPET_ACTIONS:
        why = f"A snippet may make {limits.SNIPPET_ACTIONS:,} actions."
        return Record(_stop_snippet(state, "cut_short", why))
    # So that a replay draws each click on the screen that it met.
    aim = button_of(snippet.action) and getattr(snippet.action, "coordinate", None)
    if aim and aim != state.held.pointer and not state.screen_is_fresh:
        return Observe(settle=False)
    return _act(state, snippet.action, now)


def _between_steps(state: State) -> Move:
    if state.plan.agent.is_human:
        return Record([ev.ControlTaken()])
    if limit := limits.overspent(state):
        return _end_work(state, limit)
    if state.user_spoke_last or state.in_last_phase:
        return Decide()
    if _trigger_is_due(state):
        return Record([_trigger(state)])
    return Judge() if state.judgement_is_due else Decide()


def _repetition(state: State) -> ev.RepetitionFlagged | None:
    last = state.repetition
    if not last or last.flagged or last.screen != state.screen:
        return None
    if last.times < state.plan.limits.repeats:
        return None
    return ev.RepetitionFlagged(step=state.steps, times=last.times)


def _budget_is_spent(state: State) -> bool:
    return state.budget_used >= state.plan.limits.steps


def _end_work(state: State, reason: ev.WorkEnd) -> Record:
    return Record([*skip_pending(state, ENDED_FIRST), ev.WorkEnded(reason=reason)])


def _next_call(state: State, now: datetime) -> Move:
    if state.results and state.results[-1].stops_step:
        return Record(skip_pending(state, "An earlier action in this step did not complete."))
    action = state.pending_calls[0].action
    match action:
        case Invalid():
            return _refuse_call(state, action.error)
        case Ask():
            return _ask(state, action)
        case EndTurn():
            return _end_turn(state, action)
        case _:
            return _act(state, action, now)


def _act(state: State, action: Action | Code, now: datetime) -> Move:
    if state.screening and state.screening.verdict == "block":
        return Record(
            [action_approval.refuse(state, f"Blocked. {' '.join(state.screening.reasons)}")]
        )
    if (earliest := limits.next_action_at(state)) and now < earliest:
        return Throttle(earliest)
    if action_approval.needs_screening(state, action):
        return Screen(action)
    return Act(ev.ActionStarted(**state.next_place), action)


def _refuse_call(state: State, why: str) -> Record:
    return Record([ev.ActionFinished(**state.next_place, status="failed", text=why)])


def _ask(state: State, ask: Ask) -> Record:
    if not state.answers_questions:
        return _refuse_call(state, NO_QUESTIONS)
    if _budget_is_spent(state):
        # No step is left in which to use the answer, so the user is not troubled.
        return _end_work(state, "step_limit")
    events = [
        ev.QuestionAsked(text=ask.text),
        *skip_pending(state, "The question came first.", after=1),
    ]
    if state.current_phase.trigger.type == "agent_asks" and not state.in_last_phase:
        events.append(_trigger(state))
    return Record(events)


def _end_turn(state: State, end: EndTurn) -> Record:
    events = [
        ev.TurnEnded(claim=end.action, text=end.text),
        *skip_pending(state, "The turn had ended.", after=1),
    ]
    trigger = state.current_phase.trigger.type
    on_cue = trigger in ("agent_done", "llm_judge") or _trigger_is_due(state)
    used = state.budget_used + (state.budget_counts_actions and state.next_call_counts)
    if state.in_last_phase:
        if not state.rules.user_judges_work:
            events.append(ev.WorkEnded(reason=end.action))
    elif not (on_cue or state.rules.early_done_continues):
        events.append(ev.WorkEnded(reason=end.action))
    elif used >= state.plan.limits.steps:
        events.append(ev.WorkEnded(reason="step_limit"))
    else:
        first_miss = not state.asked_in_phase and state.revealed == state.phase
        events.append(_trigger(state, missed_question=trigger == "agent_asks" and first_miss))
    return Record(events)


def _trigger_is_due(state: State) -> bool:
    trigger = state.current_phase.trigger
    match trigger.type:
        case "step_count":
            return state.steps_toward_trigger >= trigger.value
        case "agent_idle":
            return state.waits_in_a_row >= trigger.value
        case _:
            return state.condition_met


def _trigger(state: State, *, missed_question: bool = False) -> ev.TriggerFired:
    return ev.TriggerFired(
        trigger=state.current_phase.trigger.type,
        next_phase=state.phase + 1,
        instruction=state.plan.phases[state.phase].instruction,
        missed_question=missed_question,
    )


def _verdict(state: State, check: ev.CheckFinished) -> ev.SessionEnded:
    if check.score is None or check.blame == "agent":
        return ev.failure("check_error", check.blame or "unknown", check.error)
    return ev.SessionEnded(
        outcome="passed" if check.score >= 1 else "failed",
        score=check.score,
        end_reason=state.work_end or "",
    )
