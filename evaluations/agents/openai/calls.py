"""The model's reply as the calls of a step, in native pixels."""

from itertools import count
from math import dist

from evaluations.agents.openai import prompts
from evaluations.agents.openai.replies import Reply, is_call
from evaluations.agents.shared.action_parts import (
    MOST_ACTIONS,
    check_arguments,
    chord,
    json_at,
    notches,
    sole_words,
)
from evaluations.agents.shared.json_request import Json
from evaluations.protocol.calls import AgentAction, Ask, Call, EndTurn, Invalid
from vmcontrol.actions import MAX_SECONDS, Screenshot, parse_action
from vmcontrol.errors import InvalidActionError
from vmcontrol.scaling import Pair, View, is_number

_WAIT_SECONDS = 2
_CLICKS = {"left": "left_click", "right": "right_click", "wheel": "middle_click"}
_BROWSING = {"back": "alt+Left", "forward": "alt+Right"}
_ARGUMENTS = {
    "screenshot": (),
    "wait": ("ms",),
    "type": ("text",),
    "keypress": ("keys",),
    "move": ("x", "y"),
    "click": ("x", "y", "button", "keys"),
    "double_click": ("x", "y", "keys"),
    "scroll": ("x", "y", "scroll_x", "scroll_y", "keys"),
    "drag": ("path", "keys"),
}
# A path that is no more than this much longer than the line between its ends is straight.
_STRAIGHT = 1.01


def read_calls(reply: Reply, view: View) -> list[Call]:
    return [call for group in _groups(reply, view) for call in group]


def uncounted(reply: Reply, view: View) -> list[int]:
    """The model has no action that ends a turn, and one drag or scroll can be several calls."""
    parts = [pair for group in _groups(reply, view) for pair in enumerate(group)]
    return [n for n, (part, call) in enumerate(parts) if part or isinstance(call.action, EndTurn)]


def _groups(reply: Reply, view: View) -> list[list[Call]]:
    """The calls that each of the model's actions became."""
    action: AgentAction = Invalid(error=prompts.EMPTY_REPLY)
    if reply.status == "incomplete":
        action = Invalid(error=prompts.OVERLONG_REPLY)
    elif items := list(filter(is_call, reply.output)):
        return [group for item in items for group in _calls(item, view)]
    elif reply.final_text:
        action = EndTurn(action="done", text=reply.final_text)
    elif reply.text:
        action = Screenshot()
    return [[Call(id=reply.id, action=action)]]


def item_of(call: Call) -> str:
    """The provider's id for the batch or the function call that this came from."""
    return call.id.rpartition("#")[0]


def batch_of(item: Json) -> list[Json]:
    return item.get("actions") or ([item["action"]] if item.get("action") else [])


def _calls(item: Json, view: View) -> list[list[Call]]:
    groups: list[list[AgentAction]]
    try:
        groups = _batch(item, view) if item["type"] == "computer_call" else [[_function(item)]]
    except InvalidActionError as error:
        return [[Call(id=f"{item['call_id']}#1", action=Invalid(error=str(error)))]]
    checks = tuple(
        check.get("message") or check.get("code") or "No reason was given."
        for check in item.get("pending_safety_checks") or ()
    )
    numbers = count(1)

    def call(action: AgentAction) -> Call:
        n = next(numbers)
        return Call(id=f"{item['call_id']}#{n}", action=action, safety_checks=checks * (n == 1))

    return [list(map(call, group)) for group in groups]


def _function(item: Json) -> AgentAction:
    name = item.get("name", "")
    if name not in (prompts.ASK_TOOL, prompts.FAIL_TOOL):
        raise InvalidActionError(f"There is no tool named {name[:80]!r}.")
    given, _ = json_at(item.get("arguments", "").strip())
    if not isinstance(given, dict):
        raise InvalidActionError("The arguments are not a JSON object.")
    if name == prompts.ASK_TOOL:
        return Ask(text=sole_words(name, given, "question"))
    return EndTurn(action="fail", text=sole_words(name, given, "reason"))


