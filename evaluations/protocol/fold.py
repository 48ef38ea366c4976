"""State as a pure fold over events."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import reduce
from typing import Any

from evaluations.protocol import events as ev
from evaluations.protocol import token_metering
from evaluations.protocol.branching import performable
from evaluations.protocol.calls import Ask, CallResult, Code, EndTurn, Usage
from evaluations.protocol.held_input import Held
from evaluations.protocol.plain_code import is_plain
from evaluations.protocol.state import (
    Correction,
    Hold,
    HoldReason,
    Repetition,
    Snippet,
    State,
    replace,
)
from vmcontrol.actions import Action, Screenshot, Type, Wait, Zoom, button_of, gives_input

CALLED_OFF = "The press was called off, and the mouse button is no longer down."

# Time lost to a dead worker, a failing provider or our own checks is not the agent's.
_ENDS_OUR_TIME = (
    ev.Recovered,
    ev.Unparked,
    ev.AgentNotice,
    ev.MilestonesChecked,
    ev.ActionScreened,
    ev.Throttled,
    ev.ButtonReleased,
    ev.KeysReleased,
    ev.UserModelCalled,
    ev.Checkpointed,
    ev.Branched,
)


class BrokenTraceError(ValueError):
    """The events cannot be one session's trace."""


def fold(events: Iterable[ev.Event]) -> State:
    remaining = iter(events)
    first = next(remaining, None)
    if not isinstance(first, ev.SessionStarted) or first.seq != 1:
        raise BrokenTraceError("a trace starts with session_started, numbered 1")
    return reduce(advance, remaining, State(plan=first.plan, seq=1, at=first.at))


def advance(state: State, event: ev.Event) -> State:
    if event.seq != state.seq + 1:
        raise BrokenTraceError(f"event {event.seq} cannot follow event {state.seq}")
    if state.stage == "ended" or event.kind == "session_started":
        raise BrokenTraceError(f"event {event.seq} ({event.kind}) is out of place")
    elapsed = max(0.0, (event.at - state.at).total_seconds() - event.stalled)
    if event.stalled:
        state = _stalled(state, event.stalled)
    worked = elapsed if state.agent_has_floor and not _ends_our_time(event) else 0
    state = replace(
        state,
        seq=event.seq,
        at=event.at,
        working_seconds=state.working_seconds + worked,
        idle_seconds=state.idle_seconds + worked,
        waiting_seconds=state.waiting_seconds + (elapsed if state.hold else 0),
        response_seconds=state.response_seconds + (elapsed if state.driving_since else 0),
    )
    effect = _EFFECTS.get(type(event))
    state = effect(state, event) if effect else state
    if state.held or state.must_release:
        is_due = state.must_release or _stops_the_agent(state, event)
        state = replace(state, must_release=is_due and bool(state.held))
    return state


def _ends_our_time(event: ev.Event) -> bool:
    if isinstance(event, ev.ScreenObserved):
        return not event.timed
    return type(event) in _ENDS_OUR_TIME


def _stops_the_agent(state: State, event: ev.Event) -> bool:
    """Whatever it holds down is then released."""
    match event:
        case ev.ActionFinished():
            return event.status not in ("ok", "failed")
        case ev.UserSpoke():
            return event.purpose == "interruption"
        case ev.Recovered() | ev.Unparked():
            return not state.held.can_be_restored
    return isinstance(event, ev.Interrupted | ev.ControlTaken | ev.TurnEnded | ev.WorkEnded)


def _stalled(state: State, seconds: float) -> State:
    hold = state.hold and replace(state.hold, since=state.hold.since + timedelta(seconds=seconds))
    return replace(state, hold=hold, stalled_seconds=state.stalled_seconds + seconds)


def _hold(state: State, reason: HoldReason) -> State:
    return replace(state, hold=Hold(reason, state.seq, state.at))


