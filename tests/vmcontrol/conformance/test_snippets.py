from contextlib import closing
from threading import Event

import pytest

from tests.support.desktops.probing import eventually, set_after, shell
from tests.support.desktops.snippets import run_snippet
from vmcontrol.errors import GuestCommandError
from vmcontrol.snippets.process import SnippetProcess, kill_any

ENDLESS = "import os\nos.system('sleep 4321 &')\npyautogui.moveTo(1, 1)\nwhile True: pass"


def test_a_snippets_calls_become_actions_and_keys_stay_down_for_the_next(probe):
    first = "pyautogui.keyDown('ctrl'); pyautogui.moveTo(5000, 30.7); print(*pyautogui.position())"
    _, end = run_snippet(probe.desktop, first)
    assert (end.status, end.output) == (0, "1279 30\n")
    second = "pyautogui.write('s'); pyautogui.keyUp('ctrl'); pyautogui.write('<é好')\n1 / 0"
    actions, end = run_snippet(probe.desktop, second)
    assert [each.action for each in actions] == ["type", "key_up", "type"]
    assert (end.status, "line 2" in end.output, "ZeroDivisionError" in end.output) == (
        1,
        True,
        True,
    )
    pressed = [(each["key"], each["state"] & 4) for each in probe.events("key_down")]
    assert [each for each in pressed if not each[0].endswith("_L")] == [
        ("s", 4),
        ("less", 0),
        ("eacute", 0),
        ("U597D", 0),
    ]


def test_the_clipboard_and_open_files_outlast_a_snippet(shared_desktop):
    run_snippet(shared_desktop, "import pyperclip; pyperclip.copy('é\\n好')")
    source = "import pyperclip; f = open('/tmp/pasted', 'w'); f.write(pyperclip.paste())"
    run_snippet(shared_desktop, source, isolated=False)
    assert shared_desktop.guest.get_file("/tmp/pasted").decode() == "é\n好"


@pytest.mark.parametrize("by_another_worker", [False, True])
def test_an_endless_loop_is_killed_with_its_children(shared_desktop, by_another_worker):
    with closing(SnippetProcess(shared_desktop.guest, ENDLESS, isolated=False)) as process:
        assert process.advance(Event()).action == "mouse_move"
        assert process.advance(set_after(0.1)) is None
        assert shell(shared_desktop, "pgrep -f 'slee[p] 4321'")
        if by_another_worker:
            kill_any(shared_desktop.guest)
            assert process.advance(Event()).status == -9
    eventually(lambda: not shell(shared_desktop, "pgrep -f 'slee[p] 4321'"))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("pyautogui.link.perform('done')", "unknown action 'done'"),
        ("pyautogui.link._host.sendall(b'[1]\\n'); time.sleep(9)", "malformed"),
        ("pyautogui.link._host.sendall(b'x' * 10**7)", "over 262,144 bytes"),
    ],
)
def test_what_a_snippet_sends_is_not_trusted(shared_desktop, source, cause):
    with pytest.raises(GuestCommandError, match=cause):
        run_snippet(shared_desktop, source)


def test_an_isolated_snippet_is_bounded_and_imports_nothing_from_the_home(shared_desktop):
    shell(shared_desktop, "echo 'print(\"planted\")' > base64.py")
    source = "import base64; print('start', 'x' * 10**6); 'x' * 10**10"
    _, end = run_snippet(shared_desktop, source)
    shell(shared_desktop, "rm base64.py")
    assert (end.output[:5], end.output[-12:]) == ("start", "MemoryError\n")
