"""A 30-step task beside upstream's loop and guest server: `python -m benchmarks.whole_task`."""

import argparse
import io
import json
import os
import socket
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from PIL import Image

from benchmarks import upstream_side
from benchmarks.mismatch import Match, compare, tooltips
from benchmarks.scenes import WHOLE_TASK
from benchmarks.step import LATER_SECONDS, watched_step
from benchmarks.tables import row, table
from benchmarks.workerless import new_home
from vmcontrol.actions import Action, Click, Key, Type
from vmcontrol.errors import DesktopError, GuestCommandError
from vmcontrol.guest.server.limits import PORT
from vmcontrol.guest.server.streams import join
from vmcontrol.interfaces import Desktop, DesktopSpec, Guest

SIDES = {"Deskcraft": None, "Upstream": True, "Upstream, without sleeps or video": False}
_START_SECONDS = 120
# It records display 0, and python-xlib needs an authority file.
_START_SERVER = """
cd /tmp && tar xf upstream.tar && rm upstream.tar && touch ~/.Xauthority &&
ln -s X1 .X11-unix/X0 && cd server &&
PYTHONPATH=/tmp/libraries PATH=/tmp/libraries/bin:$PATH XDG_SESSION_TYPE=x11 exec python main.py
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    score: float | None
    matches: list[Match]


@dataclass(frozen=True)
class Upstream:
    checkout: Path
    python: str
    server_libraries: Path

    def run(self, image: str, folder: Path, *, sleeps: bool, watched: bool) -> Run:
        """Its machine is running before the clock starts."""
        with self._desktop(image) as desktop, _forwarded(desktop.guest) as port:
            orders = {"checkout": str(self.checkout), "folder": str(folder), "port": port}
            orders |= {"task": WHOLE_TASK.task, "sleeps": sleeps, "watched": watched}
            orders |= {"commands": list(map(_as_pyautogui, WHOLE_TASK.actions))}
            pipe, boxes = subprocess.PIPE, []
            command = [self.python, upstream_side.__file__]
            with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=folder) as loop:
                assert loop.stdout
                print(json.dumps(orders), file=loop.stdin, flush=True)
                for _ in (line for line in loop.stdout if upstream_side.LOOK in line):
                    showing = tooltips(desktop)
                    time.sleep(LATER_SECONDS)
                    boxes.append(showing + tooltips(desktop))
                    print(file=loop.stdin, flush=True)
            if loop.returncode:
                sys.exit(f"Upstream's loop failed. Its server said:\n{_log(desktop.guest)}")
        matches = []
        for number, excused in enumerate(boxes, 1):
            pair = (folder / f"{number:02}-{which}.png" for which in ("observed", "later"))
            seen, later = (Image.open(path).convert("RGB") for path in pair)
            matches.append(compare(seen, later, excused))
        seconds, score = json.loads((folder / "outcome.json").read_text())
        return Run(seconds, score, matches)

    @contextmanager
    def _desktop(self, image: str) -> Iterator[Desktop]:
        from evaluations.fleet import backends

        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as files:
            files.add(self.checkout / "desktop_env/server", "server")
            files.add(self.server_libraries, "libraries")
        backend = backends.backend("sandbox")
        desktop = backend.start("upstream", DesktopSpec(image=image))
        try:
            desktop.observe()
            # Upstream has no viewer, so its screen should not work for one.
            desktop.close()
            desktop.guest.put_file("/tmp/upstream.tar", archive.getvalue())
            desktop.guest.launch(f"({_START_SERVER}) >/tmp/server.log 2>&1", shell=True)
            _wait_for_server(desktop.guest)
            yield desktop
        finally:
            backend.destroy("upstream")


def _wait_for_server(guest: Guest) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while True:
        with suppress(GuestCommandError), guest.connect(PORT) as stream:
            stream.sendall(b"GET /platform HTTP/1.0\r\n\r\n")
            if stream.recv(1):
                return
        if "Traceback" in (log := _log(guest)) or time.monotonic() > deadline:
            sys.exit(f"Upstream's server did not start:\n{log}")
        time.sleep(0.2)


def _log(guest: Guest) -> str:
    return (guest.get_file("/tmp/server.log") or b"").decode(errors="replace")[-4000:]


@contextmanager
def _forwarded(guest: Guest) -> Iterator[int]:
    """A port on loopback that leads to the server's."""

    def relay(client: socket.socket) -> None:
        with client, suppress(DesktopError, GuestCommandError):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            join(client, guest.connect(PORT))

    def accept() -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=relay, args=[listener.accept()[0]], daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield listener.getsockname()[1]
        finally:
            listener.shutdown(socket.SHUT_RDWR)