def _resolve(state: State, **result: Any) -> State:
    if not state.pending_calls:
        raise BrokenTraceError(f"event {state.seq} settles a call that no step made")
    approved = state.snippet.approved if state.snippet else state.approved
    resolved = CallResult(call=state.pending_calls[0], approved=approved, **result)
    return _done_with_action(replace(state, results=(*state.results, resolved), snippet=None))


def _done_with_action(state: State) -> State:
    # A snippet that is lost with its worker takes its request for approval along.
    hold = None if state.hold and state.hold.reason == "approval" else state.hold
    return replace(state, action_running=False, screening=None, approved=False, hold=hold)


def _imported(state: State, event: ev.Imported) -> State:
    totals = event.totals
    return replace(
        state,
        imported=event,
        steps=totals.steps or 0,
        actions=totals.actions or 0,
        working_seconds=totals.seconds or 0,
    )


def _screen_observed(state: State, event: ev.ScreenObserved) -> State:
    results = tuple(
        result.model_copy(update={"image": event.image})
        if result.image is None and result.status not in ("skipped", "refused")
        else result
        for result in state.results
    )
    state = replace(state, gesture_is_open=state.driving_since > 0)
    return replace(
        state, screen=event.image, screen_is_fresh=True, seen_at=state.at, results=results
    )


def _user_spoke(state: State, event: ev.UserSpoke) -> State:
    if event.purpose == "answer":
        answered = tuple(
            result.model_copy(update={"text": event.heard})
            if result.call.action.action == "ask" and result.status == "ok"
            else result
            for result in state.results
        )
        state = replace(state, results=answered)
    else:
        state = replace(state, messages=(*state.messages, event.heard))
    if event.phase > state.phase:
        state = _phase_began(state, event.phase)
    elif event.purpose == "feedback":
        state = replace(state, rejections=state.rejections + 1)
    return replace(
        state,
        hold=None,
        correction=None,
        phase=event.phase,
        revealed=max(state.revealed, event.phase),
        marks=(*state.marks, event.mark) if event.mark else state.marks,
        user_spoke_last=True,
        idle_seconds=0,
        repetition=None,
        screen_is_fresh=False,
        interruptions=state.interruptions + (event.purpose == "interruption"),
    )


def _phase_began(state: State, phase: int) -> State:
    needs_question = state.plan.phases[phase - 1].trigger.type == "agent_asks"
    return replace(
        state,
        steps_toward_trigger=0,
        waits_in_a_row=0,
        asked_in_phase=False,
        awaits_question=needs_question,
        phases_needing_a_question=state.phases_needing_a_question + needs_question,
    )


def _step_taken(state: State, event: ev.StepTaken) -> State:
    # Some models get no image with a message, and must ask for the one that shows its mark.
    only_looks = all(isinstance(call.action, Screenshot | Zoom) for call in event.calls)
    return replace(
        state,
        calls=event.calls,
        uncounted=_uncounted(state, event),
        results=(),
        messages=(),
        marks=state.marks if only_looks else (),
        user_spoke_last=False,
        claim=None,
        halt=event.halt,
        typed=state.typed.last_line,
        step_approved=False,
        condition_met=False,
        steps=state.steps + 1,
        steps_toward_trigger=state.steps_toward_trigger + 1,
        attempts=state.attempts + (not event.calls),
        usage=state.usage + token_metering.of_step(state, event),
    )


def _step_declined(state: State, _: ev.StepDeclined) -> State:
    return replace(
        state,
        declined_steps=state.declined_steps + 1,
        steps_toward_trigger=state.steps_toward_trigger - 1,
        screen_is_fresh=False,
    )


def _uncounted(state: State, step: ev.StepTaken) -> frozenset[int]:
    """Only a step that ends the turn can be free, or an agent could go on for ever."""
    if not state.rules.follows_authors_agents:
        return frozenset()
    return frozenset(
        index
        for index, call in enumerate(step.calls)
        if index in step.uncounted and (index or isinstance(call.action, EndTurn))
    )


