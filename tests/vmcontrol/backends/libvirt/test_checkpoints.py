import time

import pytest

from tests.support.desktops.probing import SMALL, shell, step
from tests.support.desktops.vm_checks import (
    ON_REAL_GUESTS,
    copy_of_images,
    finish_and_save,
    leftovers,
    replace,
)
from vmcontrol.errors import DesktopError
from vmcontrol.interfaces import Checkpointing

pytestmark = ON_REAL_GUESTS


def test_a_branch_has_the_unsaved_text_and_the_original_goes_on(backend, tmp_path):
    assert isinstance(backend, Checkpointing)
    assert "checkpoints" in backend.capabilities()
    original = backend.start("original", SMALL)
    original.guest.put_file("~/letter.txt", b"")
    original.guest.open_file("~/letter.txt")
    original.observe()
    # Written through and out of the guest's memory, so that only the saved disk has it.
    shell(original, "echo kept > early; sync; echo 1 | sudo tee /proc/sys/vm/drop_caches")
    step(original, "type", text="Dear 王, unsaved")
    checkpoint = backend.checkpoint("original")
    assert original.guest.get_file("~/letter.txt") == b""
    assert finish_and_save(original, " original") == "Dear 王, unsaved original"
    shell(original, "echo changed > early; touch late; sync")

    branch = backend.branch(checkpoint, "branch")
    assert backend.describe("branch")["started_from"] == f"checkpoint {checkpoint}"
    assert shell(branch, "cat early letter.txt; ls late") == "kept\n"
    assert finish_and_save(branch, " branch") == "Dear 王, unsaved branch"
    assert original.guest.get_file("~/letter.txt").decode().endswith("original")
    for desktop in (original, branch):
        before, guest_time = time.time(), float(shell(desktop, "date +%s.%N"))
        assert before - 3 < guest_time < time.time() + 3

    second = backend.checkpoint("branch")
    for name in ("original", "branch"):
        backend.destroy(name)
    backend.discard(checkpoint)
    assert shell(backend.branch(second, "twig"), "cat letter.txt").endswith("branch")
    backend.destroy("twig")
    backend.collect(unused_seconds=0)
    assert leftovers(tmp_path / "vms") == []


def test_checkpoints_keep_to_their_budget(make_backend):
    roomy = make_backend()
    desktop = roomy.start("one", SMALL)
    first = roomy.checkpoint("one")
    size = roomy.checkpoints()[0].size_bytes
    with pytest.raises(DesktopError, match="whole budget"):
        make_backend(checkpoint_bytes=size // 2).checkpoint("one")
    assert [state.name for state in roomy.checkpoints()] == [first]
    second = make_backend(checkpoint_bytes=size * 3 // 2).checkpoint("one")
    assert [state.name for state in roomy.checkpoints()] == [second]
    with pytest.raises(DesktopError, match="may have been collected"):
        roomy.branch(first, "late")
    assert roomy.names() == ["one"]
    assert shell(desktop, "echo well") == "well\n"


def test_a_checkpoint_outlives_its_image_but_not_damage(make_backend, tmp_path):
    images = copy_of_images(tmp_path / "images")
    backend = make_backend(images=images)
    backend.start("one", SMALL).guest.put_file("~/note", b"mine")
    checkpoint = backend.checkpoint("one")
    backend.destroy("one")
    images.remove("base")
    assert backend.branch(checkpoint, "two").guest.get_file("~/note") == b"mine"
    backend.destroy("two")
    memory = tmp_path / "vms/.checkpoints" / checkpoint / "memory"
    with memory.open("rb") as whole:
        beginning = whole.read(2**22)
    for content, cause in ((beginning, "libvirt"), (b"nonsense", "memory file is damaged")):
        replace(memory, content)
        with pytest.raises(DesktopError, match=f"{checkpoint} cannot be used: .*{cause}"):
            backend.branch(checkpoint, "three")
    backend.discard(checkpoint)
    assert leftovers(tmp_path / "vms") == []
