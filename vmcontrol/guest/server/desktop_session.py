"""The desktop itself: a home, the X server, the window manager, the panel and the wallpaper.

The caller is process 1 of its namespace. The kernel shields that process from signals sent inside,
so no `pkill` can end it.
"""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from . import commands, favourites

_FOLDERS = ("Desktop", "Documents", "Downloads", "Music", "Pictures", "Videos")
_PR_SET_DUMPABLE = 4
_WNOTHREAD = 0x20000000
_RUNTIME = Path("/run/user/1000")
_START_SECONDS = 200
_ACCESSIBILITY_SERVICE = Path("/usr/share/dbus-1/services/org.a11y.Bus.service")
_ACCESSIBLE = {
    "ACCESSIBILITY_ENABLED": "1",
    "GNOME_ACCESSIBILITY": "1",
    "QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1",
}


def start(size: str, screen_socket: int) -> "subprocess.Popen[bytes]":
    """Give the X server, once the desktop is up. It listens for RFB on `screen_socket`."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Keeps the desktop's programs from tracing us or reading our descriptors.
    ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
    _furnish_home()
    panel = favourites.choose(Path.home())
    os.environ.update(_ACCESSIBLE if _ACCESSIBILITY_SERVICE.exists() else {"NO_AT_BRIDGE": "1"})
    x_server = _start_x_server(size, screen_socket)
    _start_shell(panel)
    return x_server


def end_with(x_server: "subprocess.Popen[bytes]") -> NoReturn:
    # Reap orphans, but not the children of other threads, which wait for their own.
    while os.waitpid(-1, _WNOTHREAD)[0] != x_server.pid:
        pass
    os._exit(0)


def _furnish_home() -> None:
    home = Path.home()
    shutil.copytree("/etc/skel", home, dirs_exist_ok=True)
    for name in _FOLDERS:
        (home / name).mkdir(exist_ok=True)
    os.chdir(home)


def _start_x_server(size: str, screen_socket: int) -> "subprocess.Popen[bytes]":
    ready, announce = os.pipe()
    options = (
        f":1 -inetd -geometry {size} -depth 24 -dpi 96 -displayfd {announce} -nolisten tcp "
        "-noreset -s 0 -SecurityTypes None -UseBlacklist=0 -RawKeyboard -CompareFB 1 "
        "-FrameRate 120 -SendCutText=0 -AcceptCutText=0 -AcceptSetDesktopSize=0"
    )
    # With -inetd it listens on its standard input: a socket that has no name in here.
    server = subprocess.Popen(
        ["Xtigervnc", *options.split()],
        stdin=screen_socket,
        stdout=subprocess.DEVNULL,
        pass_fds=[announce],
    )
    os.close(screen_socket)
    os.close(announce)
    with os.fdopen(ready) as pipe:
        if not pipe.readline():
            sys.exit(f"Xtigervnc ended with status {server.wait()}")
    return server


def _start_shell(panel: Path) -> None:
    bus = os.environ["DBUS_SESSION_BUS_ADDRESS"]
    managing = _RUNTIME / "openbox-ready"
    _keep_running(["dbus-daemon", "--session", "--nofork", f"--address={bus}"])
    _keep_running(["openbox", "--sm-disable", "--startup", f"touch {managing}"])
    _wait_for("the session bus", (_RUNTIME / "bus").exists)
    _wait_for("the window manager", managing.exists)
    _keep_running(["pcmanfm", "--desktop"])
    _keep_running(["tint2", "-c", str(panel)])
    _wait_for("the panel and the wallpaper", lambda: _count_windows() >= 2)


def _count_windows() -> int:
    return commands.run(["wmctrl", "-l"], 10)[0].count("\n")


def _keep_running(argv: list[str]) -> None:
    """Start it again when it ends: closing the file manager by name takes the wallpaper too."""
    if not shutil.which(argv[0]):
        sys.exit(f"{argv[0]} is not installed")

    def loop() -> None:
        while True:
            started = time.monotonic()
            commands.launch(argv).wait()
            time.sleep(max(0.0, started + 2 - time.monotonic()))

    threading.Thread(target=loop, daemon=True).start()


def _wait_for(subject: str, is_up: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while not is_up():
        if time.monotonic() > deadline:
            sys.exit(f"{subject} did not start")
        time.sleep(0.02)