def _action_screened(state: State, event: ev.ActionScreened) -> State:
    state = replace(state, screening=event, approved=state.approved and event.verdict == "allow")
    return _hold(state, "approval") if event.verdict == "ask" else state


def _approval_answered(state: State, event: ev.ApprovalAnswered) -> State:
    return replace(state, hold=None, approved=event.approved, step_approved=event.approved)


def _snippet_asked(state: State, event: ev.SnippetAsked) -> State:
    if not state.snippet or state.snippet.action or event.part != state.snippet.parts + 1:
        raise BrokenTraceError(f"event {state.seq} is no running snippet's next action")
    return replace(state, snippet=replace(state.snippet, parts=event.part, action=event.action))


def _require_next(state: State, event: ev.CallEvent) -> None:
    if event.part != state.next_place["part"]:
        raise BrokenTraceError(f"event {state.seq} is not about its snippet's latest action")


def _action_started(state: State, event: ev.ActionStarted) -> State:
    if not state.pending_calls:
        raise BrokenTraceError(f"event {state.seq} starts a call that no step made")
    _require_next(state, event)
    action = state.next_action
    state = replace(state, actions=state.actions + (not event.part))
    if isinstance(action, Code):
        snippet = Snippet(is_plain(action.source), state.working_seconds, state.approved)
        state = replace(state, snippet=snippet, screening=None, approved=False)
        # What else it does is not recorded, so it may have changed anything.
        return state if snippet.is_plain else _input_given(state, action)
    state = replace(state, action_running=True)
    if rate := state.plan.limits.actions_per_minute:
        state = replace(state, recent_actions=(*state.recent_actions, state.at)[-rate:])
    if isinstance(action, Wait) and not event.part:
        return replace(state, waits_in_a_row=state.waits_in_a_row + 1)
    return _input_given(state, action) if gives_input(action) else state


def _input_given(state: State, action: Action | Code) -> State:
    state = replace(state, waits_in_a_row=0, input_at=state.at)
    if state.snippet:
        if state.snippet.gave_input:
            return state
        # It is the whole snippet that an agent repeats.
        code = state.pending_calls[0].action
        assert isinstance(code, Code)
        state, action = replace(state, snippet=replace(state.snippet, gave_input=True)), code
    last = state.repetition
    if last and (last.action, last.screen) == (action, state.screen):
        return replace(state, repetition=replace(last, times=last.times + 1))
    return replace(state, repetition=Repetition(action, state.screen))


def _action_finished(state: State, event: ev.ActionFinished) -> State:
    _require_next(state, event)
    if state.is_giving_input:
        state = replace(state, idle_seconds=0, input_at=state.at)
    if state.action_running and state.plan.policy.approval != "never":
        state = replace(state, typed=state.typed.after(_as_done(state, event), state.held.keys))
    if state.action_running and event.status in ("ok", "unknown"):
        state = replace(state, held=state.held.after(state.next_action))
    if state.snippet and event.part:
        return _part_finished(state, state.snippet, event)
    attempts = state.attempts + state.next_call_counts
    state = _resolve(state, status=event.status, text=event.text, typed=event.typed)
    if event.status == "skipped":
        return state
    refusals = state.refusals + (event.status == "refused")
    return replace(state, attempts=attempts, screen_is_fresh=False, refusals=refusals)


def _as_done(state: State, event: ev.ActionFinished) -> object:
    action = state.next_action
    if event.status == "cut_short" and isinstance(action, Type):
        return action.model_copy(update={"text": action.text[: event.typed or 0]})
    return action if event.status in ("ok", "unknown") else None


def _part_finished(state: State, snippet: Snippet, event: ev.ActionFinished) -> State:
    snippet = replace(
        snippet,
        action=None,
        setback=None if event.status == "ok" else event,
        has_pressed=snippet.has_pressed or button_of(snippet.action) is not None,
    )
    return _done_with_action(replace(state, snippet=snippet, screen_is_fresh=False))


