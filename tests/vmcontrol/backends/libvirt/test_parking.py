from threading import Event

import pytest

from tests.support.desktops.network import HOSTS, fetch, requests, serving, spec
from tests.support.desktops.probing import SMALL, eventually, shell, step
from tests.support.desktops.vm_checks import ON_REAL_GUESTS, finish_and_save, leftovers, qemus
from tests.support.vms import cleared, libvirt_backend
from vmcontrol.backends.libvirt import hypervisor
from vmcontrol.errors import DesktopError, NoRoomError

pytestmark = ON_REAL_GUESTS


def test_a_parked_desktop_gives_its_room_back_and_returns_as_it_was(tmp_path):
    (hosts := tmp_path / "hosts").write_text(HOSTS)
    made = libvirt_backend(tmp_path / "vms", memory_mib=3000, hosts_file=hosts)
    with cleared(made) as backend, serving() as (port, _):
        desktop = backend.start("away", spec("allowlist"))
        assert fetch(desktop, f"http://shop.test:{port}/") == "welcome"
        desktop.guest.put_file("~/letter.txt", b"")
        desktop.guest.open_file("~/letter.txt")
        desktop.observe()
        step(desktop, "type", text="Unsaved")
        assert backend.room(SMALL) == 0
        backend.park("away")
        assert "has ended" in backend.explain("away")

        backend.start("other", SMALL)
        with pytest.raises(NoRoomError):
            backend.attach("away")
        backend.destroy("other")
        back = backend.attach("away")
        assert backend.room(SMALL) == 0
        assert finish_and_save(back, " and back") == "Unsaved and back"
        assert fetch(back, f"http://shop.test:{port}/") == "welcome"
        assert len(requests(backend, "away", 2)[0]) == 2

        backend.park("away")
        backend.destroy("away")
        assert leftovers(tmp_path / "vms") == []


def test_a_desktop_goes_on_where_a_restore_hangs(backend, tmp_path, monkeypatch):
    desktop = backend.start("away", SMALL)
    desktop.guest.put_file("~/work", b"kept")
    connection = hypervisor.bindings().virConnect
    restore, let_go = connection.restoreFlags, Event()

    def hang(*arguments):
        restore(*arguments)
        let_go.wait(600)

    monkeypatch.setattr(connection, "restoreFlags", hang)
    monkeypatch.setattr(hypervisor, "_RESTORE_SECONDS", 3)
    with pytest.raises(DesktopError, match="not parked: libvirt did not restore it in 3 s"):
        backend.park("away")
    let_go.set()
    assert shell(backend.attach("away"), "cat ~/work") == "kept"
    eventually(lambda: len(qemus(tmp_path / "vms")) == 1)
    assert not list((tmp_path / "vms/away").rglob("memory"))
