"""What a user can do to a session, and the events that follow."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from evaluations.protocol import events as ev
from evaluations.protocol import stop_reasons, takeover
from evaluations.protocol.action_approval import refuse
from evaluations.protocol.marks import Mark
from evaluations.protocol.moves import abort, skip_pending
from evaluations.protocol.state import State
from evaluations.protocol.value import Value

MAX_MESSAGE_CHARACTERS = 10_000
INTERRUPTED = "The user interrupted first."
# The waits that the user did not cause. A message that crossed one would pass for its answer.
_NEWS = {
    "question": "The agent has asked a question",
    "done": "The agent has said it is done",
    "fail": "The agent has given up",
    "trigger": "The next phase has come due",
    "approval": "An action has come up for approval",
}

CommandKind = Literal[
    "message",
    "interrupt",
    "pause",
    "resume",
    "accept",
    "approve",
    "refuse",
    "replace_user",
    "take_control",
    "hand_back",
    "give_up",
    "stop",
]


class CommandRefusedError(Exception):
    """The command does not fit the session's state. The message tells the user why."""


class Command(Value):
    kind: CommandKind
    actor: str
    id: str = Field(default="", max_length=64, pattern=r"^[\w-]*$")
    text: str = ""
    advance: bool = False
    """The message delivers the next phase."""
    seen_seq: int | None = Field(default=None, ge=0)
    """The last event the sender had seen, so that no one answers what they have not."""
    sent_at: datetime | None = None
    mark: Mark | None = None
    attended_seconds: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """How long the sender has had this wait before them, by their browser."""
    why: stop_reasons.StopReason | None = None
    by_its_rater: bool = False
    """A study's bars and the question why are for them, and not for a researcher or the system."""


def allowed_commands(state: State) -> list[CommandKind]:
    """What the present user may do. `replace_user` is for someone else to do."""
    if state.stage == "preparing" or state.delay:
        return ["stop"]
    if state.stage != "working":
        return []
    if state.plan.agent.is_human:
        return ["hand_back", "give_up", "stop"] if state.driving_since else ["stop"]
    if state.driving_since:
        return ["hand_back", "stop"]
    driving: list[CommandKind] = ["take_control"] if takeover.may_take_control(state) else []
    return [*_conversation(state), *driving]


def _conversation(state: State) -> list[CommandKind]:
    interruptions: list[CommandKind] = []
    if state.rules.user_may_interrupt:
        interruptions = ["message", "interrupt"]
    match state.hold.reason if state.hold else None:
        case None:
            return [*interruptions, "pause", "stop"] if state.phase else ["stop"]
        case "paused":
            return [*interruptions, "resume", "stop"]
        case "approval":
            return [*interruptions[:1], "approve", "refuse", "stop"]
        case "interrupted":
            return ["message", "resume", "stop"]
        case "done" | "fail" if state.rules.user_judges_work and (
            state.in_last_phase or state.claim == "fail"
        ):
            return ["message", "accept", "stop"]
        case _:
            return ["message", "stop"]


def may_replace_user(state: State) -> bool:
    return state.user != "rater" and state.stage in ("preparing", "working")


def apply_command(state: State, command: Command) -> list[ev.Event]:
    """The events that a command causes, or `CommandRefusedError`."""
    if command.kind == "replace_user" and may_replace_user(state):
        return [ev.UserReplaced(actor=command.actor)]
    if command.kind not in allowed_commands(state):
        raise CommandRefusedError(_why_not(state, command))
    return [*_attention(state, command), *_effects(state, command)]


def _attention(state: State, command: Command) -> list[ev.Event]:
    """Driving is timed by the trace itself."""
    if command.attended_seconds is None or not state.hold or state.driving_since:
        return []
    waited = ((command.sent_at or state.at) - state.hold.since).total_seconds()
    seconds = round(max(0, min(command.attended_seconds, waited)), 3)
    return [ev.RaterAttended(actor=command.actor, seconds=seconds)]


def _effects(state: State, command: Command) -> list[ev.Event]:
    actor = command.actor
    match command.kind:
        case "take_control":
            return [*skip_pending(state, INTERRUPTED), ev.ControlTaken(actor=actor)]
        case "hand_back" | "give_up":
            return _hand_back(state, command)
        case "message":
            return _message(state, command)
        case "interrupt":
            return [*skip_pending(state, INTERRUPTED), ev.Interrupted(actor=actor)]
        case "pause":
            return [ev.Paused(actor=actor)]
        case "resume":
            return [ev.Resumed(actor=actor)]
        case "accept":
            if _is_stale(state, command):
                raise CommandRefusedError("The agent has done more since. Look again first.")
            return [ev.WorkEnded(actor=actor, reason="accepted")]
        case "approve" | "refuse":
            return _answer_approval(state, command)
        case _:
            return _stop(state, command)


