"""Taking turns in a session, and telling them in words. The shell's commands and MCP share it."""

import base64
import hashlib
import time
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import Any

from deskcraft.cli.common import Refused, printable
from deskcraft.serving.client import Client
from vmcontrol.errors import InvalidActionError
from vmcontrol.scaling import View, scaled

LONG_POLL_SECONDS = 25
QUIET_SECONDS = 3
WAITING = {
    "starting": "Waiting for the desktop to start.",
    "working": "Waiting for the step to finish.",
    "waiting_for_user": "Waiting for the user.",
}
NOT_TAKEN = "The step was not taken:"
MOVED_ON = f"{NOT_TAKEN} the session had moved on, as shown."


def await_turn(client: Client, seconds: float, tell: Callable[[str], None]) -> dict[str, Any]:
    """The next observation, or how things stand after `seconds`. `tell` hears of long waits."""
    deadline = time.monotonic() + seconds
    said = ""
    while True:
        left = max(deadline - time.monotonic(), 0)
        seen = client.observation(min(left, LONG_POLL_SECONDS if said else QUIET_SECONDS))
        if seen["status"] not in WAITING or time.monotonic() >= deadline:
            return seen
        if said != seen["status"]:
            said = seen["status"]
            tell(WAITING[said])


def fit(seen: dict[str, Any], width: int | None, last_digest: str | None) -> tuple[View, str]:
    """Put an observation in the agent's pixels, in place. Also gives its screen's digest."""
    screen = seen["screen"]
    digest = hashlib.sha256(screen["png"].encode()).hexdigest()
    screen["changed"] = seen["step"] == seen["first_step"] or digest != last_digest
    view = _shrink(screen, width)
    for result in seen["results"]:
        if result["action"]["action"] == "cursor_position":
            result["text"] = view.cursor_report(result["text"])
    return view, digest


def in_native_pixels(actions: list[Any], view: View) -> list[Any]:
    """The server explains whatever else is wrong with an action."""
    entries = [each for each in actions if isinstance(each, dict)]
    if view.size != view.native and any(each.get("action") == "code" for each in entries):
        raise Refused(f"{NOT_TAKEN} the points in code cannot be scaled to a smaller screen.")
    try:
        return [
            each | view.native_fields(each) if isinstance(each, dict) else each for each in actions
        ]
    except InvalidActionError as error:
        raise Refused(f"{NOT_TAKEN} {error}") from None


def _shrink(screen: dict[str, Any], width: int | None) -> View:
    """Make the screen at most `width` pixels wide, in place."""
    native = screen["width"], screen["height"]
    if not width or width >= native[0]:
        return View(native, native)
    from PIL import Image

    size, file = scaled(native, width / native[0]), BytesIO()
    image = Image.open(BytesIO(base64.b64decode(screen["png"])))
    image.resize(size, Image.Resampling.LANCZOS).save(file, "PNG", compress_level=1)
    screen.update(png=base64.b64encode(file.getvalue()).decode(), width=size[0], height=size[1])
    return View(native, size)


def describe(seen: dict[str, Any], how_to_look: str) -> Iterator[str]:
    """Pictures that were saved have a `file`."""
    if seen["status"] == "ended":
        yield "The session has ended."
        return
    if seen["status"] != "ready":
        yield f"{WAITING.get(seen['status'], '')} {how_to_look} to go on."
        return
    is_first = seen["step"] == seen["first_step"]
    if is_first and seen["briefing"]:
        yield f"Briefing: {_safe(seen['briefing'])}"
    if is_first and seen["step"] > 1:
        yield f"This branch goes on from step {seen['step']}."
        for earlier in seen["earlier_steps"]:
            told = filter(
                None, (_safe(earlier["message"]), *map(_describe_result, earlier["results"]))
            )
            yield f"  Step {earlier['step']}: {'; '.join(told)}"
    if seen["step_dropped"]:
        yield "Your last step was not taken, because the user spoke first."
    yield from map(_describe_result, seen["results"])
    for message in seen["messages"]:
        yield f"User: {_safe(message)}"
    if is_first:
        yield f"You may{'' if seen['may_ask'] else ' not'} ask the user questions."
    screen = seen["screen"]
    facts = f"{screen['width']}x{screen['height']}{'' if screen['changed'] else ', unchanged'}"
    yield f"Screen for step {seen['step']}: {screen.get('file', 'attached')} ({facts})"


def _describe_result(result: dict[str, Any]) -> str:
    action, status = result["action"]["action"], result["status"].replace("_", " ")
    if action == "ask" and status == "ok":
        return f"User answers: {_safe(result['text'])}"
    typed = f"{result['typed']} characters were typed" if "typed" in result else ""
    text = "" if result["text"] == "OK" else _safe(result["text"])
    details = filter(None, (text, typed, result.get("file")))
    return " - ".join((f"{action}: {status}", *details))


def _safe(text: str) -> str:
    """Later lines are indented, so that none can pass for a line of ours."""
    return "\n    ".join(map(printable, text.split("\n")))
