import json
import time
import uuid
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Timer

from vmcontrol.actions import parse_action
from vmcontrol.interfaces import DesktopSpec

SMALL = DesktopSpec(1280, 800)


def eventually(get, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := get()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def act(desktop, action, cancel=None, **fields):
    return desktop.perform(parse_action({"action": action, **fields}), cancel)


def step(desktop, action, **fields):
    act(desktop, action, **fields)
    return desktop.observe()


def shell(desktop, command):
    return desktop.guest.run(command, shell=True).stdout


def set_after(seconds):
    event = Event()
    Timer(seconds, event.set).start()
    return event


@contextmanager
def running(backend, spec=SMALL):
    name = uuid.uuid4().hex
    desktop = backend.start(name, spec)
    try:
        yield desktop
    finally:
        desktop.close()
        backend.destroy(name)


class Probe:
    """A window over the whole screen that reports the input it receives."""

    def __init__(self, desktop, reaction=""):
        self.desktop = desktop
        self._log = f"/tmp/probe-{uuid.uuid4().hex}"
        self._seen = 0
        desktop.guest.put_file(
            "/tmp/probe.py", Path(__file__).with_name("probe_window.py").read_bytes()
        )
        # Animations never leave the screen still for as long as settling asks.
        pace = f"FRAME_SECONDS={desktop.settle_rule.quiet * (0.8 if reaction == 'blink' else 0.3)}"
        desktop.guest.launch(["env", pace, "python3", "/tmp/probe.py", self._log, reaction])
        eventually(lambda: desktop.guest.get_file(self._log) is not None)

    def events(self, *kinds):
        """What came since the last call."""
        self.desktop.observe()
        lines = self.desktop.guest.get_file(self._log).splitlines()[self._seen :]
        self._seen += len(lines)
        return [event for event in map(json.loads, lines) if not kinds or event["kind"] in kinds]

    def close(self):
        self.desktop.guest.run(["pkill", "-f", self._log])


def launching(reaction):
    """A task's setup that opens the probe."""
    source = Path(__file__).with_name("probe_window.py").read_text()
    command = ["python3", "-c", source, "/tmp/log", reaction]
    return [{"type": "launch", "parameters": {"command": command}}]
