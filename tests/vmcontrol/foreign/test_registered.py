"""A qcow2 that boots by itself, on real libvirt, with Xorg on QEMU's display."""

import random

import pytest

from tests.support.desktops import hard_text
from tests.support.desktops.foreign_disk import bootable_disk
from tests.support.desktops.probing import SMALL, Probe, act, eventually, shell, step
from tests.support.vms import cleared
from vmcontrol.backends.libvirt import LibvirtBackend
from vmcontrol.images import ImageStore
from vmcontrol.interfaces import DesktopSpec

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

# Still more characters than there are spare keys, but emulation is slow at each new one.
TEXT = hard_text.TEXT.replace(hard_text.CJK, hard_text.CJK[:100])


@pytest.fixture
def images(tmp_path):
    return ImageStore(tmp_path / "images")


@pytest.fixture
def backend(tmp_path, images):
    with cleared(LibvirtBackend(tmp_path / "vms", images)) as backend:
        yield backend


@pytest.mark.parametrize(("boot", "bus"), [("bios", "virtio"), ("uefi", "sata")])
def test_a_registered_disk_boots_and_takes_exact_input(backend, images, boot, bus):
    disk = bootable_disk()
    written_at = disk.stat().st_mtime_ns
    images.register("brought", disk, boot=boot, disk_bus=bus, memory_mib=1024, cpus=1)
    desktop = backend.start("one", DesktopSpec(SMALL.width, SMALL.height, "brought"))
    assert desktop.size == (SMALL.width, SMALL.height)
    assert shell(desktop, "[ -d /sys/firmware/efi ] && echo uefi || echo bios") == f"{boot}\n"

    desktop.guest.put_file("~/typed.txt", b"")
    desktop.guest.launch("mousepad ~/typed.txt")
    eventually(lambda: desktop.guest.activate_window("typed.txt"), 300)
    desktop.observe()
    assert act(desktop, "type", text=TEXT).typed == len(TEXT)
    step(desktop, "key", text="ctrl+s")
    assert desktop.guest.get_file("~/typed.txt").decode() == TEXT

    desktop = backend.attach("one")
    probe = Probe(desktop, "paint")
    points = [[0, 0], [1279, 0], [1279, 799], [0, 799], [1, 1], [641, 397]]
    for point in points:
        act(desktop, "left_click", coordinate=point)
    act(desktop, "key", text="ctrl+<", repeat=50)
    events = probe.events()
    assert [e["at"] for e in events if e["kind"] == "down"] == points
    assert sum(e["kind"] == "key_down" and e["key"] == "less" for e in events) == 50
    image = desktop.observe().image
    assert image.crop((100, 100, 200, 200)).getcolors() == [(10_000, (255, 0, 0))]
    assert image.crop((200, 0, 600, 800)).getcolors() == [(320_000, (255, 255, 255))]

    content = random.Random(0).randbytes(2**20)
    desktop.guest.put_file("~/blob", content)
    assert desktop.guest.get_file("~/blob") == content

    backend.destroy("one")
    assert backend.names() == []
    assert disk.stat().st_mtime_ns == written_at
