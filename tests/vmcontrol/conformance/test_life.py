import multiprocessing
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from tests.support.desktops.probing import SMALL, Probe, act, eventually
from vmcontrol.backends.attach import AttachBackend
from vmcontrol.errors import DesktopError
from vmcontrol.interfaces import DesktopSpec


def start_and_die(make_backend, state_dir):
    os.setsid()
    make_backend(state_dir).start("left", SMALL).guest.put_file("~/note", b"still here")
    os.killpg(0, signal.SIGKILL)


def test_a_desktop_outlives_the_process_group_that_started_it(make_backend, backend, tmp_path):
    spawn = multiprocessing.get_context("spawn")
    starter = spawn.Process(target=start_and_die, args=(make_backend, tmp_path / "desktops"))
    starter.start()
    starter.join()
    assert starter.exitcode == -signal.SIGKILL
    assert backend.names() == ["left"]
    assert backend.attach("left").guest.get_file("~/note") == b"still here"
    backend.destroy("left")
    assert backend.names() == []


def test_attaching_cuts_the_old_connection_and_releases_what_it_held(backend):
    old = backend.start("one", SMALL)
    probe = Probe(old)
    act(old, "mouse_move", coordinate=[40, 50])
    act(old, "left_mouse_down")
    with ThreadPoolExecutor() as pool:
        holding = pool.submit(act, old, "hold_key", text="ctrl+shift", duration=60)
        eventually(lambda: probe.events("key_down"))
        probe.desktop = new = backend.attach("one")
        assert isinstance(holding.exception(30), DesktopError)
    with pytest.raises(DesktopError):
        act(old, "type", text="stale")
    act(new, "key", text="x")
    presses = [e for e in probe.events("key_down") if not e["key"].endswith("_L")]
    assert [(e["key"], e["state"], e["at"]) for e in presses] == [("x", 0, [40, 50])]


def test_closing_leaves_the_desktop_running(backend):
    first = backend.start("one", SMALL)
    before = first.observe().image
    first.close()
    first.close()
    with pytest.raises(DesktopError, match="closed"):
        first.observe()
    assert backend.attach("one").observe().image.tobytes() == before.tobytes()


def test_everything_on_a_dead_desktop_is_a_desktop_error(backend):
    desktop = backend.start("one", SMALL)
    feed = desktop.changes()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(act, desktop, "wait", duration=60)
        running = pool.submit(desktop.guest.run, "sleep 60")
        desktop.guest.launch("sleep 0.2; kill -9 -1", shell=True)
        assert isinstance(waiting.exception(30), DesktopError)
        running.exception(30)
    assert backend.names() == ["one"]
    with pytest.raises(DesktopError):
        backend.attach("one")
    for call in (
        desktop.check_alive,
        desktop.observe,
        lambda: feed.read(1),
        lambda: act(desktop, "left_click"),
        lambda: desktop.guest.run("true"),
        lambda: desktop.guest.get_file("~/x"),
    ):
        with pytest.raises(DesktopError):
            call()
    backend.destroy("one")
    assert backend.names() == []


def test_desktops_are_apart_and_a_name_is_taken_once(backend):
    one, two = backend.start("one", SMALL), backend.start("two", SMALL)
    one.guest.put_file("~/mine", b"1")
    with pytest.raises(DesktopError, match="exists"):
        backend.start("one", SMALL)
    assert two.guest.get_file("~/mine") is None
    backend.destroy("two")
    backend.destroy("two")
    assert backend.names() == ["one"]
    assert one.guest.get_file("~/mine") == b"1"


@pytest.mark.parametrize("name", ["", "..", "../x", "Upper", "a" * 65, "line\n"])
def test_a_bad_name_is_refused(backend, name):
    with pytest.raises(DesktopError, match="cannot name a desktop"):
        backend.start(name, SMALL)
    backend.destroy(name)
    assert backend.names() == []


def test_an_impossible_screen_is_refused(backend):
    with pytest.raises(DesktopError, match="100000x0"):
        backend.start("one", DesktopSpec(100_000, 0))
    assert backend.names() == []


def test_attaching_to_an_unknown_name_says_so(backend):
    with pytest.raises(DesktopError, match="no desktop named 'ghost'"):
        backend.attach("ghost")


# With no machine there is nothing to diagnose. test_attach.py covers the rest.
@pytest.mark.not_on("attached")
def test_this_machine_is_diagnosed_as_fit(backend):
    assert {found.ok for found in backend.diagnose() if not found.optional} == {True}


def test_a_backend_says_whether_a_desktop_was_ended_from_within(backend):
    desktop = backend.start("one", SMALL)
    with closing(desktop), suppress(DesktopError):
        desktop.guest.launch("kill $(pidof Xtigervnc)", shell=True)
        desktop.observe(pause=120)
    assert backend.ending("one") == ("unknown" if isinstance(backend, AttachBackend) else "inside")
    backend.destroy("one")
    assert backend.ending("one") == "outside"
