import multiprocessing
import os
import signal
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.desktops.foreign_machines import PASSWORD, SandboxMachine
from tests.support.desktops.probing import SMALL, Probe, act, eventually, shell, step
from vmcontrol.backends.attach import AttachBackend
from vmcontrol.errors import DesktopError, GuestCommandError, NoRoomError
from vmcontrol.interfaces import CommandResult, DesktopSpec
from vmcontrol.processes import Process
from vmcontrol.rfb.messages import handshake

ANY = DesktopSpec()


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    with SandboxMachine(tmp_path_factory.mktemp("machine")) as machine:
        yield machine.switch_on()


@pytest.fixture
def idle_machine(tmp_path):
    with SandboxMachine(tmp_path / "idle") as machine:
        yield machine


@pytest.fixture
def backend(tmp_path):
    return AttachBackend(tmp_path / "machines")


@pytest.fixture
def desktop(backend, machine):
    backend.add(machine.settings())
    desktop = backend.start("one", ANY)
    yield desktop
    desktop.close()


def endless_reset(tmp_path):
    """The command, and a way to wait for the child that it starts."""
    note = tmp_path / "pid"

    def child():
        return Process.find(int(eventually(lambda: note.exists() and note.read_text())))

    return f"sleep 600 & echo $! > {note}; wait", child


def test_any_text_arrives_exactly(desktop):
    text = '<a href="u">É</a>\tß Ж 😀 e\u0301\n' + "".join(chr(0x4E00 + 7 * n) for n in range(120))
    assert desktop.size == (SMALL.width, SMALL.height)
    desktop.guest.put_file("~/笔记.txt", b"")
    desktop.guest.open_file("~/笔记.txt")
    desktop.observe()
    assert act(desktop, "type", text=text).typed == len(text)
    assert step(desktop, "key", text="ctrl+s").settled
    assert desktop.guest.get_file("~/笔记.txt").decode() == text


def test_a_click_lands_exactly_and_its_slow_reaction_is_awaited(desktop):
    probe = Probe(desktop, "compute")
    observation = step(desktop, "left_click", coordinate=[1279, 1], text="shift")
    assert observation.image.getpixel((150, 150)) == (255, 0, 0)
    assert [(e["at"], e["state"]) for e in probe.events("down")] == [([1279, 1], 1)]
    probe.close()


def test_commands_are_spared_the_habits_of_the_guest_server(desktop):
    guest = desktop.guest
    command = r"sleep 600 & printf 'a\377\r\n'; exit 3"
    assert guest.run(command, shell=True) == CommandResult("a\ufffd\r\n", "", 3)
    with pytest.raises(GuestCommandError, match=r"timed out after 0\.1 s"):
        guest.run("sleep 600", timeout=0.1)
    with pytest.raises(GuestCommandError, match="not a regular file"):
        guest.get_file("/tmp")
    assert not guest.activate_window("no such window")


def test_a_machine_serves_one_desktop_at_a_time(desktop, backend, tmp_path):
    elsewhere = AttachBackend(tmp_path / "machines")
    assert (elsewhere.names(), elsewhere.room(ANY)) == (["one"], 0)
    for spec in (ANY, DesktopSpec(image="lab")):
        with pytest.raises(NoRoomError, match="is in use"):
            elsewhere.start("two", spec)
    with pytest.raises(DesktopError, match="'one' is using 'lab'"):
        elsewhere.remove("lab")
    elsewhere.destroy("one")
    successor = elsewhere.start("one", ANY)
    with pytest.raises(DesktopError, match="has been destroyed"):
        desktop.guest.run("touch ~/late")
    assert successor.guest.get_file("~/late") is None
    successor.close()


def test_the_password_is_only_in_a_private_file(desktop, backend, machine, tmp_path):
    told = [backend.describe("one"), backend.images(), backend.diagnose(), machine.settings()]
    assert backend.describe("one") == {"machine": "lab", "reset": "no"}
    assert PASSWORD not in repr(told)
    (record,) = [
        path
        for path in (tmp_path / "machines").rglob("*")
        if path.is_file() and PASSWORD.encode() in path.read_bytes()
    ]
    assert stat.S_IMODE(record.stat().st_mode) == 0o600


@pytest.mark.parametrize(("password", "cause"), [("", "wants a"), ("wrong", "refused the")])
def test_a_wrong_password_fails_without_a_second_try(backend, machine, password, cause):
    backend.add(machine.settings(password=password))
    with pytest.raises(DesktopError, match=f"'lab' did not start: the screen {cause} password"):
        backend.start("one", ANY)
    assert backend.names() == []


def test_a_start_waits_for_the_machine_that_its_reset_switches_on(backend, idle_machine, tmp_path):
    backend.add(idle_machine.settings(reset=f"touch {tmp_path}/asked"))
    with ThreadPoolExecutor() as pool:
        starting = pool.submit(backend.start, "one", ANY)
        eventually((tmp_path / "asked").exists)
        with pytest.raises(DesktopError, match="not finished starting"):
            backend.attach("one")
        idle_machine.switch_on()
        desktop = starting.result(120)
    assert (shell(desktop, "echo up"), backend.explain("one")) == ("up\n", "")
    idle_machine.switch_off()
    with pytest.raises(DesktopError):
        desktop.observe()
    assert idle_machine.guest in backend.explain("one")


