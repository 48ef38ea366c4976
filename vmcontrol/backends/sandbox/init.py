"""Process 1 of a sandbox: starts the desktop, then is its guest server.

Like the guest server, this runs on the desktop's Python and uses only the standard library.
"""

import fcntl
import os
import re
import resource
import shutil
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

from vmcontrol.guest.server import desktop_session
from vmcontrol.guest.server.egress import Egress
from vmcontrol.guest.server.routes import make_routes
from vmcontrol.guest.server.web import serve
from vmcontrol.guest.server.x11 import Display

_IMAGE_HOME = Path("/opt/desktop/image-home")


def main(size: str, screen_socket: str, guest_socket: str, processes: str) -> None:
    # The host speaks once it has recorded us. If it died first, nobody could destroy us.
    if not os.read(0, 1):
        return
    _limit_forks(2 * int(processes))
    if _IMAGE_HOME.exists():
        # Held until the desktop ends. It tells the store that this build's files are in use.
        fcntl.flock(os.open("/usr", os.O_RDONLY), fcntl.LOCK_SH)
        shutil.copytree(_IMAGE_HOME, Path.home(), symlinks=True, dirs_exist_ok=True)
    x_server = desktop_session.start(size, int(screen_socket))
    listener = socket.socket(fileno=int(guest_socket))
    routes = make_routes(Display()) | {("GET", "/egress"): Egress().fetch}
    threading.Thread(target=serve, args=(listener, routes), daemon=True).start()
    print("ready", flush=True)
    with Path(os.devnull).open("r+") as null:
        for stream in range(3):
            os.dup2(null.fileno(), stream)
    desktop_session.end_with(x_server)


def _limit_forks(tasks: int) -> None:
    """For a burst that outruns the watcher. Before Linux 5.14 it would count other desktops'."""
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (5, 14):
        with suppress(ValueError):  # The limit is lower already.
            resource.setrlimit(resource.RLIMIT_NPROC, (tasks, tasks))


if __name__ == "__main__":
    main(*sys.argv[1:])
