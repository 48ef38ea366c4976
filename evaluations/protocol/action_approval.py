"""Whether the next action may run, must wait for the rater, or is blocked."""

import re
from typing import Literal

from evaluations.protocol import events as ev
from evaluations.protocol.policy import ApprovalRules, Policy, Target
from evaluations.protocol.state import State
from evaluations.protocol.typed_rules import excerpt, find_matches, folded
from vmcontrol import actions
from vmcontrol.actions import Action, Point, gives_input
from vmcontrol.errors import InvalidActionError
from vmcontrol.keys import parse_chord

DESKTOP = "desktop"
"""The background and the panel, from which programs are started. It is always allowed."""
_BESIDE = 4


def needs_screening(state: State, action: Action) -> bool:
    if state.screening and state.screening.verdict == "allow":
        return False
    policy = state.plan.policy
    guarded = policy.approval != "never" or bool(policy.programs)
    return bool(state.pending_calls[0].safety_checks) or (guarded and gives_input(action))


def needs_target(policy: Policy, action: Action) -> bool:
    return reads_label(policy, action) or (bool(policy.programs) and _reaches_a_program(action))


def reads_label(policy: Policy, action: Action) -> bool:
    return policy.approval != "never" and bool(policy.rules.labels) and _activates(action)


def screen(state: State, action: Action, target: Target | None) -> ev.ActionScreened:
    verdict, reasons = _judge(state, action, target)
    return ev.ActionScreened(
        step=state.steps,
        index=len(state.results),
        verdict=verdict,
        reasons=tuple(reasons),
        excerpts=_excerpts(state.plan.policy, action) if verdict == "ask" else (),
        target=target,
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
    return ev.ActionFinished(step=state.steps, index=len(state.results), status="refused", text=why)


def _activates(action: Action) -> bool:
    """Whether it can press a button."""
    match action:
        case actions.Click() | actions.MouseButton() | actions.Drag():
            return True
        case actions.Key() | actions.HoldKey():
            return any(_keys(name) <= _keys(action.text) for name in ("Return", "space"))
        case actions.Type():
            return any(character in action.text for character in " \r\n")
        case _:
            return False


def _judge(
    state: State, action: Action, target: Target | None
) -> tuple[Literal["allow", "ask", "block"], list[str]]:
    policy = state.plan.policy
    if target and _reaches_a_program(action) and (cause := forbidden(policy, target)):
        return "block", [cause]
    if state.approved and state.screening and _is_same(state.screening.target, target):
        return "allow", ["The rater approved it."]
    reasons = [f"The provider warns: {text}" for text in state.pending_calls[0].safety_checks]
    if state.approved:
        reasons.append("The target has changed since it was approved.")
    if policy.approval != "never":
        reasons += _matches(policy.rules, action)
        if target and reads_label(policy, action):
            reasons += _label_matches(policy, action, target)
    if policy.approval == "every_step" and not (reasons or state.step_approved):
        reasons.append("Every step needs approval.")
    return "ask" if reasons else "allow", reasons


def _reaches_a_program(action: Action) -> bool:
    return gives_input(action) and not isinstance(action, actions.MouseMove)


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


def _matches(rules: ApprovalRules, action: Action) -> list[str]:
    kinds: tuple[str, ...] = (action.action,)
    if action.action == "left_mouse_down":
        # Adapters spell a drag that bends in this way.
        kinds += ("left_click", "left_click_drag")
    reasons = [f"Every {kind} needs approval." for kind in kinds if kind in rules.actions]
    if isinstance(action, actions.Type):
        for rule in rules.typed:
            if times := len(find_matches(action.text, rule)):
                reasons.append(f"It types “{rule}”{f', {times} times' if times > 1 else ''}.")
    pressed = _pressed(action)
    return reasons + [
        f"It presses {rule}." for rule in rules.keys if pressed and _keys(rule) <= pressed
    ]


def _excerpts(policy: Policy, action: Action) -> tuple[tuple[str, str, str], ...]:
    if policy.approval == "never" or not isinstance(action, actions.Type):
        return ()
    spans = {span for rule in policy.rules.typed for span in find_matches(action.text, rule)}
    return tuple(dict.fromkeys(excerpt(action.text, span) for span in sorted(spans)))


def _pressed(action: Action) -> frozenset[object]:
    if isinstance(action, actions.Key | actions.HoldKey):
        return _keys(action.text)
    if isinstance(action, actions.Type) and re.search(r"[\r\n]", action.text):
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