def _batch(item: Json, view: View) -> list[list[AgentAction]]:
    """All of it or none, so that a drag is never left half done."""
    groups: list[list[AgentAction]] = []
    for number, given in enumerate(batch_of(item), 1):
        try:
            groups.append([*map(parse_action, _translated(given, view))])
        except InvalidActionError as error:
            raise InvalidActionError(f"Nothing was done. Action {number}: {error}") from None
    if sum(map(len, groups)) > MOST_ACTIONS:
        raise InvalidActionError(f"Nothing was done. A call may hold {MOST_ACTIONS} actions.")
    return groups or [[Screenshot()]]


def _translated(given: Json, view: View) -> list[Json]:
    kind = str(given.get("type"))
    if kind in _ARGUMENTS:
        check_arguments(kind, given | {"type": None}, _ARGUMENTS[kind])
    match kind:
        case "screenshot":
            return [{"action": "screenshot"}]
        case "wait":
            ms = given.get("ms") or 1000 * _WAIT_SECONDS
            if not (is_number(ms) and 0 < ms <= 1000 * MAX_SECONDS):
                raise InvalidActionError(f"ms: a number up to {1000 * MAX_SECONDS} is required")
            return [{"action": "wait", "duration": ms / 1000}]
        case "type":
            return [{"action": "type", "text": given.get("text")}]
        case "keypress":
            return [{"action": "key", "text": chord(given.get("keys"))}]
        case "move":
            return [{"action": "mouse_move", "coordinate": _point(given, view)}]
        case "click" if (button := str(given.get("button"))) in _BROWSING:
            keys = "+".join(filter(None, (_held(given), _BROWSING[button])))
            return [{"action": "key", "text": keys}]
        case "click" if (button := str(given.get("button", "left"))) in _CLICKS:
            return [{"action": _CLICKS[button]} | _aimed(given, view)]
        case "double_click":
            return [{"action": "double_click"} | _aimed(given, view)]
        case "scroll":
            return _scroll(given, view)
        case "drag":
            return _drag(given, view)
        case _:
            raise InvalidActionError(f"unknown action or button in {kind[:80]!r}")


def _point(given: object, view: View) -> tuple[int, int]:
    match given:
        case {"x": x, "y": y} | [x, y]:
            return view.to_native((x, y))
    raise InvalidActionError("x and y are required")


def _held(given: Json) -> str | None:
    return chord(given["keys"]) if given.get("keys") else None


def _aimed(given: Json, view: View) -> Json:
    return {"coordinate": _point(given, view), "text": _held(given)}


def _scroll(given: Json, view: View) -> list[Json]:
    scrolls = []
    for field, back, forth in (("scroll_y", "up", "down"), ("scroll_x", "left", "right")):
        if not is_number(pixels := given.get(field) or 0):
            raise InvalidActionError(f"{field}: a number is required")
        if pixels:
            way = {"scroll_direction": forth if pixels > 0 else back}
            scrolls.append({"action": "scroll", "scroll_amount": notches(pixels)} | way)
    aimed = _aimed(given, view)
    moved = {"action": "mouse_move", "coordinate": aimed["coordinate"]}
    return [scroll | aimed for scroll in scrolls] or [moved]


def _is_straight(path: list[Pair]) -> bool:
    return sum(map(dist, path, path[1:])) <= _STRAIGHT * dist(path[0], path[-1])


def _drag(given: Json, view: View) -> list[Json]:
    path = given.get("path")
    if not isinstance(path, list) or len(path) < 2:
        raise InvalidActionError("path: two points or more are required")
    start, *rest = (_point(point, view) for point in path)
    if _held(given) and not _is_straight([start, *rest]):
        raise InvalidActionError("keys can be held only during a straight drag")
    if len(rest) == 1 or _held(given):
        ends = {"start_coordinate": start, "coordinate": rest[-1], "text": _held(given)}
        return [{"action": "left_click_drag"} | ends]
    return [
        {"action": "mouse_move", "coordinate": start},
        {"action": "left_mouse_down"},
        *({"action": "mouse_move", "coordinate": point} for point in rest),
        {"action": "left_mouse_up"},
    ]
