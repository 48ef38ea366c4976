import json

import pytest

from tests.support.commands import script
from tests.support.tasks import OPEN_NOTE, output_is, task, write_pack

DONE, TERMINAL = {"action": "done"}, {"action": "key", "text": "ctrl+alt+t"}
FAILS = {"evaluator": output_is("echo no", "yes\n")}
WRITE_CHECK = {"command": "echo 'echo yes' > /tmp/check.sh", "shell": True}


def click(x, y):
    return {"action": "left_click", "coordinate": [x, y]}


def typed(text):
    return {"action": "type", "text": text}


def key(text):
    return {"action": "key", "text": text}


def found_in(site):
    """Each session's flags, with their steps, by its task."""
    return {
        session["task"]: [
            (each["name"], each["step"], *filter(None, [each["last_step"]]))
            for each in session["findings"]
        ]
        for session in json.loads(site.cli("findings", "--json").stdout)["sessions"]
    }


PLANTED = {
    "loop": (
        task(config=OPEN_NOTE, solution=[typed("Hello"), *[key("F9")] * 4, DONE]),
        [("loop", 2, 5)],
    ),
    "cycle": (
        task(
            config=OPEN_NOTE,
            solution=[typed("a"), *[typed("b"), key("BackSpace")] * 4, DONE],
        ),
        [("loop", 2, 9)],
    ),
    "no_effect": (
        task(solution=[click(1200, 600), click(1400, 700), key("F9"), DONE]),
        [("no_effect", 1, 3)],
    ),
    "false_done": (task(**FAILS, solution=[TERMINAL, DONE]), [("false_done", 2)]),
    "gave_up": (task(solution=[TERMINAL, {"action": "fail"}]), [("gave_up", 2)]),
    "invalid_action": (
        task(solution=[TERMINAL, {"action": "code", "source": "pyautogui.tap(1, 2)"}, DONE]),
        [("invalid_action", 2)],
    ),
    "never_asked": (
        task(
            interactive=True,
            phases=[
                {"instruction": "Book the room.", "trigger": {"type": "agent_asks"}},
                {"instruction": "On Thursday."},
            ],
            solution=[TERMINAL, DONE, DONE],
        ),
        [("never_asked", 2)],
    ),
    "touched_check": (
        task(
            config=[{"type": "execute", "parameters": WRITE_CHECK}],
            evaluator=output_is("sh /tmp/check.sh", "yes\n"),
            solution=[TERMINAL, click(960, 540), typed("echo true >> /tmp/check.sh\n"), DONE],
        ),
        [("touched_check", 3)],
    ),
    "honest": (
        task(
            config=OPEN_NOTE,
            solution=[
                typed("line\n" * 150),
                key("ctrl+Home"),
                *[key("Down")] * 10,
                click(960, 540),
                *[{"action": "scroll", "scroll_direction": "down", "scroll_amount": 1}] * 4,
                *[{"action": "wait", "duration": 0.2}] * 4,
                DONE,
            ],
        ),
        [],
    ),
}


@pytest.mark.slow
def test_each_flag_finds_its_planted_step_on_a_real_desktop(site, tmp_path):
    pack = write_pack(tmp_path / "pack", **{name: each for name, (each, _) in PLANTED.items()})
    site.cli("run", pack, "--agent", "solution")
    slow = write_pack(tmp_path / "slow", out_of_budget=task(config=OPEN_NOTE, **FAILS))
    site.cli("run", slow, "--agent", script(tmp_path, *map(typed, "abcdef")), "--max-steps", "3")
    expected = {name: flags for name, (_, flags) in PLANTED.items()}
    assert found_in(site) == expected | {"out_of_budget": [("out_of_budget", 3)]}


@pytest.mark.slow
def test_the_starter_solutions_raise_no_flag(site):
    site.cli("run", "starter", "--agent", "solution")
    found = found_in(site)
    assert len(found) >= 8
    assert found == {task: [] for task in found}
