"""Machines to attach to: a real Xvnc that wants a password, in a sandbox, on loopback ports."""

import socket
import subprocess
from pathlib import Path
from unittest import mock

from tests.support.desktops.probing import SMALL
from vmcontrol.backends.attach import AttachBackend, Machine
from vmcontrol.backends.sandbox import bubblewrap
from vmcontrol.backends.sandbox.cap import Cap
from vmcontrol.backends.sandbox.folder import DesktopFolder
from vmcontrol.backends.sandbox.launcher import launch
from vmcontrol.naming import check_size, is_name

PASSWORD = "s3cr€t"
HERE = Path(__file__).parent
SERVER = {"/opt/server/serve.py": (HERE / "plain_server.py").read_bytes()}
X_SERVER = b"""#!/bin/sh
exec /usr/bin/Xtigervnc "$@" -SecurityTypes VncAuth -PasswordFile /opt/password
"""


class SandboxMachine(DesktopFolder):
    """Its ports refuse connections until it is switched on."""

    def __init__(self, path, server=SERVER):
        path.mkdir(parents=True, exist_ok=True)
        super().__init__(path)
        self._server = server
        self._sockets = {name: socket.socket() for name in ("screen", "guest")}
        for reserved in self._sockets.values():
            reserved.bind(("127.0.0.1", 0))
        self.vnc, guest = (f"127.0.0.1:{s.getsockname()[1]}" for s in self._sockets.values())
        self.guest = f"http://{guest}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.switch_off()

    def settings(self, name="lab", **changes):
        fields = {"vnc": self.vnc, "guest": self.guest, "password": PASSWORD}
        return Machine(name=name, **{**fields, **changes})

    def listen(self, name):
        self._sockets[name].listen(64)
        return self._sockets[name]

    def switch_on(self, spec=SMALL):
        stored = subprocess.check_output(["tigervncpasswd", "-f"], input=PASSWORD.encode())
        files = dict(bubblewrap.desktop_files()) | self._server
        files["/opt/password"] = stored
        files["/opt/desktop/bin/Xtigervnc"] = X_SERVER
        init = "/opt/desktop/vmcontrol/backends/sandbox/init.py"
        files[init] = (HERE / "sandbox_init.py").read_bytes()
        with mock.patch.object(bubblewrap, "desktop_files", files.items):
            launch(self, spec, [], Cap())
        return self

    def switch_off(self):
        for reserved in self._sockets.values():
            reserved.close()
        switch_off(self)


class FreshMachines(AttachBackend):
    """Gives each desktop a new machine of the size that it asks for."""

    def __init__(self, state_dir):
        super().__init__(state_dir)
        self._sandboxes = state_dir.with_name(f"{state_dir.name}-sandboxes")

    def start(self, name, spec):
        if is_name(name) and name not in self.names():
            check_size(spec)
            self.add(SandboxMachine(self._sandboxes / name).switch_on(spec).settings(name))
        return super().start(name, spec)

    def destroy(self, name):
        if name in self.names():
            super().destroy(name)
            self.remove(name)
            switch_off(DesktopFolder(self._sandboxes / name))


def switch_off(folder):
    for process in folder.processes():
        process.kill()
        process.wait()