def _as_pyautogui(action: Action) -> str:
    if isinstance(action, Type):
        return f"pyautogui.write({action.text!r})"
    if isinstance(action, Key):
        return f"pyautogui.hotkey(*{action.text.split('+')})"
    assert isinstance(action, Click)
    return f"pyautogui.click{action.coordinate}"


def run_ours(image: str, folder: Path, *, watched: bool) -> Run:
    """From storing the task until its desktop is gone."""
    from benchmarks.stepping import session_of

    started = time.monotonic()
    with session_of(WHOLE_TASK, image) as session:
        numbers = range(1, len(WHOLE_TASK.actions) + 1) if watched else ()
        steps = [watched_step(session, LATER_SECONDS, f"{each:02}", folder) for each in numbers]
        score = session.finish()
    return Run(time.monotonic() - started, score, [step.match for step in steps])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="upstream's repository")
    parser.add_argument("server_libraries", type=Path, help="what its server imports, in a folder")
    parser.add_argument("--python", default=sys.executable, help="one that can run its loop")
    parser.add_argument("--image", default="", help="a built image, for the host's programs")
    parser.add_argument("--rounds", type=int, default=3, help="how often each side is timed")
    parser.add_argument("--only", choices=["accuracy", "speed"])
    asked = parser.parse_args()
    for needed in (asked.checkout / "lib_run_single.py", asked.server_libraries):
        if not needed.exists():
            parser.error(f"there is no {needed}")
    upstream = Upstream(asked.checkout.resolve(), asked.python, asked.server_libraries)
    out = Path(tempfile.mkdtemp(prefix="whole-task-"))

    def each_side(name: str, *, watched: bool) -> Iterator[Run]:
        for number, (side, sleeps) in enumerate(SIDES.items(), 1):
            (folder := out / f"{name}-side-{number}").mkdir()
            if sleeps is None:
                run = run_ours(asked.image, folder, watched=watched)
            else:
                run = upstream.run(asked.image, folder, sleeps=sleeps, watched=watched)
            print(f"{name}, {side}: {run.seconds:.1f} s, score {run.score}", file=sys.stderr)
            yield run

    with new_home():
        if asked.only != "accuracy":
            rounds = [list(each_side(f"round-{n + 1}", watched=False)) for n in range(asked.rounds)]
            by_side = list(zip(*rounds, strict=True))
            times = [median(run.seconds for run in runs) for runs in by_side]
            print(table("Loop", "Median time", "Ours as a share of it", "Passed"))
            for side, runs, seconds in zip(SIDES, by_side, times, strict=True):
                passed = f"{sum(run.score == 1 for run in runs)} of {len(runs)}"
                print(row(side, f"{seconds:.1f} s", f"{times[0] / seconds:.3f}", passed))
        if asked.only != "speed":
            watched = list(each_side("watched", watched=True))
            print(table("Loop", *(match.value.capitalize() for match in Match), "Score"))
            for side, run in zip(SIDES, watched, strict=True):
                print(row(side, *map(run.matches.count, Match), run.score))
    print(f"\n{os.cpu_count()} cores; load average {os.getloadavg()[0]:.1f}")
    print(f"Frames: {out}")


if __name__ == "__main__":
    main()
