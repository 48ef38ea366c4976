"""A rater drives the desktop, and hands it back."""

import json
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from evaluations.protocol import events as ev
from evaluations.protocol.state import State
from evaluations.protocol.stop_reasons import may_stop
from vmcontrol.actions import MAX_TYPED_CHARACTERS, Action

MOST_REPORTED_CHARACTERS = 30_000
_KEPT_OF_A_TEXT = (MAX_TYPED_CHARACTERS, 10_000, 5_000, 2_000, 1_000, 400)


def may_take_control(state: State) -> bool:
    """The benchmark's rules have no such move, and a branch is outside the benchmark anyway."""
    if "take_over" in state.plan.barred:
        return False
    permitted = state.rules.user_may_interrupt or state.plan.origin is not None
    awaits_approval = state.hold is not None and state.hold.reason == "approval"
    return permitted and state.user == "rater" and state.phase > 0 and not awaits_approval


def why_no_correction(state: State) -> str:
    """Of the session's own rater, who rewinds, takes over and leaves this session all at once."""
    if "take_over" in state.plan.barred:
        return "This study does not let raters take over."
    if state.stage == "working" and not may_stop(state):
        return "This study lets the agent finish. You can correct a step after that."
    return ""


def report(driven: Sequence[Action], screen: tuple[int, int] | None) -> str:
    if not driven:
        return ""
    lines, remark = _fitted([each.model_dump(exclude_none=True) for each in driven])
    pixels = f" Coordinates are pixels of the {screen[0]}x{screen[1]} screen." if screen else ""
    opening = f"[The user took over the desktop and did the following.{pixels}{remark}"
    return "\n".join([opening, *lines, "They have handed it back. Look before you go on.]"])


def _fitted(actions: list[dict[str, Any]]) -> tuple[list[str], str]:
    """A line of JSON for each, and a remark on what was shortened. Long texts give way first."""
    for kept in _KEPT_OF_A_TEXT:
        shown = [_shortened(each, kept) for each in actions]
        lines = [json.dumps(each, ensure_ascii=False) for each in shown]
        if fits := sum(len(line) + 1 for line in lines) <= MOST_REPORTED_CHARACTERS:
            break
    cuts = []
    if not fits:
        first, last = _fill_half(lines), _fill_half(lines[::-1])
        omitted = len(lines) - first - last
        lines[first:-last] = [json.dumps({"omitted_actions": omitted})]
        del shown[first:-last]
        cuts.append(f'{omitted:,} actions in the middle are left out, at "omitted_actions"')
    if any("omitted_characters" in each for each in shown):
        cuts.append(f"a text of over {kept:,} characters is given by its start and its end")
    remark = f" All of it ran in full, but this list is shortened: {', and '.join(cuts)}."
    return lines, remark if cuts else ""


def _shortened(action: dict[str, Any], kept: int) -> dict[str, Any]:
    text = action.get("text", "")
    if action["action"] != "type" or len(text) <= kept:
        return action
    return {
        "action": "type",
        "text_start": text[: kept // 2],
        "omitted_characters": len(text) - kept,
        "text_end": text[-kept // 2 :],
    }


def _fill_half(lines: list[str]) -> int:
    """How many fit in half of a report, with room for the line between the halves."""
    sizes = accumulate(len(line) + 1 for line in lines)
    return sum(size <= MOST_REPORTED_CHARACTERS // 2 - 20 for size in sizes)


def end_baseline_phase(state: State, actor: str, *, gives_up: bool) -> list[ev.Event]:
    """With no agent to talk to, the script brings each phase when the person has done the last."""
    if gives_up or state.in_last_phase:
        claim: ev.Claim = "fail" if gives_up else "done"
        return [ev.TurnEnded(actor=actor, claim=claim), ev.WorkEnded(actor=actor, reason=claim)]
    phase, line = state.phase + 1, state.plan.phases[state.phase].instruction
    return [
        ev.TriggerFired(trigger="agent_done", next_phase=phase, instruction=line),
        ev.UserSpoke(actor="script", purpose="feedback", text=line, phase=phase),
    ]
