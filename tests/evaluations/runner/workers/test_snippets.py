"""Agents' snippets in real sessions."""

import pytest

from evaluations.catalog import solutions
from tests.support.sessions.live import session_worker
from tests.support.sessions.rewinding import note_is
from tests.support.tasks import NOTE, OPEN_NOTE, output_is, task

pytestmark = pytest.mark.usefixtures("site")

ASK = {"action": "ask", "text": "So?"}


def code(source):
    return {"action": "code", "source": source}


SAVE = code("pyautogui.hotkey('ctrl', 's')")


def endings(live):
    return [each.status for each in live.events("action_finished") if not each.part]


def accept(live):
    live.until("turn_ended")
    live.send("accept")
    return live.end().outcome


def kill_worker(site):
    worker, children = session_worker(site)
    for process in [*children, worker]:
        process.kill()


def test_snippets_act_fail_and_are_interrupted(start):
    script = [
        code("pyautogui.keyDown('shift'); pyautogui.press('a'); pyautogui.nothing()"),
        code("pyautogui.press('b')\nwhile True: pass"),
        code("pyautogui.press('c')\npyautogui.press('é')\npyautogui.hotkey('ctrl', 's')"),
    ]
    live = start(script, note_is("ABcé"))
    live.until("action_finished", 4)
    live.send("message", "Go on.")
    assert accept(live) == "passed"
    assert endings(live) == ["failed", "cut_short", "ok"]
    assert "pyautogui.nothing is not available" in live.events("action_finished")[2].text
    assert [each.keys for each in live.events("keys_released")] == [("shift",)]


@pytest.mark.slow
def test_two_clicks_of_one_snippet_pair_and_those_of_two_do_not(start):
    click = "pyautogui.click(x, y)\n"
    place = (
        "import subprocess\n"
        "said = subprocess.getoutput('xdotool getactivewindow getwindowgeometry --shell')\n"
        "box = dict(line.split('=') for line in said.split())\n"
        "x, y = int(box['X']) + 200, int(box['Y']) + 200\n"
    )
    script = [code("pyautogui.write('one two')"), code(place + click), code(place + click)]
    script += [code("pyautogui.write('x')"), code(place + click * 2), code("pyautogui.write('2')")]
    live = start([*script, SAVE], note_is("one 2"), rater=False)
    assert live.end(200).outcome == "passed", live.state.check.items[0].actual


@pytest.mark.slow
def test_a_new_worker_holds_keys_again_and_kills_a_snippet_that_it_finds(site, start):
    endless = "import os\npyautogui.press('a')\nwhile True: os.system('date +%N > /tmp/beat')"
    is_still = "a=$(cat /tmp/beat); sleep 0.3; [ $a = $(cat /tmp/beat) ] && cat note.txt"
    script = [code("pyautogui.keyDown('shift')"), ASK, code(endless), code("pyautogui.press('b')")]
    live = start([*script, SAVE], task(config=OPEN_NOTE, evaluator=output_is(is_still, "Ab")))
    live.until("question")
    kill_worker(site)
    live.until("recovered")
    live.send("message", "Yes.")
    live.until("action_finished", 3)
    kill_worker(site)
    assert accept(live) == "passed"
    assert endings(live) == ["ok", "unknown", "ok", "ok"]


@pytest.mark.slow
def test_a_rewind_and_a_solution_repeat_other_effects_and_held_keys(start, branch):
    other = "open('/tmp/made', 'a').write('x'); pyautogui.write('a'); pyautogui.keyDown('shift')"
    # It takes another path each time.
    varies = "import random; pyautogui.moveTo(random.randint(1, 999), 9); pyautogui.press('b')"
    last = "pyautogui.press('c'); pyautogui.keyUp('shift'); pyautogui.hotkey('ctrl', 's')"
    definition = task(config=OPEN_NOTE, evaluator=output_is(f"cat /tmp/made {NOTE}", "xaBC"))
    parent = start([code(other), code(varies), code(last)], definition)
    assert accept(parent) == "passed"
    child = branch(parent, 3)
    assert child.until("rewound").reapplied == 2
    child.send("resume")
    assert accept(child) == "passed"
    replay = start(solutions.trace_script(child.events()), definition, rater=False)
    assert replay.end().outcome == "passed"


@pytest.mark.slow
def test_a_rewind_does_not_run_the_code_that_the_rater_stopped(start, branch):
    writes = "def note(text): open('/tmp/made', 'a').write(text)\n"
    script = [code(f"{writes}note('a'); time.sleep(3); note('b')"), ASK]
    parent = start(script, task(evaluator=output_is("cat /tmp/made", "a")))
    parent.until("action_started", 2)
    parent.send("pause")
    parent.until("paused")
    parent.send("message", "Do not.")
    parent.until("question")
    child = branch(parent, 2)
    child.until("rewound")
    child.send("resume")
    for live in (parent, child):
        live.until("question")
        live.send("message", "Yes.")
        assert accept(live) == "passed"
