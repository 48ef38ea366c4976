"""Snippets give the X events that real pyautogui gives in the same desktop.

The snippets are our own, after the idioms of OSWorld's agents.
"""

import pytest

from tests.support.desktops.probing import Probe, act, running
from tests.support.desktops.snippets import run_snippet
from tests.support.vms import cleared
from vmcontrol.backends.sandbox import SandboxBackend

pytestmark = pytest.mark.slow

START = [400, 300]
# Debian's pyperclip would choose GTK, whose bindings the desktop may lack.
PREFIX = """
import pyautogui, pyperclip, time
pyautogui.FAILSAFE = False
pyperclip.set_clipboard("xclip")
"""
SNIPPETS = [
    "pyautogui.click(200, 150)",
    "import pyautogui; pyautogui.click(x=640.6, y=360.2, button='left')",
    "pyautogui.click((300, 200)); pyautogui.click([10, 20, 101, 41])",
    "pyautogui.moveTo(500, 400)\npyautogui.click()\npyautogui.click()",
    "pyautogui.click(x=90, y=70, clicks=2, interval=0.1, duration=0.2)",
    "pyautogui.click(90, 70, 4); pyautogui.click(95, 75, clicks=2, button='right', interval=0.3)",
    "pyautogui.doubleClick(700, 100, button='left'); pyautogui.tripleClick()",
    "pyautogui.rightClick(x=20, y=700); pyautogui.middleClick(30, 710); pyautogui.leftClick(y=5)",
    "pyautogui.click(50, 60, button='secondary'); pyautogui.click(button='MIDDLE')",
    "pyautogui.click(5000, -40); pyautogui.moveTo(-3, 9000)",
    "pyautogui.moveTo(x = 100, y = 100, duration=0.5, tween=pyautogui.easeInOutQuad)",
    "pyautogui.moveRel(25, -40); pyautogui.move(-10.9, 0); pyautogui.move(0, 0); pyautogui.click()",
    "pyautogui.moveTo(100, 100)\npyautogui.dragTo(960, 540, duration=0.5)",
    "pyautogui.moveTo(50, 50, _pause=False); pyautogui.dragTo(300, 80, 1., button='left'); "
    "pyautogui.mouseUp()",
    "pyautogui.dragTo(600, 500, duration=0.2, button='right'); "
    "pyautogui.drag(-30, 15, button='middle')",
    "for step in [(60, 0), (0, 60), (-60, 0)]:\n    pyautogui.dragRel(step, duration=0.2)",
    "pyautogui.mouseDown(120, 130); pyautogui.moveTo(220, 330, duration=0.3); "
    "pyautogui.mouseUp(button='left')",
    "pyautogui.mouseDown(); pyautogui.dragTo(10, 10, mouseDownUp=False); pyautogui.click(40, 40)",
    "pyautogui.scroll(-5); pyautogui.scroll(3, x=200, y=220)",
    "pyautogui.scroll(-2.4, 640, 400); pyautogui.scroll(0.5, 1, 1); pyautogui.vscroll(1, (9, 9))",
    "pyautogui.keyDown('shift')\npyautogui.hscroll(2, 50, 50)\npyautogui.hscroll(-1)\n"
    "pyautogui.keyUp('shift')",
    "pyautogui.write('Hello, World! (1+1) > \"x\"_~', interval=0.01)",
    "pyautogui.typewrite('''one\\ttwo\\r\\nthree\\b\\x07\\n''')",
    "pyautogui.write(['a', 'B', 'left', 'Left', 'c', 'nokey', 'enter'])",
    "pyautogui.press('H')\npyautogui.press('i')\npyautogui.press(' ')\n"
    "pyautogui.press('\\\\')\npyautogui.press(\"'\")\npyautogui.press('enter')",
    "pyautogui.press('down', presses=3); pyautogui.press(['tab', 'space'], 2, 0.05)",
    "for key in 'esc pgdn pageup home end del insert backspace "
    "f2 f12 return add divide apps'.split():\n"
    "    pyautogui.press(key, _pause=False)",
    "pyautogui.press('num1'); pyautogui.press('numlock'); pyautogui.press('num1'); "
    "pyautogui.press('numlock')",
    "pyautogui.press('capslock'); pyautogui.press('a'); pyautogui.press('capslock')",
    "pyautogui.press('cmd'); pyautogui.press('ctrl+s'); pyautogui.hotkey('command', 'a')",
    "import pyautogui; pyautogui.hotkey('ctrl', 'a'); pyautogui.press('backspace'); ",
    "pyautogui.hotkey('ctrl', 'shift', 'n', interval=0.1); pyautogui.hotkey(['Alt', 'Enter'])",
    "pyautogui.hotkey('ctrl', '+'); pyautogui.hotkey('ctrl', 'S'); "
    "pyautogui.hotkey('ctrlright', '-')",
    "pyautogui.hotkey('x', 'ctrl'); pyautogui.hotkey('ctrl', 'k', 'c'); pyautogui.hotkey('enter')",
    "pyautogui.keyDown('ctrl')\npyautogui.keyDown('c')\npyautogui.keyUp('c')\n"
    "pyautogui.keyUp('ctrl')",
    "pyautogui.keyDown('ctrl'); pyautogui.click(70, 80); pyautogui.press('s'); "
    "pyautogui.write('ab')",
    "with pyautogui.hold(['ctrl', 'shift']):\n    pyautogui.press(['left', 'left'])",
    "pyautogui.keyDown('A'); pyautogui.keyUp('A'); pyautogui.keyUp('alt')",
    "pyautogui.PAUSE = 0\nw, h = pyautogui.size()\nx, y = pyautogui.position()\n"
    "pyautogui.click(w // 2 + x, h / 2 - y); time.sleep(0.1); pyautogui.sleep(0.1)",
    "import pyperclip\npyperclip.copy('Grüße 好')\npyautogui.hotkey('ctrl', 'v')\n"
    "pyautogui.write(str(len(pyperclip.paste())))",
]


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    with cleared(SandboxBackend(tmp_path_factory.mktemp("d"))) as backend, running(backend) as made:
        yield Probe(made)


