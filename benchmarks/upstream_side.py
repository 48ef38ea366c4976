"""Plays a script through upstream's own loop. `whole_task` runs it, with the checkout's Python.

It reads its orders as one line of JSON, and writes its result into their folder.
"""

import importlib
import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

LOOK = "The agent is looking."
"""Printed when a screenshot has been noted. A line in reply asks for the later one."""


class ScriptedAgent:
    def __init__(self, commands: list[str], controller: Any, watch_in: Path | None) -> None:
        self._commands = [*commands, "DONE"]
        self._controller = controller
        self._watch_in = watch_in
        self._step = 0

    def reset(self, *_: object, **__: object) -> None:
        pass

    def predict(self, instruction: str, observation: dict[str, bytes]) -> tuple[str, list[str]]:
        if self._watch_in and self._step:
            name = f"{self._step:02}"
            (self._watch_in / f"{name}-observed.png").write_bytes(observation["screenshot"])
            print(LOOK, flush=True)
            input()
            (self._watch_in / f"{name}-later.png").write_bytes(self._controller.get_screenshot())
        self._step += 1
        return "", [self._commands[self._step - 1]]


def main() -> None:
    orders = SimpleNamespace(**json.loads(input()))
    folder = Path(orders.folder)
    sys.path[0] = orders.checkout
    loop: Any = importlib.import_module("lib_run_single")
    environments: Any = importlib.import_module("desktop_env.desktop_env")
    provider = SimpleNamespace(
        start_emulator=lambda *_: None, get_ip_address=lambda _: f"127.0.0.1:{orders.port}:0:0:0"
    )
    environments.create_vm_manager_and_provider = lambda *_, **__: (None, provider)
    env = environments.DesktopEnv("docker", path_to_vm="running", require_a11y_tree=False)
    if not orders.sleeps:
        loop.time = SimpleNamespace(sleep=lambda seconds: None)
        env.controller.start_recording = env.controller.end_recording = lambda *_: None
    agent = ScriptedAgent(orders.commands, env.controller, folder if orders.watched else None)
    # The default of its runners.
    options = SimpleNamespace(sleep_after_execution=0.0, result_dir=orders.folder)
    scores: list[float] = []
    steps = len(orders.commands) + 1
    started = time.monotonic()
    loop.run_single_example(agent, env, orders.task, steps, "Go.", options, orders.folder, scores)
    (folder / "outcome.json").write_text(json.dumps([time.monotonic() - started, scores[0]]))


if __name__ == "__main__":
    main()
