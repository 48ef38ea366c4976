import multiprocessing
import os
import signal
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.desktops.probing import SMALL, eventually
from vmcontrol.backends.sandbox import SandboxBackend, bubblewrap, diagnosis, launcher
from vmcontrol.backends.sandbox.folder import DesktopFolder
from vmcontrol.errors import DesktopError
from vmcontrol.interfaces import DesktopSpec
from vmcontrol.processes import Process

# What to break, and at which call of it.
STAGES = {
    "listening": (DesktopFolder, "listen", 2),
    "spawned": (launcher, "_read_until", 1),
    "recording": (DesktopFolder, "record", 1),
    "booting": (launcher, "_read_until", 2),
    "connecting to the screen": (DesktopFolder, "connect", 1),
    "connecting to the guest": (DesktopFolder, "connect", 2),
}


@pytest.fixture
def backend(tmp_path):
    backend = SandboxBackend(tmp_path)
    yield backend
    for name in backend.names():
        backend.destroy(name)


@pytest.fixture
def spec():
    """A size that tells this test's processes from those of any other desktop."""
    number = uuid.uuid4().int
    return DesktopSpec(401 + number % 199, 401 + number // 199 % 199)


def processes_of(spec):
    size = f"{spec.width}x{spec.height}"
    return [p for p in psutil.process_iter(["cmdline"]) if size in (p.info["cmdline"] or [])]


def break_stage(patch, stage, fail):
    owner, name, nth = STAGES[stage]
    original, calls = getattr(owner, name), []

    def broken(*arguments):
        calls.append(name)
        return fail() if len(calls) == nth else original(*arguments)

    patch.setattr(owner, name, broken)


def crash_while_starting(state_dir, spec, stage):
    break_stage(pytest.MonkeyPatch(), stage, lambda: os.kill(os.getpid(), signal.SIGKILL))
    SandboxBackend(state_dir).start("one", spec)


def test_destroying_leaves_no_process_file_or_descriptor(backend, spec, tmp_path):
    descriptors = psutil.Process().num_fds()
    desktop = backend.start("one", spec)
    desktop.guest.run("setsid sh -c 'trap \"\" TERM HUP; sleep 600' &", shell=True)
    family = [p for root in processes_of(spec) for p in (root, *root.children(recursive=True))]
    assert "sleep" in {p.info["name"] for p in psutil.process_iter(["name"]) if p in family}
    desktop.close()
    backend.destroy("one")
    assert [p for p in family if p.is_running() and p.status() != "zombie"] == []
    assert list(tmp_path.iterdir()) == []
    assert psutil.Process().num_fds() <= descriptors


@pytest.mark.parametrize("stage", STAGES)
def test_a_failed_start_leaves_nothing(backend, spec, tmp_path, monkeypatch, stage):
    def fail():
        raise OSError("no space left")

    break_stage(monkeypatch, stage, fail)
    with pytest.raises(DesktopError, match="no space left"):
        backend.start("one", spec)
    assert list(tmp_path.iterdir()) == []
    eventually(lambda: not processes_of(spec))


@pytest.mark.parametrize("stage", STAGES)
def test_a_crashed_start_leaves_what_destroy_can_clean(backend, spec, tmp_path, stage):
    spawn = multiprocessing.get_context("spawn")
    starter = spawn.Process(target=crash_while_starting, args=(tmp_path, spec, stage))
    starter.start()
    starter.join()
    assert starter.exitcode == -signal.SIGKILL
    assert backend.names() == ["one"]
    backend.destroy("one")
    assert list(tmp_path.iterdir()) == []
    eventually(lambda: not processes_of(spec))


def test_destroying_during_a_start_leaves_nothing(backend, spec):
    with ThreadPoolExecutor() as pool:
        starting = pool.submit(backend.start, "one", spec)
        eventually(lambda: processes_of(spec))
        backend.destroy("one")
        starting.exception()
    assert backend.names() == []
    assert processes_of(spec) == []


def test_a_reused_process_id_is_left_alone(backend, tmp_path):
    (tmp_path / "stale").mkdir()
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        DesktopFolder(tmp_path / "stale").record([Process(bystander.pid, "another boot/1")])
        backend.destroy("stale")
        bystander.communicate(b"\n")
    assert bystander.returncode == 0
    assert backend.names() == []


def test_a_sandbox_that_cannot_be_built_says_why(backend, monkeypatch):
    monkeypatch.setattr(bubblewrap, "desktop_arguments", lambda *_: ["--bind", "/absent", "/x"])
    with pytest.raises(DesktopError, match="/absent"):
        backend.start("one", SMALL)
    assert backend.names() == []


@pytest.mark.parametrize(("switch", "remedy"), [("1\n", "AppArmor restricts"), ("0\n", "sysctl")])
def test_a_failed_probe_comes_with_its_remedy(backend, tmp_path, monkeypatch, switch, remedy):
    (tmp_path / "switch").write_text(switch)
    monkeypatch.setattr(diagnosis, "_APPARMOR_SWITCH", tmp_path / "switch")
    monkeypatch.setattr(bubblewrap, "isolation_arguments", lambda: ["--bind", "/absent", "/x"])
    (failure,) = (found for found in backend.diagnose() if not found.ok)
    assert "/absent" in failure.detail
    assert remedy in failure.remedy


def test_a_missing_package_is_named_in_the_remedy(backend, monkeypatch):
    monkeypatch.setattr(diagnosis.bundle, "packages", lambda: ["openbox", "not-installed"])
    (failure,) = (found for found in backend.diagnose() if not found.ok)
    assert failure.remedy == "sudo apt-get install --no-install-recommends not-installed"
