"""Every load here is bounded, at little more than the small cap that it is to pass."""

from contextlib import closing, suppress

import psutil
import pytest

from tests.support.desktops.probing import SMALL, eventually, running, shell
from vmcontrol.backends.sandbox import Cap, SandboxBackend
from vmcontrol.backends.sandbox.folder import DesktopFolder
from vmcontrol.errors import DesktopError

CAP = Cap(memory_mib=250, processes=150)
MEMORY, PROCESSES = "250 MiB of memory", "150 processes and threads"


def python(code):
    return f"python3 -c 'import ctypes, mmap, os, threading, time\n{code}\ntime.sleep(60)'"


def fill(mib, *folders):
    return "; ".join(f"head -c {mib}M /dev/zero > {folder}/fill" for folder in folders)


SEGMENT = """c = ctypes.CDLL(None); c.shmat.restype = ctypes.c_void_p
at = c.shmat(c.shmget(0, 260 << 20, 0o600), None, 0); ctypes.memset(at, 1, 260 << 20)"""
THREADS = "for _ in range(160): threading.Thread(target=time.sleep, args=[60]).start()"
MAPPING = "m = mmap.mmap(-1, 260 << 20)\nfor _ in range(260): m.write(bytes(1 << 20))"
NAMELESS = 'f = os.memfd_create("f")\nfor _ in range(260): os.write(f, bytes(1 << 20))'
OWN_MOUNT = f"mount -t tmpfs own /var/tmp && {fill(260, '/var/tmp')}; sleep 60"
LOADS = {
    "files in every folder": (fill(52, "~", "/tmp", "/var/tmp", "/run", "/dev/shm"), MEMORY),
    "processes": ("for i in $(seq 160); do sleep 60 & done", PROCESSES),
}
SLOW_LOADS = {
    "programs": (" & ".join([python('x = b"1" * (90 << 20)')] * 3), MEMORY),
    "threads": (python(THREADS), PROCESSES),
    "a shared mapping": (python(MAPPING), MEMORY),
    "a file with no name": (python(NAMELESS), MEMORY),
    "a System V segment": (python(SEGMENT), MEMORY),
    "a file system of its own": (f"unshare -rm sh -c '{OWN_MOUNT}'", MEMORY),
}


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    backend = SandboxBackend(tmp_path_factory.mktemp("desktops"), cap=CAP)
    yield backend
    for name in backend.names():
        backend.destroy(name)


@pytest.fixture(scope="module")
def neighbour(backend):
    with running(backend) as desktop:
        yield desktop


def overload(backend, desktop, command):
    try:
        with closing(desktop), suppress(DesktopError):
            desktop.guest.launch(command, shell=True)
            desktop.observe(pause=40)
        return backend.ending("greedy"), backend.explain("greedy")
    finally:
        backend.destroy("greedy")


@pytest.mark.parametrize(
    "load", [*LOADS, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW_LOADS)]
)
def test_a_desktop_that_passes_its_cap_ends_alone(backend, neighbour, load):
    command, cap = (LOADS | SLOW_LOADS)[load]
    found = overload(backend, backend.start("greedy", SMALL), command)
    assert found == ("capped", f"it passed its cap of {cap}")
    assert shell(neighbour, "echo well") == "well\n"


def test_nothing_else_in_dev_can_be_written(neighbour):
    assert "Read-only" in neighbour.guest.run("touch /dev/fill").stderr
    assert shell(neighbour, "echo gone > /dev/null && script -qc 'echo pty' /dev/null") == "pty\r\n"


@pytest.mark.slow
def test_memory_that_processes_share_counts_once(backend):
    forks = 'x = b"1" * (60 << 20)\nfor _ in range(3): os.fork()\nopen("/tmp/forked", "w")'
    with running(backend) as desktop:
        desktop.guest.launch(f"exec {python(forks)}", shell=True)
        eventually(lambda: desktop.guest.get_file("/tmp/forked") is not None)
        assert shell(desktop, "sleep 5; pgrep -cf 'os[.]fork'") == "8\n"


def watchers(init):
    wanted = ["/usr/bin/python3", "-BIS", "-", str(init.pid)]
    return [p for p in psutil.process_iter(["cmdline"]) if (p.info["cmdline"] or [])[:4] == wanted]


@pytest.mark.slow
def test_a_desktop_has_one_watcher_which_attaching_brings_back(tmp_path):
    backend = SandboxBackend(tmp_path, cap=CAP)
    backend.start("greedy", SMALL).close()
    init = DesktopFolder(tmp_path / "greedy").processes()[0]
    try:
        backend.attach("greedy").close()
        (watcher,) = watchers(init)
        watcher.kill()
        eventually(lambda: not watchers(init))
        assert overload(backend, backend.attach("greedy"), LOADS["processes"][0])[0] == "capped"
    finally:
        backend.destroy("greedy")
    eventually(lambda: not watchers(init))
