"""Whether the next action may run, must wait for the rater, or is blocked."""

import re
from typing import Literal

from evaluations.protocol import events as ev
from evaluations.protocol.calls import Code
from evaluations.protocol.plain_code import beyond_actions
from evaluations.protocol.policy import Policy, Target
from evaluations.protocol.state import State
from evaluations.protocol.typed_rules import Span, excerpt, find_matches, folded
from evaluations.protocol.typed_text import pastes
from vmcontrol import actions
from vmcontrol.actions import Action, Point, gives_input
from vmcontrol.errors import InvalidActionError
from vmcontrol.keys import parse_chord

DESKTOP = "desktop"
"""The background and the panel, from which programs are started. It is always allowed."""
_BESIDE = 4
# A rule on a kind of action also covers the other ways to the same end.
_COUNTS_AS = {
    "left_mouse_down": ("left_click", "left_click_drag"),
    "middle_mouse_down": ("middle_click",),
    "right_mouse_down": ("right_click",),
    "key_down": ("key", "hold_key"),
    "set_clipboard": ("type",),
}


def needs_screening(state: State, action: Action | Code) -> bool:
    if state.screening and state.screening.verdict == "allow":
        return False
    policy = state.plan.policy
    guarded = policy.approval != "never" or bool(policy.programs)
    if _warnings(state) or not guarded:
        return bool(_warnings(state))
    return bool(beyond_actions(action.source)) if isinstance(action, Code) else gives_input(action)


def needs_target(policy: Policy, action: Action | Code) -> bool:
    return reads_label(policy, action) or (bool(policy.programs) and _reaches_a_program(action))


def reads_label(policy: Policy, action: Action | Code) -> bool:
    return policy.approval != "never" and bool(policy.rules.labels) and _activates(action)


def screen(state: State, action: Action | Code, target: Target | None) -> ev.ActionScreened:
    verdict, reasons = _judge(state, action, target)
    return ev.ActionScreened(
        **state.next_place,
        verdict=verdict,
        reasons=tuple(reasons),
        excerpts=_excerpts(state, action) if verdict == "ask" else (),
        target=target,
        sources=_sources(state) if verdict == "ask" else (),
    )


def target_of_drag(policy: Policy, start: Target, end: Target) -> Target:
    """What is dropped is input to whatever lies beneath, so the end that matters more counts."""
    if forbidden(policy, start):
        return start
    return end if forbidden(policy, end) or _is_listed(policy, end) else start


def place_to_let_go(pressed_at: Point, target: Target) -> Point:
    """Where a release undoes a press: a drag ends where it began, and a button is left first."""
    if not (target.box and re.search("button|check|menu|link", target.role)):
        return pressed_at
    left, _, right, _ = target.box
    return left - _BESIDE if left >= _BESIDE else right + _BESIDE, pressed_at[1]


def refuse(state: State, why: str) -> ev.ActionFinished:
    return ev.ActionFinished(**state.next_place, status="refused", text=why)


def _warnings(state: State) -> tuple[str, ...]:
    return () if state.snippet else state.pending_calls[0].safety_checks


def _sources(state: State) -> tuple[str, ...]:
    """A yes lets these run, so even a blind rater sees them."""
    pending = (call.action for call in state.pending_calls)
    sources = tuple(each.source if isinstance(each, Code) else "" for each in pending)
    return sources if any(sources) else ()


def _activates(action: Action | Code) -> bool:
    """Whether it can press a button."""
    match action:
        case actions.Click() | actions.MouseButton() | actions.Drag():
            return True
        case actions.Key() | actions.HoldKey() | actions.KeyChange(action="key_down"):
            return any(_keys(name) <= _keys(action.text) for name in ("Return", "space"))
        case actions.Type():
            return any(character in action.text for character in " \r\n")
        case _:
            return False


def _judge(
    state: State, action: Action | Code, target: Target | None
) -> tuple[Literal["allow", "ask", "block"], list[str]]:
    policy = state.plan.policy
    if target and _reaches_a_program(action) and (cause := forbidden(policy, target)):
        return "block", [cause]
    if state.approved and state.screening and _is_same(state.screening.target, target):
        return "allow", ["The rater approved it."]
    reasons = [f"The provider warns: {text}" for text in _warnings(state)]
    if state.approved:
        reasons.append("The target has changed since it was approved.")
    if isinstance(action, Code):
        if found := beyond_actions(action.source):
            reasons.append(f"The rules cannot check this code, because it {found}.")
    elif policy.approval != "never":
        reasons += _matches(state, action)
        if target and reads_label(policy, action):
            reasons += _label_matches(policy, action, target)
    if policy.approval == "every_step" and not (reasons or state.step_approved):
        reasons.append("Every step needs approval.")
    return "ask" if reasons else "allow", reasons


