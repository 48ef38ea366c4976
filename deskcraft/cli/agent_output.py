"""What `deskcraft agent` saves and prints, and how it remembers what it has shown."""

import base64
import hashlib
import json
import math
import time
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import click

from deskcraft.cli.agent_client import Client, StaleError
from deskcraft.cli.common import Refused, printable, say
from vmcontrol.errors import InvalidActionError
from vmcontrol.scaling import View, scaled

LONG_POLL_SECONDS = 25
QUIET_SECONDS = 3
WAITING = {
    "starting": "Waiting for the desktop to start.",
    "working": "Waiting for the step to finish.",
    "waiting_for_user": "Waiting for the user.",
}


class RemoteSession:
    def __init__(
        self,
        url: str | None,
        token: str | None,
        screenshot: Path,
        timeout: float | None,
        as_json: bool,
    ) -> None:
        self._client = Client(url or "", token or "")
        self._url = url
        self._screenshot = screenshot
        self._timeout = math.inf if timeout is None else timeout
        self._as_json = as_json
        # A step answers the observation last shown, so that it cannot overtake an unread message.
        self._memory = screenshot.parent / f".{screenshot.name}.json"

    def observe(self, width: int | None = None) -> None:
        seen = self._next()
        if seen["status"] == "ready":
            self._save(seen, width or self._recall().get("width"))
        click.echo(json.dumps(seen) if self._as_json else "\n".join(_describe(seen)))

    def act(self, step: dict[str, Any]) -> None:
        if "view" not in (shown := self._recall()):
            raise Refused(
                f"{self._screenshot} shows nothing of this session yet. "
                "Run `deskcraft agent observe` first, with the same --screenshot."
            )
        view = View(*shown["view"])
        try:
            # The server explains whatever else is wrong with an action.
            actions = [
                each | view.native_fields(each) if isinstance(each, dict) else each
                for each in step["actions"]
            ]
            self._client.send({**step, "actions": actions, "observation": shown["observation"]})
        except InvalidActionError as error:
            raise Refused(f"The step was not taken: {error}") from None
        except StaleError:
            self.observe()
            raise Refused("The step was not taken: the session had moved on, as shown.") from None
        self.observe()

    def _next(self) -> dict[str, Any]:
        deadline = time.monotonic() + self._timeout
        said = ""
        while True:
            left = max(deadline - time.monotonic(), 0)
            seen = self._client.observation(min(left, LONG_POLL_SECONDS if said else QUIET_SECONDS))
            if seen["status"] not in WAITING or time.monotonic() >= deadline:
                return seen
            if said != seen["status"]:
                said = seen["status"]
                say(WAITING[said])

    def _save(self, seen: dict[str, Any], width: int | None) -> None:
        """Write the pictures to files, and put their paths in their place."""
        screen = seen["screen"]
        digest = hashlib.sha256(screen["png"].encode()).hexdigest()
        screen["changed"] = seen["step"] == seen["first_step"] or digest != self._recall().get(
            "digest"
        )
        shown = {"observation": seen["observation"], "digest": digest, "width": width}
        view = _shrink(screen, width)
        shown["view"] = view.native, view.size
        for result in seen["results"]:
            if result["action"]["action"] == "cursor_position":
                result["text"] = view.cursor_report(result["text"])
        pictures = [(screen, self._screenshot)]
        for number, zoom in enumerate((each for each in seen["results"] if "png" in each), 1):
            name = f"{self._screenshot.stem}-zoom{number}.png"
            pictures.append((zoom, self._screenshot.parent / name))
        try:
            self._screenshot.parent.mkdir(parents=True, exist_ok=True)
            for holder, path in pictures:
                path.write_bytes(base64.b64decode(holder.pop("png")))
                holder["file"] = str(path.absolute())
            self._memory.write_text(json.dumps({self._url: shown}))
        except OSError as error:
            advice = "Choose another --screenshot, and run `deskcraft agent observe`."
            raise Refused(f"The screen cannot be saved: {error}. {advice}") from None

    def _recall(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._memory.read_text())[self._url])
        except (OSError, ValueError, LookupError, TypeError):
            return {}


def _shrink(screen: dict[str, Any], width: int | None) -> View:
    """Make the screen at most `width` pixels wide, in place."""
    native = screen["width"], screen["height"]
    if not width or width >= native[0]:
        return View(native, native)
    from PIL import Image

    size, file = scaled(native, width / native[0]), BytesIO()
    image = Image.open(BytesIO(base64.b64decode(screen["png"])))
    image.resize(size, Image.Resampling.LANCZOS).save(file, "PNG", compress_level=1)
    screen.update(png=base64.b64encode(file.getvalue()), width=size[0], height=size[1])
    return View(native, size)


def _describe(seen: dict[str, Any]) -> Iterator[str]:
    if seen["status"] == "ended":
        yield "The session has ended."
        return
    if seen["status"] != "ready":
        yield f"{WAITING.get(seen['status'], '')} Run `deskcraft agent observe` to go on."
        return
    is_first = seen["step"] == seen["first_step"]
    if is_first and seen["briefing"]:
        yield f"Briefing: {_safe(seen['briefing'])}"
    if is_first and seen["step"] > 1:
        yield f"This branch goes on from step {seen['step']}. --json lists the earlier steps."
    if seen["step_dropped"]:
        yield "Your last step was not taken, because the user spoke first."
    yield from map(_describe_result, seen["results"])
    for message in seen["messages"]:
        yield f"User: {_safe(message)}"
    if is_first:
        yield f"You may{'' if seen['may_ask'] else ' not'} ask the user questions."
    screen = seen["screen"]
    facts = f"{screen['width']}x{screen['height']}{'' if screen['changed'] else ', unchanged'}"
    yield f"Screen for step {seen['step']}: {screen['file']} ({facts})"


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
