import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from tests.support.desktops.probing import SMALL, eventually, running, shell
from tests.support.desktops.vm_checks import (
    ON_REAL_GUESTS,
    copy_of_images,
    leftovers,
    qemus,
    replace,
)
from vmcontrol.backends.libvirt import forwarded_port, savefile
from vmcontrol.backends.libvirt.daemon import PrivateDaemon
from vmcontrol.backends.libvirt.domain import probe_xml
from vmcontrol.backends.libvirt.hypervisor import Hypervisor
from vmcontrol.backends.libvirt.kvm_probe import find_obstacle
from vmcontrol.errors import DesktopError, NoRoomError
from vmcontrol.images import ImageError, qcow
from vmcontrol.images.diagnosis import diagnose
from vmcontrol.interfaces import DesktopSpec

pytestmark = ON_REAL_GUESTS


@pytest.fixture(autouse=True)
def nothing_is_left(make_backend, tmp_path):
    yield
    assert leftovers(tmp_path / "vms") == []


@pytest.fixture
def images(tmp_path):
    return copy_of_images(tmp_path / "images")


def test_a_missing_image_says_how_to_get_it(make_backend, images):
    backend = make_backend(images=images)
    for name, cause in (("studio", "deskcraft image build studio"), ("x", "Images here: base")):
        with pytest.raises(ImageError, match=cause):
            backend.start("one", DesktopSpec(image=name))


@pytest.mark.parametrize(("same_size", "cause"), [(False, "changed its size"), (True, "qcow2")])
def test_a_corrupt_image_is_named(make_backend, images, same_size, cause):
    disk = images.folder("base") / "base.qcow2"
    replace(disk, b"nonsense", disk.stat().st_size * same_size)
    backend = make_backend(images=images)
    with pytest.raises(ImageError, match=f"'base' is damaged: .*{cause}.*--force base"):
        backend.start("one", SMALL, warm=False)
    assert [f.subject for f in diagnose(images) if not (f.ok or f.optional)] == ["Image base"]


def test_a_failed_boot_shows_the_end_of_the_serial_log(make_backend, images, tmp_path):
    disk = images.folder("base") / "base.qcow2"
    size = disk.stat().st_size
    disk.unlink()
    subprocess.run(["qemu-img", "create", "-qf", "qcow2", disk, "1G"], check=True)
    os.truncate(disk, size)
    with pytest.raises(DesktopError, match=r"(?s)did not start.*serial log ends.*/dev/vda"):
        make_backend(images=images).start("one", SMALL, warm=False)


def test_a_boot_has_a_deadline(make_backend):
    with pytest.raises(DesktopError, match=r"did not answer in 0\.1 s"):
        make_backend(boot_seconds=0.1).start("one", SMALL, warm=False)


def test_stale_saved_memory_is_named_and_made_anew(make_backend, backend, tmp_path):
    with running(backend):
        pass
    images = copy_of_images(tmp_path / "images")
    for memory in images.root.glob("base/warm/*/memory"):
        with memory.open("rb") as whole:
            replace(memory, whole.read(2**22))
    backend = make_backend(images=images)
    for expected in ("cold boot, as the saved memory was stale: libvirt", "saved memory"):
        assert shell(backend.start("one", SMALL), "echo well") == "well\n"
        assert backend.describe("one")["started_from"].startswith(expected)
        backend.destroy("one")


