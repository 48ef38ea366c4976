"""A libvirtd of our own, which needs no root and shares nothing with the machine's."""

import hashlib
import os
import shutil
import signal
import socket
import stat
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from vmcontrol.errors import DesktopError
from vmcontrol.files import locked
from vmcontrol.processes import Process

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

_START_SECONDS = 60
_IDLE_SECONDS = 120
# Writing to files saves running virtlogd. A core dump would be the guest's whole memory.
_QEMU_CONFIGURATION = 'stdio_handler = "file"\nmax_core = 0\n'
# Started by root, libvirtd takes over /etc/libvirt and /run/libvirt. This makes it believe itself
# an ordinary user, and leaves it and QEMU without root's capabilities.
_AS_ORDINARY_USER = ["unshare", "--user", "--map-user=65534", "--map-group=65534"]


class PrivateDaemon:
    def __init__(self, state_dir: Path) -> None:
        self._cache = state_dir / ".libvirt"
        # libvirt's sockets lie deep below this, and a socket's path ends at 107 bytes.
        digest = hashlib.sha256(bytes(state_dir)).hexdigest()[:10]
        self._runtime = Path("/tmp") / f"deskcraft-vm-{os.getuid()}-{digest}"
        self._socket = self._runtime / "libvirt/libvirt-sock"
        self.uri = f"qemu+unix:///session?socket={self._socket}"

    def ensure_running(self) -> None:
        """A new daemon finds the domains that an earlier one left running."""
        self._make_runtime_folder()
        if not self._is_listening():
            with locked(self._runtime):
                if not self._is_listening():
                    self._start()

    def process(self) -> Process | None:
        with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
            probe.connect(str(self._socket))
            credentials = probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            return Process.find(int.from_bytes(credentials[:4], "little"))
        return None

    def stop(self) -> None:
        """The caller knows that it has no domains."""
        if not self._runtime.exists():
            return
        self._make_runtime_folder()
        with locked(self._runtime):
            if process := self.process():
                os.kill(process.pid, signal.SIGTERM)
                process.wait()
            shutil.rmtree(self._runtime)
        shutil.rmtree(self._cache / "libvirt/qemu/log", ignore_errors=True)

    def remove_log(self, domain_name: str) -> None:
        (self._cache / f"libvirt/qemu/log/{domain_name}.log").unlink(missing_ok=True)

    def _make_runtime_folder(self) -> None:
        self._runtime.mkdir(mode=0o700, exist_ok=True)
        found = self._runtime.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
            raise DesktopError(f"{self._runtime} must be a folder that only you can use. Remove it")

    def _is_listening(self) -> bool:
        return self.process() is not None

    def _start(self) -> None:
        (self._runtime / "libvirt").mkdir(exist_ok=True)
        (self._runtime / "libvirt/qemu.conf").write_text(_QEMU_CONFIGURATION)
        self._cache.mkdir(parents=True, exist_ok=True)
        folders = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"), str(self._runtime))
        wrapper = _AS_ORDINARY_USER if os.geteuid() == 0 else []
        log_path = self._cache / "libvirtd.log"
        # The pipe closes when the daemon ends, which setsid would otherwise hide from us.
        alive, alive_writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        with log_path.open("wb") as log, os.fdopen(alive, "rb", buffering=0) as watch:
            try:
                subprocess.run(
                    ["setsid", "--fork", *wrapper, "libvirtd", f"--timeout={_IDLE_SECONDS}"],
                    env={"PATH": PATH, "XDG_CACHE_HOME": str(self._cache), **folders},
                    cwd="/",
                    stdin=subprocess.DEVNULL,
                    stdout=alive_writer,
                    stderr=log,
                )
            finally:
                os.close(alive_writer)
            deadline = time.monotonic() + _START_SECONDS
            while not self._is_listening():
                if watch.read(4096) == b"" or time.monotonic() > deadline:
                    cause = log_path.read_text(errors="replace").strip()[-500:]
                    raise DesktopError(f"libvirtd did not start: {cause or 'it gave no reason'}")
                time.sleep(0.02)