def test_a_machine_that_stays_off_fails_at_its_deadline(backend, idle_machine):
    backend.add(idle_machine.settings(ready_seconds=0.1))
    with pytest.raises(DesktopError, match=rf"not ready in 0\.1 s.*{idle_machine.guest}.*refused"):
        backend.start("one", ANY)
    assert backend.room(ANY) == 1


def test_a_failed_reset_lends_nothing_and_the_others_go_first(backend, machine, idle_machine):
    backend.add(
        idle_machine.settings("a", reset=rf"printf 'no\a snapshot for {PASSWORD}' >&2; exit 4")
    )
    backend.add(machine.settings("b"))
    with pytest.raises(DesktopError, match=r"'a'.*status 4: no snapshot for \*\*\*$"):
        backend.start("one", ANY)
    assert backend.names() == []
    assert [found.ok for found in backend.diagnose()] == [False, True]
    backend.start("one", ANY).close()
    assert backend.describe("one")["machine"] == "b"


def test_a_reset_gets_no_model_key(backend, machine, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    backend.add(machine.settings(reset='echo "key ${ANTHROPIC_API_KEY:+present}."; false'))
    with pytest.raises(DesktopError, match=r"key \.$"):
        backend.start("one", ANY)


@pytest.mark.parametrize(("seconds", "cause"), [(1, "did not end in 1 s"), (600, "destroyed")])
def test_a_reset_is_ended_at_its_limit_or_by_a_destroy(backend, machine, tmp_path, seconds, cause):
    command, find_child = endless_reset(tmp_path)
    backend.add(machine.settings(reset=command, reset_seconds=seconds))
    with ThreadPoolExecutor() as pool:
        starting = pool.submit(backend.start, "one", ANY)
        child = find_child()
        if cause == "destroyed":
            backend.destroy("one")
        assert cause in str(starting.exception(60))
    child.wait()
    assert backend.room(ANY) == 1


def start_one(state_dir):
    AttachBackend(state_dir).start("one", ANY)


def test_a_crash_during_a_reset_leaves_the_machine_unusable_until_the_next(
    backend, machine, tmp_path
):
    command, find_child = endless_reset(tmp_path)
    backend.add(machine.settings(reset=command))
    starter = multiprocessing.get_context("spawn").Process(
        target=start_one, args=(tmp_path / "machines",)
    )
    starter.start()
    child = find_child()
    os.kill(starter.pid, signal.SIGKILL)
    starter.join()
    assert backend.room(ANY) == 0
    with pytest.raises(DesktopError, match="not finished starting"):
        backend.attach("one")
    backend.destroy("one")
    child.wait()
    assert backend.room(ANY) == 1


def test_borrowing_takes_the_machine_but_is_no_orphan_to_sweep_up(backend, machine):
    backend.add(machine.settings())
    with backend.borrow("lab"):
        assert (backend.names(), backend.room(ANY)) == ([], 0)
    assert backend.room(ANY) == 1


def test_any_machine_can_do_only_what_all_can(backend, machine, idle_machine):
    backend.add(machine.settings("a", capabilities={"sudo", "network"}))
    backend.add(idle_machine.settings("b", capabilities={"sudo"}))
    assert (backend.capabilities("a"), backend.capabilities()) == ({"sudo", "network"}, {"sudo"})


def test_missing_and_damaged_machines_are_named(backend, machine, tmp_path):
    with pytest.raises(DesktopError, match="deskcraft machine add"):
        backend.room(ANY)
    backend.add(machine.settings())
    with pytest.raises(DesktopError, match=r"no machine 'lba'\. Machines here: lab"):
        backend.room(DesktopSpec(image="lba"))
    (tmp_path / "machines/lab/machine.json").write_text("{")
    assert "damaged" in backend.images()[0].problem
    with pytest.raises(DesktopError, match="damaged"):
        backend.start("one", DesktopSpec(image="lab"))
    backend.remove("lab")
    assert backend.images() == []


def test_a_screen_of_another_display_is_refused(backend, machine, idle_machine, monkeypatch):
    monkeypatch.setattr("vmcontrol.foreign.desktop._RESIZE_SECONDS", 0)
    idle_machine.switch_on(DesktopSpec(800, 600))
    backend.add(machine.settings(vnc=idle_machine.vnc, ready_seconds=0.1))
    with pytest.raises(DesktopError, match="screen of 800x600, but the guest server's is 1280x800"):
        backend.start("one", ANY)


@pytest.mark.parametrize("minor", [3, 7])
def test_the_password_is_accepted_in_older_versions(machine, minor):
    with machine.settings().connect_screen() as channel, channel.makefile("rb") as stream:

        def read_as_if_older(count):
            return stream.read(count).replace(b"RFB 003.008", b"RFB 003.00%d" % minor)

        assert handshake(read_as_if_older, channel.sendall, password=PASSWORD) == (1280, 800)