def _user_model_called(state: State, event: ev.UserModelCalled) -> State:
    state = replace(state, user_usage=state.user_usage + token_metering.of_user_call(event))
    if event.condition_met is None:
        return state
    return replace(state, judged_step=state.steps, condition_met=event.condition_met)


def _control_taken(state: State, _: ev.ControlTaken) -> State:
    state = state if state.hold else _hold(state, "interrupted")
    if state.correction:
        state = replace(state, correction=replace(state.correction, has_begun=True))
    return _restart_hold(replace(state, driving_since=state.seq, driven=(), gesture_is_open=False))


def _rater_acted(state: State, event: ev.RaterActed) -> State:
    state = replace(state, driven=(*state.driven, event.action), gesture_is_open=False)
    state = replace(state, held=state.held.after(event.action))
    return _restart_hold(replace(state, rater_actions=state.rater_actions + 1))


def _input_lost(state: State, event: ev.InputLost) -> State:
    helps = state.rater_actions + event.may_have_run
    return replace(state, rater_actions=helps, gesture_is_open=False)


def _released(state: State, event: ev.ButtonReleased | ev.KeysReleased) -> State:
    """The agent is told in the result of its latest desktop action."""
    held = reduce(Held.after, performable(event), state.held)
    if isinstance(event, ev.KeysReleased):
        held, news = replace(held, keys=()), f"No longer down: {', '.join(event.keys)}."
    else:
        news = CALLED_OFF
    results = list(state.results)
    for index, result in reversed(list(enumerate(results))):
        if not isinstance(result.call.action, Ask | EndTurn):
            results[index] = result.model_copy(update={"text": f"{result.text} {news}".strip()})
            break
    return replace(state, held=held, results=tuple(results), screen_is_fresh=False)


def _control_returned(state: State, event: ev.ControlReturned) -> State:
    state = _restart_hold(replace(state, driving_since=0, driven=(), screen_is_fresh=False))
    if state.plan.agent.is_human:
        return replace(state, hold=None)
    if not event.report:
        return state
    return replace(state, messages=(*state.messages, event.report), user_spoke_last=True)


def _branched(state: State, event: ev.Branched) -> State:
    """The parent has paid for what is inherited."""
    return replace(
        state,
        stage="preparing",
        rewinding=True,
        correction=Correction(event.actor) if event.correcting else None,
        ready_at=None,
        network_cursor=0,
        usage=Usage(),
        user_usage=Usage(),
        working_seconds=0,
        waiting_seconds=0,
        response_seconds=0,
    )


def _rewound(state: State, event: ev.Rewound) -> State:
    correction = state.correction and replace(state.correction, drift=event.share)
    return _hold(replace(state, rewinding=False, correction=correction), "interrupted")


def _restart_hold(state: State) -> State:
    """The rater gets the whole time to reply."""
    return replace(state, hold=state.hold and replace(state.hold, since=state.at))


def _look_again(state: State) -> State:
    """The desktop may have changed, so a call that was allowed is screened anew."""
    allowed = state.screening is not None and state.screening.verdict == "allow"
    if allowed and not state.action_running:
        state = replace(state, screening=None, approved=False)
    return replace(state, screen_is_fresh=False)


def _question_asked(state: State, event: ev.QuestionAsked) -> State:
    state = _hold(_resolve(state, status="ok"), "question")
    return replace(
        state,
        questions=state.questions + 1,
        asked_in_phase=True,
        awaits_question=False,
        phases_with_their_question=state.phases_with_their_question + state.awaits_question,
    )


def _turn_ended(state: State, event: ev.TurnEnded) -> State:
    counts = state.next_call_counts
    state = replace(state, attempts=state.attempts + counts, claim_is_action=counts)
    # A person who does the task themselves makes no calls.
    state = _hold(state if state.plan.agent.is_human else _resolve(state, status="ok"), event.claim)
    return replace(state, claim=event.claim, awaits_question=False)