def _reaches_a_program(action: Action | Code) -> bool:
    return gives_input(action) and action.action not in ("mouse_move", "key_up", "set_clipboard")


def forbidden(policy: Policy, target: Target) -> str:
    """Why the target's program may get no input. Empty if it may."""
    allowed = [name.casefold() for name in policy.programs]
    program = target.program.casefold()
    if not allowed or program == DESKTOP:
        return ""
    # So that `libreoffice` covers `libreoffice-calc`, and `gimp` covers `gimp-2.10`.
    if any(program == name or program.startswith(f"{name}-") for name in allowed):
        return ""
    which = f"{target.program} is not" if program else "Its program could not be told to be"
    return f"{which} among the programs that may be used: {', '.join(policy.programs)}."


def _is_same(approved: Target | None, found: Target | None) -> bool:
    if not (approved and found):
        return approved is found
    return (approved.program, approved.label) == (found.program, found.label)


def _matches(state: State, action: Action) -> list[str]:
    rules = state.plan.policy.rules
    kinds = (action.action, *_COUNTS_AS.get(action.action, ()))
    reasons = [f"Every {kind} needs approval." for kind in kinds if kind in rules.actions]
    verb = "copies" if isinstance(action, actions.SetClipboard) else "types"
    for rule, spans in _typed_matches(state, action)[1].items():
        if times := len(spans):
            reasons.append(f"It {verb} “{rule}”{f', {times} times' if times > 1 else ''}.")
    down = frozenset().union(*map(_keys, state.held.keys))
    presses = {_pressed(action)}
    if down and isinstance(action, actions.Type):
        presses |= set(map(_keys, set(action.text)))
    return reasons + [
        f"It presses {rule}."
        for rule in rules.keys
        if any(_keys(rule) & each and _keys(rule) <= each | down for each in presses)
    ]


def _typed_matches(state: State, action: Action | Code) -> tuple[str, dict[str, list[Span]]]:
    """Its text after what was typed just before, and each rule's matches that it completes."""
    if isinstance(action, actions.SetClipboard):
        before, more = "", action.text
    else:
        before, more = state.typed.text, state.typed.added_by(action, state.held.keys) or ""
    rules = state.plan.policy.rules.typed if more else ()
    found = {rule: find_matches(before + more, rule, len(before)) for rule in rules}
    if pastes(action, state.held.keys):
        # What lies wholly in the clipboard was judged when it was copied.
        found = {rule: [s for s in spans if s[0] < len(before)] for rule, spans in found.items()}
    return before + more, found


def _excerpts(state: State, action: Action | Code) -> tuple[tuple[str, str, str], ...]:
    if state.plan.policy.approval == "never":
        return ()
    text, found = _typed_matches(state, action)
    spans = {span for each in found.values() for span in each}
    return tuple(dict.fromkeys(excerpt(text, span) for span in sorted(spans)))


def _pressed(action: Action) -> frozenset[object]:
    match action:
        case actions.Key() | actions.HoldKey() | actions.KeyChange(action="key_down"):
            return _keys(action.text)
        case actions.Type() if re.search(r"[\r\n]", action.text):
            return _keys("Return")
    return frozenset()


def _is_listed(policy: Policy, target: Target) -> bool:
    label = folded(target.label)
    return any(_holds_word(label, folded(word)) for word in policy.rules.labels)


def _label_matches(policy: Policy, action: Action, target: Target) -> list[str]:
    if _is_listed(policy, target):
        return [f"Its target is labelled “{target.label}”."]
    # Spaces are in most text, and would have a strict policy ask about all of it.
    only_spaces = isinstance(action, actions.Type) and not _pressed(action)
    if policy.strict and target.doubt and not only_spaces:
        return [f"Its target’s label cannot be read reliably: {target.doubt}."]
    return []


def _keys(chord: str) -> frozenset[object]:
    """Aliases of a key are one key, and so are a modifier's left and right."""
    try:
        return frozenset(key.either_side for key in parse_chord(chord))
    except InvalidActionError:
        return frozenset([chord])


def _holds_word(label: str, word: str) -> bool:
    """Only Latin letters make a boundary, as Chinese and Japanese have no spaces."""
    return bool(re.search(rf"(?<![a-z]){re.escape(word)}(?![a-z])", label))
