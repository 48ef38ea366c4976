"""Real windows, on each backend."""

from pathlib import Path

import pytest

from tests.support.desktops.probing import eventually, running, step
from tests.support.vms import BACKENDS, cleared
from vmcontrol.backends.sandbox import SandboxBackend
from vmcontrol.errors import DesktopError
from vmcontrol.targets import Found, find_target, lookup


@pytest.fixture(scope="module", params=BACKENDS)
def desktop(request, tmp_path_factory):
    with cleared(request.param(tmp_path_factory.mktemp("d"))) as backend, running(backend) as made:
        made.guest.put_file("/tmp/window.py", Path(__file__).with_name("window.py").read_bytes())
        open_window(made, "Below", 100, 100, "Delete")
        open_window(made, "Above", 300, 100, "Keep")
        yield made


def open_window(desktop, title, x, y, label, *environment):
    desktop.guest.launch(["env", *environment, "python3", "/tmp/window.py", title, label])
    eventually(lambda: desktop.guest.activate_window(title), 120)
    # With gravity 10, the place is that of the inside of the frame.
    desktop.guest.run(["wmctrl", "-r", title, "-e", f"10,{x},{y},-1,-1"])
    desktop.observe()


def look(desktop, at):
    return find_target(desktop.guest, at, label=True)


def test_the_window_on_top_answers(desktop):
    desktop.guest.activate_window("Above")
    desktop.observe()
    assert look(desktop, (150, 120)) == Found(
        "below", "Delete", "push button", (100, 100, 500, 150)
    )
    assert look(desktop, (400, 120)).label == "Keep"
    step(desktop, "left_click", coordinate=[150, 220])
    step(desktop, "mouse_move", coordinate=[400, 120])
    assert look(desktop, "pointer").label == "Delete"


@pytest.mark.parametrize(
    ("at", "program"), [((150, 88), "below"), ((1000, 500), "desktop"), ((600, 790), "desktop")]
)
def test_title_bars_belong_to_their_program_and_the_rest_to_the_desktop(desktop, at, program):
    assert find_target(desktop.guest, at, label=False) == Found(program)


def test_a_description_serves_and_no_label_is_a_doubt(desktop):
    assert look(desktop, (150, 170)).label == "Erase all"
    assert look(desktop, (150, 220)).doubt == "the control has no label"
    assert "title bar" in look(desktop, (150, 88)).doubt


def test_a_field_keeps_its_content_and_return_presses_the_default(desktop):
    step(desktop, "left_click", coordinate=[150, 320])
    step(desktop, "type", text="hunter2")
    for at in ((150, 270), (150, 320), (480, 320)):
        assert "hunter" not in repr(found := look(desktop, at))
        assert found.box
    focus = look(desktop, "focus")
    assert (focus.program, focus.label, focus.doubt) == ("below", "Purchase", "")


def test_an_open_menu_answers_and_not_the_button_beneath(desktop):
    step(desktop, "right_click", coordinate=[150, 270])
    step(desktop, "key", text="End")
    chosen = look(desktop, "focus")
    covering = look(desktop, (200, 375))
    step(desktop, "key", text="Escape")
    assert (chosen.program, chosen.label, chosen.doubt) == ("below", "Insert Emoji", "")
    assert (covering.program, covering.role, covering.doubt) == ("below", "menu item", "")
    assert look(desktop, (200, 375)).label == "Purchase"


def test_the_file_managers_question(desktop):
    desktop.guest.put_file("~/Documents/old.txt", b"")
    desktop.guest.open_file("~/Documents")
    desktop.observe()
    step(desktop, "key", text="ctrl+a")
    step(desktop, "key", text="shift+Delete")
    found = look(desktop, "focus")
    step(desktop, "key", text="Escape")
    desktop.guest.close_window("Documents")
    desktop.observe()
    assert (found.program, found.label) == ("pcmanfm", "Yes")


def test_a_program_without_a_tree_is_a_doubt(desktop):
    open_window(desktop, "Mute", 800, 100, "Delete", "NO_AT_BRIDGE=1")
    assert look(desktop, (850, 120)) == Found("mute", doubt="the program has no accessibility tree")


@pytest.mark.slow
def test_a_program_that_hangs_is_a_doubt(desktop):
    open_window(desktop, "Frozen", 800, 420, "Delete")
    desktop.guest.run(["pkill", "-STOP", "-f", "window.py Frozen"])
    found, other = look(desktop, (850, 440)), look(desktop, (150, 120))
    desktop.guest.run(["pkill", "-KILL", "-f", "window.py Frozen"])
    assert (found.program, found.label, bool(found.doubt)) == ("frozen", "", True)
    assert other.label == "Delete"


def test_a_lookup_that_runs_out_of_time_is_a_doubt(desktop, monkeypatch):
    monkeypatch.setattr(lookup, "LOOKUP_SECONDS", 0.001)
    assert "timed out" in look(desktop, (150, 120)).doubt


def test_a_desktop_that_is_gone_is_an_error(tmp_path):
    with running(SandboxBackend(tmp_path)) as gone:
        pass
    with pytest.raises(DesktopError):
        look(gone, "focus")
