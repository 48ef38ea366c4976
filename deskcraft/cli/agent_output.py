"""What `deskcraft agent` saves and prints, and how it remembers what it has shown."""

import base64
import json
import math
from pathlib import Path
from typing import Any

import click

from deskcraft.cli import agent_turns
from deskcraft.cli.common import Refused, say
from deskcraft.serving.client import Client, StaleError
from vmcontrol.scaling import View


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
        seen = agent_turns.await_turn(self._client, self._timeout, say)
        if seen["status"] == "ready":
            self._save(seen, width or self._recall().get("width"))
        lines = agent_turns.describe(seen, "Run `deskcraft agent observe`")
        click.echo(json.dumps(seen) if self._as_json else "\n".join(lines))

    def act(self, step: dict[str, Any]) -> None:
        if "view" not in (shown := self._recall()):
            raise Refused(
                f"{self._screenshot} shows nothing of this session yet. "
                "Run `deskcraft agent observe` first, with the same --screenshot."
            )
        actions = agent_turns.in_native_pixels(step["actions"], View(*shown["view"]))
        try:
            self._client.send({**step, "actions": actions, "observation": shown["observation"]})
        except StaleError:
            self.observe()
            raise Refused(agent_turns.MOVED_ON) from None
        self.observe()

    def _save(self, seen: dict[str, Any], width: int | None) -> None:
        """Write the pictures to files, and put their paths in their place."""
        view, digest = agent_turns.fit(seen, width, self._recall().get("digest"))
        shown = {"observation": seen["observation"], "digest": digest, "width": width}
        shown["view"] = view.native, view.size
        pictures = [(seen["screen"], self._screenshot)]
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