@pytest.mark.parametrize(
    ("owner", "stage"),
    [
        (qcow, "create_overlay"),
        (Hypervisor, "create"),
        (savefile, "served_as"),
        (Hypervisor, "restore"),
        (Hypervisor, "forwarded_port"),
        (forwarded_port, "make_unique"),
        (forwarded_port, "open_desktop"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_start_that_is_cut_after_any_stage_leaves_nothing(backend, monkeypatch, owner, stage):
    real = getattr(owner, stage)

    def and_then_fail(*arguments):
        real(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(owner, stage, and_then_fail)
    cold = stage in ("create_overlay", "create")
    with pytest.raises(KeyboardInterrupt):
        backend.start("one", SMALL, warm=not cold)
    assert backend.names() == []


def test_destroying_a_desktop_in_mid_boot_fails_its_start(backend, tmp_path):
    with ThreadPoolExecutor() as pool:
        starting = pool.submit(backend.start, "one", SMALL, warm=False)
        eventually(lambda: qemus(tmp_path / "vms/one"), 120)
        backend.destroy("one")
        assert isinstance(starting.exception(60), DesktopError)


def test_a_killed_qemu_is_the_cause(backend, tmp_path):
    desktop = backend.start("one", SMALL)
    assert backend.explain("one") == ""
    (qemu,) = qemus(tmp_path)
    qemu.kill()
    with pytest.raises(DesktopError):
        desktop.observe(pause=30)
    assert "QEMU crashed or was killed" in eventually(lambda: backend.explain("one"))
    with pytest.raises(DesktopError, match="QEMU crashed or was killed"):
        backend.attach("one")
    assert backend.ending("one") == "outside"
    backend.destroy("one")


def test_what_sudo_does_is_seen_and_a_reset_is_an_end_from_within(backend):
    desktop = backend.start("one", SMALL)
    began = time.monotonic()
    shell(desktop, "sleep 5; sudo cp /bin/echo /usr/local/bin/cat")
    shell(desktop, "echo | sudo tee -a /usr/lib/python3*/csv.py")
    found = desktop.guest.tampering(["cat", "ls"], ["csv", "json"], time.monotonic() - began)
    assert [path.rpartition("/")[2] for path in found.changed] == ["csv.py", "cat"]
    assert found.programs_came_or_went
    desktop.guest.launch("sleep 1; echo b | sudo tee /proc/sysrq-trigger", shell=True)
    with pytest.raises(DesktopError):
        desktop.observe(pause=120)
    assert backend.ending("one") == "inside"
    backend.destroy("one")


def test_a_desktop_goes_on_through_a_restart_of_libvirtd(backend, tmp_path):
    desktop = backend.start("one", SMALL)
    daemon = PrivateDaemon(tmp_path / "vms")
    first = daemon.process()
    first.kill()
    first.wait()
    assert shell(desktop, "echo kept > note; cat note") == "kept\n"
    assert shell(backend.attach("one"), "cat note") == "kept\n"
    backend.discard(backend.checkpoint("one"))
    second = daemon.process()
    backend.destroy("one")
    backend.shut_down()
    assert first != second
    assert not second.is_running()


def test_at_a_given_uri_other_domains_are_left_alone_and_an_outage_is_named(make_backend, tmp_path):
    theirs = PrivateDaemon(tmp_path / "theirs")
    hypervisor = Hypervisor("", theirs)
    # Named just as ours are.
    stranger, disk = uuid4(), tmp_path / "disk"
    disk.write_bytes(bytes(2**20))
    hypervisor.create(probe_xml(stranger, False, disk, tmp_path / "log"))
    try:
        backend = make_backend(uri=theirs.uri)
        backend.start("one", SMALL)
        assert PrivateDaemon(tmp_path / "vms").process() is None
        os.kill(theirs.process().pid, signal.SIGKILL)
        eventually(lambda: theirs.process() is None)
        assert "libvirtd does not answer" in backend.explain("one")
        with pytest.raises(DesktopError, match="libvirtd does not answer"):
            backend.destroy("one")
        theirs.ensure_running()
        for name in (*backend.names(), f"deskcraft-{stranger.hex[:16]}", str(stranger)):
            backend.destroy(name)
        backend.shut_down()
        assert hypervisor.trouble(stranger) == ""
    finally:
        hypervisor.destroy(stranger)
        theirs.stop()


def test_a_libvirt_on_another_host_is_refused(make_backend):
    with pytest.raises(DesktopError, match="not QEMU on this machine"):
        make_backend(uri="qemu+tcp://127.0.0.1:1/system").start("one", SMALL)


def test_memory_is_a_budget(make_backend):
    with pytest.raises(DesktopError, match="needs 2,048 MiB"):
        make_backend(memory_mib=1024).room(SMALL)
    backend = make_backend(memory_mib=3000)
    assert backend.room(SMALL) == 1
    with running(backend):
        assert backend.room(SMALL) == 0
        with pytest.raises(NoRoomError):
            backend.start("more", SMALL)
    assert backend.room(SMALL) == 1


def test_the_probe_passes_on_a_machine_that_runs(backend, tmp_path):
    hypervisor = Hypervisor("", PrivateDaemon(tmp_path / "vms"))
    assert find_obstacle(hypervisor, tmp_path / "vms/.new", kvm=False) == ""


def test_a_full_disk_is_the_cause(tmp_path, pytestconfig):
    in_own_mounts = ["unshare", "--user", "--map-root-user", "--mount", sys.executable, "-m"]
    command = [*in_own_mounts, "tests.vmcontrol.backends.libvirt.full_disk", tmp_path]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "all named\n"), done.stderr
