"""The console beside noVNC, on one desktop: `python -m benchmarks.canvas`.

It needs Debian's `novnc` and `websockify`.
"""

import math
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from statistics import median

import psutil
from playwright.sync_api import Page, WebSocket

from benchmarks.site import free_port, running_site, spread, wait_until
from benchmarks.tables import row, table
from vmcontrol.backends.sandbox.folder import DesktopFolder
from vmcontrol.guest.client import GuestClient

ROUNDS, CHANGES = 3, 15
AREAS = {"300×200": (300, 200), "1600×900": (1600, 900)}
_LONGEST_DELAY = 1.0
_MARKER_INSET = 12

# Each change rewrites the text, and gives a marker in two opposite corners the next of red, green
# and blue. It prints when it began each.
_FLASHER = """
import sys, time
from ctypes import CDLL, c_void_p
gtk = CDLL("libgtk-3.so.0")
def new(kind, *given):
    make = getattr(gtk, f"gtk_{kind}_new")
    make.restype = c_void_p
    return c_void_p(make(*given))
def run(seconds):
    until = time.time() + seconds
    while time.time() < until:
        gtk.gtk_main_iteration_do(0)
        time.sleep(0.001)
changes, width, height = map(int, sys.argv[1:])
gtk.gtk_init(None, None)
window, frame = new("window", 1), new("layout", None, None)
label, *markers = (new("label", b"") for _ in range(3))
gtk.gtk_container_add(window, frame)
gtk.gtk_container_add(frame, label)
gtk.gtk_layout_put(frame, markers[0], 0, 0)
gtk.gtk_layout_put(frame, markers[1], width - 24, height - 24)
gtk.gtk_window_resize(window, width, height)
gtk.gtk_widget_show_all(window)
run(1)
for number in range(changes):
    lines = (f"{(number + 1) * line} words " * (width // 80) for line in range(1, height // 18))
    gtk.gtk_label_set_text(label, "\\n".join(lines).encode())
    colour = ("#f00", "#0f0", "#00f")[number % 3]
    for marker in markers:
        markup = f"<span background='{colour}' font='18'>     </span>"
        gtk.gtk_label_set_markup(marker, markup.encode())
    began = time.time()
    run(0.5)
    print(began)
"""
# Reading pixels back also makes the browser finish the drawing, which it would else put off.
_NOTE_DRAWING = """
globalThis.drawn = [];
globalThis.markers = [];
const draw = CanvasRenderingContext2D.prototype.drawImage;
CanvasRenderingContext2D.prototype.drawImage = function (...given) {
  draw.apply(this, given);
  if (!this.canvas.isConnected) return;
  const scale = this.canvas.width / 1920;
  const colours = markers.map(([x, y]) => {
    const channels = this.getImageData(x * scale, y * scale, 1, 1).data.slice(0, 3);
    const isPure = channels.filter((each) => each < 64).length === 2;
    return isPure ? channels.findIndex((each) => each > 192) : -1;
  });
  drawn.push([Date.now() / 1000, ...colours]);
};
"""
_WORK = {
    "Idle for 5 s": "sleep 5",
    "Typing 200 characters": f"xdotool type --delay 40 '{'ten words ' * 20}'",
    "Scrolling 40 notches": "xdotool mousemove 900 500 click --repeat 40 --delay 100 5",
}
_OPEN_EDITOR = (
    "seq -f 'Line %g of a long text, with some more words after it' 2000 > ~/text; "
    "(mousepad ~/text >/dev/null 2>&1 &); until wmctrl -a text; do sleep 0.1; done; sleep 1; "
    "wmctrl -r text -b add,maximized_vert,maximized_horz; sleep 1"
)


@contextmanager
def novnc(folder: DesktopFolder) -> Iterator[str]:
    address, target = f"127.0.0.1:{free_port()}", f"--unix-target={folder.path / 'screen'}"
    command = ["websockify", "--web=/usr/share/novnc", target, address]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            yield f"http://{address}/vnc_lite.html?scale=true"
        finally:
            server.terminate()


@contextmanager
def frozen(process: psutil.Process) -> Iterator[None]:
    process.suspend()
    try:
        yield
    finally:
        process.resume()


def delays(page: Page, guest: GuestClient, area: tuple[int, int]) -> list[float]:
    """Until the visible canvas has both markers in the change's colour."""
    corners = [[_MARKER_INSET] * 2, [side - _MARKER_INSET for side in area]]
    page.evaluate("(corners) => { markers = corners; drawn = []; }", corners)
    done = guest.run(["python3", "-c", _FLASHER, str(CHANGES), *map(str, area)])
    if not (said := done.stdout):
        raise RuntimeError(done.stderr)
    drawn: list[list[float]] = page.evaluate("drawn")
    found = []
    for number, start in enumerate(map(float, said.split())):
        shown = (at - start for at, *colours in drawn if set(colours) == {number % 3})
        found.append(min((each for each in shown if 0 < each < _LONGEST_DELAY), default=math.inf))
    return found


def pixel_bytes(page: Page, url: str, guest: GuestClient) -> dict[str, int]:
    sizes: list[int] = []

    def count(socket: WebSocket) -> None:
        socket.on("framereceived", lambda data: sizes.append(len(data) * isinstance(data, bytes)))

    page.once("websocket", count)
    page.goto(url)
    found = {}
    for name, command in _WORK.items():
        if name.startswith("Typing"):
            guest.run(["sh", "-c", _OPEN_EDITOR])
        page.wait_for_timeout(2000)
        sizes.clear()
        guest.run(["sh", "-c", command])
        page.wait_for_timeout(500)
        found[name] = sum(sizes)
    guest.run(["sh", "-c", "xdotool key ctrl+s sleep 0.5 key ctrl+q"])
    return found


def main() -> None:
    with running_site(DESKCRAFT_LEASE_SECONDS="3600") as site, site.browser() as page:
        from evaluations.protocol.plan import AgentConfig

        session = site.start(AgentConfig(kind="noop"))
        wait_until(lambda: session.events.filter(kind="turn_ended").exists())
        session.refresh_from_db()
        folder = DesktopFolder(next(site.home.glob(f"*/{session.desktop_name}")))
        guest = GuestClient(lambda: folder.connect("guest"), "")
        page.add_init_script(_NOTE_DRAWING)
        with novnc(folder) as theirs:
            urls = (f"/sessions/{session.id}/", theirs)
            times: dict[tuple[str, str], list[float]] = defaultdict(list)
            for url in urls * ROUNDS:
                page.goto(url)
                time.sleep(1)
                # Our worker encodes for the replay even with no viewer, which would slow noVNC.
                with frozen(site.busiest_worker()) if url == theirs else nullcontext():
                    for name, area in AREAS.items():
                        times[name, url] += delays(page, guest, area)
            print(
                table("Change", "Ours: median", "p95", "noVNC: median", "p95", "Ratio of medians")
            )
            for name in AREAS:
                ours, other = (times[name, url] for url in urls)
                print(
                    row(name, *spread(ours), *spread(other), f"{median(ours) / median(other):.2f}")
                )
            missed = (sum(times[name, url].count(math.inf) for name in AREAS) for url in urls)
            print("\nChanges never shown: {} of ours, {} of noVNC’s.".format(*missed))
            sent = [pixel_bytes(page, url, guest) for url in urls]
        print(table("Bytes of pixels", "Ours", "noVNC"))
        for name in _WORK:
            print(row(name, *(f"{each[name]:,}" for each in sent)))


if __name__ == "__main__":
    main()
