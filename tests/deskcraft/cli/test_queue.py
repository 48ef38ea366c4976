"""`deskcraft run` on backends that have room for one desktop."""

import pytest

from tests.support.commands import exported
from tests.support.desktops.foreign_machines import SandboxMachine
from tests.support.installation import Installation
from tests.support.tasks import output_is, task, write_pack
from tests.support.vms import vm_environment
from vmcontrol.backends.attach import AttachBackend
from vmcontrol.interfaces import DesktopSpec

pytestmark = pytest.mark.slow


def take_turns(site, folder):
    """Check that the two sessions passed one after the other, and give their `desktop_ready`."""
    sessions = sorted(exported(site, folder), key=lambda session: session["task"])
    assert [session["outcome"] for session in sessions] == ["passed", "passed"]
    first, second = ({event["kind"]: event for event in each["events"]} for each in sessions)
    assert first["session_ended"]["at"] < second["desktop_ready"]["at"]
    assert "recovered" not in first | second
    return second["desktop_ready"]


@pytest.mark.timeout(1500)
def test_sessions_take_turns_on_virtual_machines_of_their_packs_image(tmp_path):
    site = Installation(tmp_path / "home", vm_environment(DESKCRAFT_VM_MEMORY_MIB="2048"))
    as_root = task(evaluator=output_is("sudo -n id -u", "0\n"))
    tasks = {"a": as_root, "b": as_root, "c": task(image="absent")}
    pack = write_pack(tmp_path / "pack", pack={"image": "base"}, **tasks)
    said = site.cli("run", pack, "--agent", "noop", "--desktop", "libvirt").stderr
    assert "there is no image 'absent'" in said
    facts = take_turns(site, tmp_path / "out")["desktop"]
    assert facts["build"] in site.cli("doctor").stdout
    assert said.count("emulated") == (facts["acceleration"] == "emulation")


def test_sessions_take_turns_on_an_attached_machine_which_keeps_its_size(site, tmp_path):
    pack = write_pack(tmp_path / "pack", pack={"image": "studio"}, a=task(), b=task())
    run = ["run", pack, "--agent", "noop", "--desktop", "attach"]
    assert "deskcraft machine add" in site.cli(*run, status=2).stderr
    with SandboxMachine(tmp_path / "machine") as machine:
        AttachBackend(site.home / "machines").add(
            machine.switch_on(DesktopSpec(800, 600)).settings()
        )
        site.cli(*run)
    ready = take_turns(site, tmp_path / "out")
    assert (ready["desktop"]["machine"], ready["size"]) == ("lab", [800, 600])
