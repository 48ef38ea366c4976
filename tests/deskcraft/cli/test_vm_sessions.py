import pytest

from tests.support.commands import exported, rows
from tests.support.desktops.vm_checks import leftovers
from tests.support.installation import Installation
from tests.support.vms import vm_environment
from vmcontrol.backends.libvirt.daemon import PrivateDaemon

ON_A_VM = ["run", "starter", "--agent", "solution", "--desktop", "libvirt", "--json"]


@pytest.fixture
def site(tmp_path):
    """A home whose path is too long for a socket, and awkward in XML and QEMU's options."""
    home = tmp_path / ("my <data>, 100% é & " + "x" * 60)
    yield Installation(home, vm_environment(DESKCRAFT_SESSIONS="2"))
    assert leftovers(home / "vms") == []
    assert PrivateDaemon(home / "vms").process() is None


@pytest.mark.timeout(1500)
def test_a_session_runs_on_a_real_guest(site, tmp_path):
    (row,) = rows(site.cli(*ON_A_VM, "--task", "04-collect-errors"))
    assert row["outcome"] == "passed", row
    (session,) = exported(site, tmp_path / "out")
    (ready,) = (event for event in session["events"] if event["kind"] == "desktop_ready")
    assert ready["desktop"]["image"] == "base"
    assert ready["desktop"]["acceleration"] in ("KVM", "emulation")


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_every_starter_solution_passes_on_a_real_guest(site):
    results = rows(site.cli(*ON_A_VM))
    assert len(results) == 10
    assert [row for row in results if row["outcome"] != "passed"] == []
