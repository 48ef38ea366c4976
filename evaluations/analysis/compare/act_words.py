"""An act as a sentence."""

from collections.abc import Sequence
from itertools import takewhile

from evaluations.analysis.compare.acts import Act

_BEFORE, _LONGEST = 30, 120
CLICKS = {
    "left_click": "clicks",
    "right_click": "right-clicks",
    "middle_click": "middle-clicks",
    "double_click": "double-clicks",
    "triple_click": "triple-clicks",
}
_PLAIN = {
    "done": "says that it is done",
    "fail": "gives up",
    "invalid": "gives an action that is not valid",
}
_QUOTING = {"ask": "asks", "code": "runs", "copy": "copies"}
_SAYING = {
    "instruction": "instructs",
    "answer": "answers",
    "interruption": "interrupts with",
    "feedback": "gives the feedback",
}
_KEYS = {"\n": "Enter", "\t": "Tab", "\b": "Backspace"}
_SIGNS = str.maketrans({"\n": "↵", "\t": "⇥", "\b": "⌫"})
_FATES = {"": "", "refused": ", which is refused", "failed": ", which fails"}


def describe(side: str, acts: Sequence[Act], at: int, offset: int) -> str:
    """Typing, a key or scrolling is told with the rest of its run. `offset` is within the act."""
    act = acts[at]
    who = {"agent": side, "rater": f"{side}’s rater", "user": f"{side}’s user"}[act.by]

    def continues(other: Act) -> bool:
        is_alike = (other.kind, other.by, other.fate) == (act.kind, act.by, act.fate)
        return is_alike and (act.kind == "type" or other.what == act.what)

    earlier = list(takewhile(continues, reversed(acts[:at])))[::-1]
    run = [*earlier, *takewhile(continues, acts[at:])]
    if act.kind == "type":
        reached = sum(len(str(each.what)) for each in earlier) + offset
        doing = _typing("".join(str(each.what) for each in run), reached)
    else:
        doing = _doing(act, sum(each.times for each in run))
    held = f" with {_chord(act.held_names)}" if act.held_names else ""
    return f"{who} {doing}{held}{_FATES[act.fate]}."


def worded_apart(said: Act) -> str:
    if said.what == "instruction":
        return "Their instructions were worded differently."
    return f"Their users’ words differed earlier, after step {said.step} of A."


def _typing(text: str, reached: int) -> str:
    if text in _KEYS:
        return f"presses {_KEYS[text]}"
    start = max(0, reached - _BEFORE)
    return f"types {_quoted('…' * bool(start) + text[start:])}"


def _doing(act: Act, times: int) -> str:
    places = [f"{x}, {y}" for x, y in act.points]
    at = f" at {places[0]}" if places else ""
    if act.kind in CLICKS:
        label = act.target.label if act.target and not act.target.doubt else ""
        return f"{CLICKS[act.kind]}{f' {_quoted(label)}' if label else ''}{at}"
    if act.kind in _QUOTING:
        return f"{_QUOTING[act.kind]} {_quoted(act.wording.strip())}"
    match act.kind:
        case "say":
            return f"{_SAYING[str(act.what)]} {_quoted(act.wording)}"
        case "drag":
            button = "" if act.what == "left" else f" with the {act.what} button"
            return f"drags{f' from {places[0]}' * (len(places) > 1)} to {places[-1]}{button}"
        case "hover":
            return f"moves the pointer to {places[0]}"
        case "scroll":
            return f"scrolls {act.what} by {times}{at}"
        case "button_down":
            return f"holds the {act.what} mouse button down{at}"
        case "button_up":
            return f"releases the {act.what} mouse button{at}"
        case "key":
            return f"presses {_chord(act.wording)}" + f" {times} times" * (times > 1)
        case "hold":
            return f"holds {_chord(act.wording)}"
    return _PLAIN[act.kind]


def _chord(names: str) -> str:
    return "+".join(name[:1].upper() + name[1:] for name in names.split("+"))


def _quoted(text: str) -> str:
    return f"“{text[:_LONGEST].translate(_SIGNS)}{'…' * (len(text) > _LONGEST)}”"
