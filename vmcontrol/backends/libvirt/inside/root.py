"""Starts the desktop, and does for it what takes root. It is process 1, or a service of systemd's.

The desktop has a process namespace of its own, as in a sandbox. So its server is a process 1 too,
which no `pkill` can end, and it counts no kernel thread as activity.
"""

import ctypes
import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import time
import uuid
from pathlib import Path

from vmcontrol.guest.server.limits import PORT

_RNDADDENTROPY, _RNDRESEEDCRNG = 0x40085203, 0x5207
_ADJ_MAXERROR, _ADJ_STATUS, _TIMEX_BYTES = 0x4, 0x10, 208
_SYSTEMD = Path("/run/systemd/system")
_SETTINGS = Path("/opt/desktop/settings.json")
_NAMESPACES = "/usr/bin/nsenter --net=/proc/1/ns/net /usr/bin/unshare --pid --fork --mount-proc"
_AS_USER = (
    "mount --bind /run/boot_id /proc/sys/kernel/random/boot_id && "
    'exec /usr/bin/setpriv --reuid user --regid user --init-groups "$@"'
)


def main(size: str) -> None:
    settings = json.loads(_SETTINGS.read_text())
    _SETTINGS.unlink()
    ours, theirs = socket.socketpair()
    # The socket stays in our network namespace, which under systemd is not the desktop's.
    port = socket.socket()
    port.bind(("", PORT))
    sockets = [theirs.fileno(), port.fileno()]
    init = ["/usr/bin/python3", "-BES", "-m", f"{__package__}.init", size, *map(str, sockets)]
    subprocess.Popen(
        [*_NAMESPACES.split(), "sh", "-c", _AS_USER, "sh", *init],
        env=settings["environment"],
        pass_fds=sockets,
        stdin=subprocess.DEVNULL,
    )
    theirs.close()
    port.close()
    with ours.makefile("r") as requests:
        ours.sendall(f"{settings['token']}\n".encode())
        for line in requests:
            _refresh(**json.loads(line))
            ours.sendall(b"done\n")
    print("Deskcraft: the desktop has ended", flush=True)
    os.sync()
    Path("/proc/sysrq-trigger").write_text("o")
    time.sleep(60)


def _refresh(now: float, entropy: str) -> None:
    """Restored memory has the time, and with `entropy` the random state, of when it was saved."""
    time.clock_settime(time.CLOCK_REALTIME, now)
    # With no error and no flags, the kernel reports the clock as synchronised, which it now is.
    modes = struct.pack("I", _ADJ_MAXERROR | _ADJ_STATUS)
    ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(modes, _TIMEX_BYTES))
    if seed := bytes.fromhex(entropy):
        with Path("/dev/urandom").open("wb") as pool:
            fcntl.ioctl(pool, _RNDADDENTROPY, struct.pack("ii", 8 * len(seed), len(seed)) + seed)
            fcntl.ioctl(pool, _RNDRESEEDCRNG)
        Path("/run/boot_id").write_text(f"{uuid.uuid4()}\n")
        Path("/etc/machine-id").write_text(f"{uuid.uuid4().hex}\n")
        if _SYSTEMD.exists():
            # It would go on writing under the old ids, where `systemctl status` does not look.
            subprocess.Popen(["/usr/bin/systemctl", "restart", "--no-block", "systemd-journald"])


if __name__ == "__main__":
    main(*sys.argv[1:])