def _trigger_fired(state: State, event: ev.TriggerFired) -> State:
    reason = state.hold.reason if state.hold else "trigger"
    return replace(
        state,
        hold=Hold(reason, state.seq, state.at, phase_due=True),
        revealed=event.next_phase,
        # A user who keeps the phase is asked again after as many steps.
        steps_toward_trigger=0,
        waits_in_a_row=0,
        judged_step=state.steps,
        condition_met=False,
        missed_questions=state.missed_questions + event.missed_question,
    )


def _session_ended(state: State, event: ev.SessionEnded) -> State:
    if event.end_reason in token_metering.CRASHES:
        state = token_metering.after_crash(state)
    return replace(state, stage="ended", hold=None, driving_since=0, delay=None, end=event)


# An event that is not listed only moves the clocks.
_EFFECTS: dict[type[ev.BaseEvent], Callable[[State, Any], State]] = {
    ev.Imported: _imported,
    ev.DesktopReady: lambda state, event: replace(
        state,
        stage="working",
        ready_at=event.at,
        stalled_seconds=0,
        screen_size=event.size,
        setup_outputs=event.outputs,
    ),
    ev.ScreenObserved: _screen_observed,
    ev.UserSpoke: _user_spoke,
    ev.StepTaken: _step_taken,
    ev.StepAbandoned: lambda state, event: replace(
        state, usage=state.usage + token_metering.of_abandoned_step(state, event)
    ),
    ev.StepDeclined: _step_declined,
    ev.ActionScreened: _action_screened,
    ev.ApprovalAnswered: _approval_answered,
    ev.RepetitionFlagged: lambda state, _: replace(
        state, repetition=state.repetition and replace(state.repetition, flagged=True)
    ),
    ev.NetworkUsed: lambda state, event: replace(state, network_cursor=event.cursor),
    ev.UserModelCalled: _user_model_called,
    ev.UserReplaced: lambda state, _: _restart_hold(replace(state, user_replaced=True)),
    ev.RaterAttended: lambda state, event: replace(
        state, response_seconds=state.response_seconds + event.seconds
    ),
    ev.ControlTaken: _control_taken,
    ev.RaterActed: _rater_acted,
    ev.InputLost: _input_lost,
    ev.ControlReturned: _control_returned,
    ev.Checkpointed: lambda state, _: replace(
        state, checkpointed_at=state.actions + state.rater_actions
    ),
    ev.Branched: _branched,
    ev.Rewound: _rewound,
    ev.SnippetAsked: _snippet_asked,
    ev.ActionStarted: _action_started,
    ev.ActionFinished: _action_finished,
    ev.ButtonReleased: _released,
    ev.KeysReleased: _released,
    ev.QuestionAsked: _question_asked,
    ev.TurnEnded: _turn_ended,
    ev.TriggerFired: _trigger_fired,
    ev.Interrupted: lambda state, _: _hold(state, "interrupted"),
    ev.Paused: lambda state, _: _hold(state, "paused"),
    ev.Resumed: lambda state, _: _look_again(replace(state, hold=None, correction=None)),
    ev.Recovered: lambda state, _: _look_again(token_metering.after_crash(state)),
    ev.Parked: lambda state, _: replace(state, parked=True),
    ev.Unparked: lambda state, _: _look_again(replace(state, parked=False)),
    ev.WorkEnded: lambda state, event: replace(
        state,
        stage="checking",
        hold=None,
        driving_since=0,
        work_end=event.reason,
        work_ended_at=event.at,
    ),
    ev.CheckDelayed: lambda state, event: replace(state, delay=event),
    ev.DelayEnded: lambda state, _: replace(state, delay=None, has_waited=True),
    ev.CheckStarted: lambda state, _: replace(state, check_started=True),
    ev.CheckFinished: lambda state, event: replace(state, check=event),
    ev.MilestonesChecked: lambda state, event: replace(
        state,
        milestones_reached=(*state.milestones_reached, *event.reached),
        milestones_checked_at=event.actions,
    ),
    ev.SessionEnded: _session_ended,
}