def normalised(events):
    """Each event's kind, place, modifiers and button or keysym. What is left out:

    - times;
    - of the motion between two other events, all but where it ends;
    - key codes, as X has a second key for each of `(` and `)`. A release is named for its press;
    - the order of two releases: pyautogui lifts Shift just before a shifted key, and we just after.
    """
    kept, names, pointer = [], {}, START
    for event, following in zip(events, [*events[1:], {}], strict=False):
        kind = event["kind"]
        if kind == "move" and (following.get("kind") == "move" or event["at"] == pointer):
            continue
        if kind == "key_down":
            names[event["button"]] = event["key"]
        name = names.get(event["button"]) if kind.startswith("key") else event["button"]
        pointer = event["at"]
        kept.append([kind, None if kind == "move" else name, pointer, event["state"]])
        match kept[-3:]:
            case [["key_down", down, *_], ["key_up", "Shift_L", *_] as first, second] if second[
                :2
            ] == ["key_up", down]:
                kept[-2:] = [["key_up", down, *first[2:]], first]
    return kept


def events_of(probe, run):
    act(probe.desktop, "mouse_move", coordinate=START)
    probe.events()
    run()
    events = probe.events()
    # One snippet leaves it down, on whichever of X's keyboards it used.
    act(probe.desktop, "key_up", text="ctrl")
    probe.desktop.guest.run(["xdotool", "keyup", "ctrl"])
    return events


@pytest.mark.parametrize("source", SNIPPETS, ids=range(1, len(SNIPPETS) + 1))
def test_a_snippet_gives_the_events_of_real_pyautogui(probe, source):
    def really():
        done = probe.desktop.guest.run(["python", "-c", PREFIX + source])
        assert done.returncode == 0, done.stderr

    def ours():
        _, end = run_snippet(probe.desktop, source)
        assert end.status == 0, end.output

    expected = normalised(events_of(probe, really))
    assert expected
    assert normalised(events_of(probe, ours)) == expected
