import os
import shutil
import socket
import stat
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import psutil
import pytest

import vmcontrol
from tests.support.desktops.probing import running, shell
from vmcontrol.backends.sandbox import SandboxBackend, bubblewrap
from vmcontrol.backends.sandbox.folder import DesktopFolder

MARK = f"host-only-{uuid.uuid4().hex}"
# Folders of packages that the desktop needs, so they are there, and needless in a test.
HIDDEN = [Path("/usr/share/doc"), Path("/usr/share/doc/openbox"), Path("/etc/xdg")]


@pytest.fixture(scope="module")
def state_dir(tmp_path_factory):
    private = tmp_path_factory.mktemp("private")
    private.chmod(0o700)
    return private / ("a long name with spaces, é " * 5) / "desktops"


@pytest.fixture(scope="module")
def desktop(state_dir):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOME_API_KEY", MARK)
        with running(SandboxBackend(state_dir, hidden=HIDDEN)) as desktop:
            yield desktop


def host_processes(state_dir):
    (folder,) = state_dir.iterdir()
    outer = psutil.Process(DesktopFolder(folder).processes()[-1].pid)
    return [outer, *outer.children(recursive=True)]


def test_the_hosts_folders_are_out_of_sight(desktop, state_dir):
    assert shell(desktop, "ls /home") == "user\n"
    for path in (state_dir, Path(vmcontrol.__file__), "/root", "/etc/shadow", "/sys", "/run/dbus"):
        assert desktop.guest.run(["test", "-e", str(path)]).returncode == 1, path


def test_hidden_folders_are_empty_even_among_shared_ones(desktop):
    assert list(Path("/usr/share/doc").iterdir())
    assert list(Path("/etc/xdg/menus").iterdir())
    assert shell(desktop, "ls -A /usr/share/doc /etc/xdg/menus | grep -v :") == ""


def test_only_memory_is_writable(desktop):
    mounts = [line.split() for line in shell(desktop, "cat /proc/mounts").splitlines()]
    writable = {m[2] for m in mounts if m[3].startswith("rw") and not m[1].startswith("/dev/")}
    assert writable == {"tmpfs", "proc"}
    assert desktop.guest.run("touch /etc/new").returncode == 1


def test_the_hosts_environment_does_not_get_in(desktop):
    seen = shell(desktop, "env; cat /proc/*/environ /proc/*/cmdline")
    assert "DISPLAY=:1" in seen
    assert MARK not in seen


def test_a_listener_on_the_hosts_loopback_is_out_of_reach(desktop):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        socket.create_connection(address).close()
        code = f"import socket; print(socket.if_nameindex()); socket.create_connection({address})"
        result = desktop.guest.run(["python3", "-c", code])
    assert "'lo'" in result.stdout
    assert "ConnectionRefusedError" in result.stderr


def test_no_process_of_a_desktop_is_root_or_in_our_session(desktop, state_dir):
    outer, init, *_ = host_processes(state_dir)
    for process in (outer, init):
        assert 0 not in (*process.uids(), *process.gids())
        assert os.getsid(process.pid) != os.getsid(0)
    assert "CapEff:\t0000000000000000" in shell(desktop, "cat /proc/self/status")


def test_the_sockets_are_private_and_the_desktop_does_not_hold_their_folder(desktop, state_dir):
    (folder,) = state_dir.iterdir()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert folder.stat().st_uid == os.geteuid()
    assert "private" not in shell(desktop, "cat /proc/self/mountinfo; ls -l /proc/*/fd")


def test_a_hidden_folder_below_a_private_one_is_covered_from_above(tmp_path):
    (tmp_path / "private" / "data").mkdir(parents=True)
    (tmp_path / "private").chmod(0o700)
    assert bubblewrap._masks(tmp_path, [tmp_path / "private" / "data"]) == [tmp_path / "private"]


ORDINARY_RUN = """
import ctypes, os, sys
from pathlib import Path
from tests.support.desktops.probing import running, step
from vmcontrol.backends.sandbox import SandboxBackend
import PIL.Image

PIL.Image.init()
if os.geteuid() == 0:  # Only now: the interpreter may be in a folder that is root's alone.
    os.setgroups([]); os.setgid(65534); os.setuid(65534)
    ctypes.CDLL(None).prctl(4, 1, 0, 0, 0)  # Dumpable, as a process that began as this user is.
backend = SandboxBackend(Path("state"))
assert all(diagnosis.ok for diagnosis in backend.diagnose())
with running(backend) as desktop:
    step(desktop, "key", text="ctrl+alt+t")
    step(desktop, "type", text="echo 你好 $USER > proof\\n")
    sys.stdout.buffer.write(desktop.guest.get_file("~/proof"))
assert backend.names() == []
"""


def test_an_ordinary_user_can_run_a_desktop():
    with tempfile.TemporaryDirectory() as folder:
        root = Path(vmcontrol.__file__).parent.parent
        shutil.copytree(root / "vmcontrol", Path(folder, "vmcontrol"))
        if os.geteuid() == 0:
            for path in (Path(folder), *Path(folder).rglob("*")):
                os.chown(path, 65534, 65534)
        result = subprocess.run(
            [sys.executable, "-c", ORDINARY_RUN],
            cwd=folder,
            env={"PYTHONPATH": os.pathsep.join([folder, str(root)]), "LANG": "C.UTF-8"},
            capture_output=True,
        )
    assert result.stdout.decode() == "你好 user\n", result.stderr.decode()