def _stop(state: State, command: Command) -> list[ev.Event]:
    why = command.why if command.by_its_rater else None
    if command.by_its_rater and (objection := stop_reasons.objection(state, why)):
        raise CommandRefusedError(objection)
    return abort(state, stop_reasons.stopped(command.actor, why, command.text))


def preempts(state: State, command: Command) -> bool:
    """Whether a command cuts short what is going on.

    A pause lets it finish, so that pausing does not change the task. So does a refused command.
    """
    if state.hold:
        return True
    try:
        apply_command(state, command)
    except CommandRefusedError:
        return False
    return command.kind not in ("pause", "replace_user")


def _is_stale(state: State, command: Command) -> bool:
    seen = command.seen_seq
    return state.hold is not None and seen is not None and seen < state.hold.seq


def _answer_approval(state: State, command: Command) -> list[ev.Event]:
    if command.seen_seq is None or _is_stale(state, command):
        raise CommandRefusedError("Another action is waiting now. Look again first.")
    approved, reason = command.kind == "approve", command.text.strip()
    answer = ev.ApprovalAnswered(
        actor=command.actor,
        **state.next_place,
        approved=approved,
        reason="" if approved else reason,
        command_id=command.id,
    )
    if approved:
        return [answer]
    why = f"The user refused this action: {reason}" if reason else "The user refused this action."
    return [answer, refuse(state, why)]


def _hand_back(state: State, command: Command) -> list[ev.Event]:
    returned = ev.ControlReturned(actor=command.actor, command_id=command.id)
    if command.seen_seq is not None and command.seen_seq < state.driving_since:
        what = "The next phase has come" if state.plan.agent.is_human else "You have taken over"
        raise CommandRefusedError(f"{what} since. Look again first.")
    if state.plan.agent.is_human:
        gives_up = command.kind == "give_up"
        return [returned, *takeover.end_baseline_phase(state, command.actor, gives_up=gives_up)]
    report = takeover.report(state.driven, state.screen_size)
    returned = returned.model_copy(update={"report": report})
    if command.text.strip():
        return [returned, *_message(state, command)]
    # Nothing was shown, and once the agent has moved it is too late for that.
    if state.correction and not state.driven:
        return [returned]
    # A question, or work that waits for a verdict, goes on waiting.
    goes_on = state.hold is not None and state.hold.reason in ("interrupted", "paused")
    return [returned, ev.Resumed(actor=command.actor)] if goes_on else [returned]


def _message(state: State, command: Command) -> list[ev.Event]:
    if not command.text.strip():
        raise CommandRefusedError("The message is empty.")
    if state.hold and _is_stale(state, command) and (news := _NEWS.get(state.hold.reason)):
        raise CommandRefusedError(f"{news} since you wrote this. Look again first.")
    if command.advance and state.revealed == state.phase:
        raise CommandRefusedError("The next phase is not due yet.")
    phase_due = state.hold is not None and state.hold.phase_due
    advance = command.advance or (phase_due and not state.rules.user_judges_work)
    scripted_text = ""
    if advance and state.agent_reads_script:
        scripted_text = state.plan.phases[state.phase].instruction
    spoke = ev.UserSpoke(
        actor=command.actor,
        purpose=_purpose(state),
        text=command.text,
        phase=state.phase + advance,
        scripted_text="" if scripted_text == command.text else scripted_text,
        command_id=command.id,
        sent_at=command.sent_at,
        mark=command.mark,
    )
    return [*skip_pending(state, INTERRUPTED), spoke]


def _purpose(state: State) -> ev.Purpose:
    match state.hold.reason if state.hold else None:
        case "question":
            return "answer"
        case "done" | "fail":
            return "feedback"
        case _:
            return "interruption"


def _why_not(state: State, command: Command) -> str:
    if state.stage == "preparing" or (state.stage == "working" and not state.phase):
        return "The desktop is still being prepared."
    if state.stage != "working":
        return "The agent's work has ended."
    if state.driving_since:
        return "You are driving the desktop. Hand it back first."
    if command.kind in ("hand_back", "give_up"):
        return "You are not driving the desktop."
    if command.kind == "take_control" and "take_over" in state.plan.barred:
        return "This study does not let raters take over."
    if command.kind == "take_control":
        return "The desktop cannot be taken over now."
    if command.kind in ("message", "interrupt") and not state.rules.user_may_interrupt:
        return "Under the benchmark rules you speak only when the agent waits for you."
    if command.kind == "accept":
        return "The work can be accepted once the agent has finished the last phase."
    if command.kind in ("approve", "refuse"):
        return "No action is waiting for approval."
    if command.kind == "replace_user":
        return "The session has a rater already."
    if command.kind == "resume":
        return "The agent is not paused."
    return "The agent is already waiting for you."
