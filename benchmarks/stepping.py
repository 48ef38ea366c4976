"""A real session, run by the worker's own loop, that stops before each step to be measured."""

import io
import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.conf import settings
from PIL import Image

from benchmarks.scenes import Scene
from evaluations.agents.base import Decision
from evaluations.catalog import library
from evaluations.protocol import events as ev
from evaluations.protocol import moves
from evaluations.protocol.plan import AgentConfig, DesktopConfig
from evaluations.runner.lease_keeper import LeaseKeeper
from evaluations.runner.loop import SessionLoop
from evaluations.runner.session_desktop import SessionDesktop
from evaluations.sessions import control
from evaluations.sessions.lease import Lease
from evaluations.sessions.trace_writer import TraceWriter
from evaluations.store.hashed_files import IMAGES
from vmcontrol.desktop import ConnectedDesktop

_OPEN_SECONDS = 180


@dataclass(frozen=True)
class Stored:
    """One step's observation."""

    webp: bytes
    settled: bool
    seconds: float
    """From before the action's intent is stored until the observation is."""
    after_last_change: float

    @property
    def image(self) -> Image.Image:
        return Image.open(io.BytesIO(self.webp)).convert("RGB")


class SteppedLoop(SessionLoop):
    """Its script stands for a model, whose thinking covers the watch and is not timed."""

    _steps_allowed = 0
    _began_at = _stored_at = _moved_at = 0.0

    @property
    def desktop(self) -> ConnectedDesktop:
        desktop = self._desktop.connected
        assert isinstance(desktop, ConnectedDesktop)
        return desktop

    def step(self) -> Stored:
        self._steps_allowed += 1
        self.run()
        seen = next(e for e in reversed(self._trace.events) if isinstance(e, ev.ScreenObserved))
        since = (self._stored_at - moment for moment in (self._began_at, self._moved_at))
        return Stored(IMAGES.get(seen.image), seen.settled, *since)

    def finish(self) -> float | None:
        """Gives the score."""
        self._steps_allowed = sys.maxsize
        self.run()
        assert self._trace.state.end
        return self._trace.state.end.score

    def _can_ask_again(self) -> bool:
        return not self._trace.state.pending_calls

    def _answers_stale_screen(self, decision: Decision) -> bool:
        return self.desktop.observed_too_soon()

    def _lets_go(self) -> bool:
        state = self._trace.state
        decides = isinstance(moves.next_move(state, self._trace.now()), moves.Decide)
        return super()._lets_go() or (decides and state.steps >= self._steps_allowed)

    def _use_desktop(self, move: moves.Move) -> None:
        self._began_at = time.monotonic()
        super()._use_desktop(move)

    def _observe(self, move: moves.Observe) -> None:
        super()._observe(move)
        self._stored_at, self._moved_at = time.monotonic(), self.desktop.moved_at


@contextmanager
def session_of(scene: Scene, image: str) -> Iterator[SteppedLoop]:
    """Ready for the first of the scene's actions, with its program open."""
    path = settings.DESKCRAFT_HOME / "task.json"
    path.write_text(json.dumps(scene.task))
    task = library.import_pack(path).tasks.get()
    script = [action.model_dump(mode="json", exclude_none=True) for action in scene.actions]
    agent = AgentConfig.model_validate({"kind": "script", "script": script})
    plan = control.plan_session(task, agent, with_rater=False, desktop=DesktopConfig(image=image))
    lease = Lease.claim(control.start_session(task, plan).id)
    assert lease
    trace = TraceWriter(lease)
    with LeaseKeeper(lease) as keeper:
        desktop = SessionDesktop(lease, plan, keeper)
        try:
            loop = SteppedLoop(trace, keeper, desktop)
            loop.run()
            _open(scene, loop.desktop)
            yield loop
        finally:
            desktop.destroy()


def _open(scene: Scene, desktop: ConnectedDesktop) -> None:
    for path, text in scene.files.items():
        desktop.guest.put_file(path, text.encode())
    if not scene.command:
        return
    desktop.guest.launch(scene.command, shell=True)
    deadline = time.monotonic() + _OPEN_SECONDS
    while not desktop.guest.activate_window(scene.window):
        if time.monotonic() > deadline:
            sys.exit(f"{scene.command} opened no window named {scene.window!r}")
        time.sleep(0.2)
    # Some programs fill their windows in stages.
    for _ in range(2):
        desktop.observe()
        if scene.maximized:
            desktop.guest.run("wmctrl -r :ACTIVE: -b add,maximized_vert,maximized_horz")
        desktop.observe(pause=2)
