"""A proxy lives exactly as long as its desktop."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.desktops.network import ALLOW, fetch, requests, spec
from tests.support.desktops.probing import eventually, shell
from tests.support.vms import cleared, libvirt_backend
from vmcontrol.backends.attach import AttachBackend
from vmcontrol.backends.libvirt.domain import domain_xml
from vmcontrol.backends.libvirt.machine import MachineFolder
from vmcontrol.backends.sandbox import SandboxBackend
from vmcontrol.backends.sandbox import backend as sandbox_module
from vmcontrol.errors import DesktopError
from vmcontrol.interfaces import Proxying
from vmcontrol.proxy import control, squid
from vmcontrol.proxy.folder import ProxyFolder

WORKER = f"""
import os, pathlib, sys
from vmcontrol.backends.sandbox import SandboxBackend
from vmcontrol.interfaces import DesktopSpec, NetworkRules
backend = SandboxBackend(pathlib.Path(sys.argv[1]), hosts_file=pathlib.Path(sys.argv[2]))
backend.start("one", DesktopSpec(1280, 800, network=NetworkRules("allowlist", {ALLOW})))
os.killpg(0, 9)
"""


@pytest.fixture
def sandbox(tmp_path, hosts_file):
    with cleared(SandboxBackend(tmp_path / "desktops", hosts_file=hosts_file)) as backend:
        yield backend


def remains(folder, processes):
    memory = list(Path("/dev/shm").glob(f"{folder.service}*"))
    return [
        *filter(Path.exists, [folder.desktop]),
        *memory,
        *(p for p in processes if p.is_running()),
    ]


def test_it_outlives_the_worker_is_revived_and_ends_with_the_desktop(
    sandbox, tmp_path, hosts_file, site
):
    url = f"http://shop.test:{site[0]}/"
    worker = [sys.executable, "-c", WORKER, tmp_path / "desktops", hosts_file]
    assert subprocess.run(worker, start_new_session=True).returncode == -9
    folder = ProxyFolder(tmp_path / "desktops/one")
    first = folder.processes()
    desktop = sandbox.attach("one")
    assert fetch(desktop, url) == "welcome"
    assert folder.processes() == first
    assert Path(f"/proc/{first[0].pid}").stat().st_uid != 0
    cursor = requests(sandbox, "one", 1)[1]

    first[1].kill()
    for process in first:
        process.wait()
    assert sandbox.requests("one", cursor) == ([], cursor)
    assert fetch(desktop, url) == "welcome"
    assert len(requests(sandbox, "one", 2)[0]) == 2

    second = folder.processes()
    desktop.close()
    sandbox.destroy("one")
    assert remains(folder, second) == []


def test_a_desktop_that_fails_to_start_leaves_no_proxy(sandbox, tmp_path, monkeypatch):
    folder, processes = ProxyFolder(tmp_path / "desktops/one"), []

    def fail(*_):
        processes.extend(eventually(lambda: len(found := folder.processes()) == 2 and found))
        raise DesktopError("no screen")

    monkeypatch.setattr(sandbox_module, "launch", fail)
    with pytest.raises(DesktopError, match="no screen"):
        sandbox.start("one", spec("allowlist"))
    assert remains(folder, processes) == []


def test_a_proxy_that_fails_to_start_leaves_no_desktop(sandbox, monkeypatch):
    monkeypatch.setattr(squid, "program", lambda: "/bin/false")
    with pytest.raises(DesktopError, match="proxy did not start: Squid ended with status 1"):
        sandbox.start("one", spec("allowlist"))
    assert sandbox.names() == []


def test_a_missing_squid_is_named(sandbox, monkeypatch):
    monkeypatch.setattr(squid, "PATH", os.devnull)
    with pytest.raises(DesktopError, match="Squid, which is not installed"):
        sandbox.start("one", spec("allowlist"))
    assert not control.diagnose().ok
    assert sandbox.room(spec("none")) is None


def test_an_entry_cannot_reach_the_configuration(sandbox):
    with pytest.raises(DesktopError, match="allowlist cannot be used"):
        sandbox.start("one", spec("allowlist", ("shop.test\nhttp_access allow all",)))
    assert sandbox.names() == []


def test_an_attached_machine_refuses_rules(tmp_path):
    backend = AttachBackend(tmp_path)
    assert not isinstance(backend, Proxying)
    with pytest.raises(DesktopError, match="no rules can be enforced"):
        backend.start("one", spec("none"))


@pytest.mark.slow
@pytest.mark.timeout(1500)
def test_rules_override_a_routed_machine_and_a_branch_has_its_own_proxy(tmp_path, hosts_file, site):
    url = f"http://shop.test:{site[0]}/"
    with cleared(libvirt_backend(tmp_path / "vms", hosts_file=hosts_file, network=True)) as backend:
        backend.start("first", spec("allowlist", ())).close()
        backend.destroy("first")
        trunk = backend.start("trunk", spec("allowlist"))
        assert backend.describe("trunk")["started_from"] == "saved memory"
        assert "default" not in shell(trunk, "ip route")
        assert "restrict=on" in domain_xml(MachineFolder(tmp_path / "vms/trunk").load(), tmp_path)
        assert fetch(trunk, url, "sudo") == "welcome"

        branch = backend.branch(backend.checkpoint("trunk"), "branch")
        assert fetch(trunk, url) == "welcome"
        folder = ProxyFolder(tmp_path / "vms/trunk")
        processes = folder.processes()
        trunk.close()
        backend.destroy("trunk")
        assert remains(folder, processes) == []
        assert fetch(branch, url) == "welcome"
        assert fetch(branch, f"http://other.test:{site[0]}/") == "403"
        assert [each.allowed for each in requests(backend, "branch", 2)[0]] == [True, False]
        branch.close()
