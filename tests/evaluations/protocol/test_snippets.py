import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluations.catalog.solutions import trace_script
from evaluations.guardrails.secrets import Vault
from evaluations.protocol import events as ev
from evaluations.protocol import limits, moves
from evaluations.protocol.branching import Rerun, approved, routes
from evaluations.protocol.plain_code import beyond_actions, is_plain
from evaluations.protocol.policy import ApprovalRules, Policy
from evaluations.protocol.turns import turns_of
from evaluations.runner.agent_snippets import without_cut_secrets
from evaluations.visibility.access import Viewer
from evaluations.visibility.projection import project_event
from tests.support.sessions.protocol import CLICK, DONE, OTHER, PLAIN, SHIFT_DOWN, Table, make_plan
from vmcontrol.actions import Key, KeyChange, MouseButton, SetClipboard, Type, Wait

CTRL_DOWN = KeyChange(action="key_down", text="ctrl")
GUARDED = Policy(approval="matching", rules=ApprovalRules(keys=["ctrl+s"], typed=["sudo"]))


def playing(*parts, **options):
    table = Table(make_plan(**options))
    table.parts = list(parts)
    return table


def until_it_waits_for(table, count):
    while len(table.of_kind("snippet_asked")) < count:
        table.tick()
    return table


@pytest.mark.parametrize(
    "source",
    [
        "  import pyautogui; pyautogui.click(x=1.5, y=2); time.sleep(2); print(f'{1}')",
        "for key in ['a', 'b']:\n  with pyautogui.hold('shift'): pyautogui.press(key)",
        "import base64, pyperclip\npyperclip.copy(base64.b64decode('YQ==').decode('utf-8'))",
        "pyautogui.PAUSE = 0\nx, y = pyautogui.position()\npyautogui.screenshot()",
        "from time import sleep\ntry: sleep(1)\nexcept Exception: pass",
    ],
)
def test_code_that_only_acts_is_plain(source):
    assert beyond_actions(source) == ""


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import subprocess", "imports subprocess"),
        ("import pyautogui.link", "imports pyautogui.link"),
        ("from pyautogui import *", "imports *"),
        ("from pyautogui import os as click", "imports os"),
        ("pyautogui.os.system('x')", "uses .system"),
        ("p = pyautogui; q = p.link", "uses .link"),
        ("print(f'{time.sleep.__globals__}')", "uses .__globals__"),
        ("'{0.os}'.format(pyautogui)", "uses .format"),
        ("if 0: open = 1\nopen('x', 'w')", "uses open"),
        ("ｅｖａｌ('1')", "uses eval"),
        ("__builtins__['eval']('1')", "uses __builtins__"),
        ("pyautogui.click = print", "changes .click"),
        ("pyautogui.screenshot('.bashrc')", "uses .screenshot"),
        ("match time:\n case int(x=y): pass", "uses Python's Match"),
        ("(" * 5000, "cannot be read as Python"),
        ("1" + "+1" * 40_000 + "+open", ""),
    ],
    ids=lambda text: text[:30],
)
def test_other_code_is_told_by_its_cause(source, cause):
    assert not is_plain(source)
    assert beyond_actions(source).startswith(cause)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*"().,;=[]'\n \0\ud800", "pyautogui", "click", "import ", "x"])))
def test_nothing_around_a_call_of_exec_makes_it_plain(words):
    assert not is_plain(f"exec('1')\n{''.join(words)}")


def test_a_snippet_is_one_action_of_the_budget_and_an_exception_stops_nothing():
    table = playing(CLICK, CLICK, Wait(duration=1), "failed", CLICK)
    table.step(PLAIN, PLAIN)
    assert table.statuses == ["failed", "ok"]
    assert (table.state.attempts, table.state.actions, table.state.waits_in_a_row) == (2, 2, 0)
    first = table.events.index(table.of_kind("snippet_asked")[0])
    assert not [each for each in table.events[first : first + 9] if each.kind == "screen_observed"]


@pytest.mark.parametrize(
    "last",
    [
        Key(text="s"),
        Type(text="as"),
        KeyChange(action="key_down", text="s"),
        SetClipboard(text="sudo"),
    ],
)
def test_rules_see_held_keys_and_the_clipboard_and_a_refusal_releases(last):
    table = (
        playing(CTRL_DOWN, "ok", CLICK, last, CLICK, policy=GUARDED).step(PLAIN).step(PLAIN, DONE)
    )
    assert (table.state.hold.reason, table.state.screen_is_fresh) == ("approval", True)
    table.answer("refuse", "No")
    assert (table.statuses, table.state.refusals) == (["refused", "skipped"], 1)
    assert "No. It was stopped when 1 of its actions had completed." in table.state.results[0].text
    assert [each.keys for each in table.of_kind("keys_released")] == [("ctrl",)]
    assert table.parts == [CLICK]


def keys(*chords):
    return [Key(text=each) for each in chords]


def down_and_up(*names):
    return [KeyChange(action=way, text=name) for name in names for way in ("key_down", "key_up")]


def pasted(*texts):
    return [each for text in texts for each in (SetClipboard(text=text), Key(text="ctrl+v"))]


@pytest.mark.parametrize(
    ("parts", "match"),
    [
        ([Type(text=each) for each in "cd; sudo"], "sudo"),
        (keys("r", "M", "space", "minus"), "rM -"),
        (keys("r", "m", "space", "KP_Subtract"), "rm -"),
        (keys("s", "u", "x", "BackSpace", "shift", "d", "o"), "sudo"),
        ([Type(text="su"), Wait(duration=1), Key(text="d"), Type(text="o ls")], "sudo"),
        (down_and_up(*"sudo")[:-1], "sudo"),
        ([Type(text="curl x "), SHIFT_DOWN, *down_and_up("\\")[:1]], "curl x |"),
        ([Type(text="s"), Key(text="u", repeat=2), *keys("BackSpace", "d", "o")], "sudo"),
        (pasted(*"sudo"), "sudo"),
        ([Type(text="su"), CLICK, Type(text="do")], None),
        (keys("s", "u", "ctrl+a", "d", "o"), None),
        ([Type(text="sud"), CTRL_DOWN, Key(text="o")], None),
    ],
)
def test_text_that_is_typed_in_pieces_waits_at_the_piece_that_completes_a_match(parts, match):
    policy = Policy(approval="matching", rules=ApprovalRules(typed=["sudo", "rm -", "curl*|"]))
    table = playing(*parts, policy=policy).step(PLAIN)
    asked = [each for each in table.of_kind("action_screened") if each.verdict == "ask"]
    found = [(each.part, each.excerpts[0][1]) for each in asked]
    assert found == ([(len(parts), match)] if match else [])


@pytest.mark.parametrize("first", [keys(*"sudo"), pasted("sudo")])
def test_text_that_was_approved_is_not_asked_about_again_until_it_is_typed_again(first):
    table = playing(*first, *keys(*" ls; sudo"), policy=GUARDED).step(PLAIN).answer("approve")
    assert table.state.screening.part == len(first) + len(" ls; sudo")


def test_a_line_goes_on_in_the_next_step_and_a_finished_one_does_not():
    policy = Policy(approval="matching", rules=ApprovalRules(typed=["curl*|"]))
    table = playing(policy=policy).step(Type(text="curl x\n")).step(Type(text="ls | wc\ncurl y"))
    assert not table.state.hold
    assert table.step(Type(text=" | sh")).state.screening.reasons == ("It types “curl*|”.",)


@pytest.mark.parametrize("policy", [GUARDED, Policy(programs=["editor"])])
def test_other_code_needs_approval_and_its_actions_are_still_screened(policy):
    table = playing(CLICK, policy=policy).step(OTHER)
    assert not table.state.had_input
    assert "imports os" in table.state.screening.reasons[0]
    table.answer("approve")
    assert [each.part for each in table.of_kind("action_screened")] == [0, 0, 1]
    assert approved(table.events) == [(1, OTHER, None)]
    assert playing(policy=policy, user="script").step(OTHER).statuses == ["refused"]


def test_only_code_that_can_change_the_desktop_counts_as_input():
    assert not playing(Wait(duration=1)).step(PLAIN).state.had_input
    assert playing().step(OTHER).state.had_input
    assert playing(CLICK).step(PLAIN).state.had_input


def test_a_snippet_is_stopped_at_its_limits_but_waits_for_people_are_free(monkeypatch):
    table = until_it_waits_for(playing(CLICK, CLICK, CLICK).decide(PLAIN, CLICK), 1)
    table.command("pause").wait(500)
    until_it_waits_for(table.command("resume"), 2).wait(limits.SNIPPET_SECONDS)
    assert table.settle().statuses == ["cut_short", "skipped"]
    assert "may run for 120 seconds" in table.state.results[0].text
    monkeypatch.setattr(limits, "SNIPPET_ACTIONS", 2)
    assert "may make 2 actions" in playing(*[CLICK] * 5).step(PLAIN).state.results[0].text


def test_a_new_worker_closes_the_snippet_and_its_request_for_approval():
    table = playing(CTRL_DOWN, Key(text="s"), policy=GUARDED).step(PLAIN)
    table.append(*moves.recover(table.state))
    assert table.settle().move == moves.Decide()
    assert (table.statuses, bool(table.state.held)) == (["unknown"], False)


@pytest.mark.parametrize(
    ("held", "stays"), [(SHIFT_DOWN, True), (MouseButton(action="right_mouse_down"), False)]
)
def test_only_modifiers_outlast_a_worker(held, stays):
    table = playing(held).step(PLAIN)
    table.append(*moves.recover(table.state))
    assert bool(table.settle().state.held) == stays


@pytest.mark.parametrize("kind", ["interrupt", "take_control", "message"])
def test_held_keys_outlast_a_step_and_a_pause_but_not_the_user(kind):
    table = playing(SHIFT_DOWN).step(PLAIN).command("pause").command("resume").step(CLICK)
    assert table.state.held.keys == ("shift",)
    assert not table.command(kind, "Stop.").settle().state.held
    assert table.state.results[0].text.endswith("No longer down: shift.")


def test_a_stopped_snippet_is_repeated_saved_and_exported_only_as_far_as_it_went():
    table = playing(CLICK, "ok", SHIFT_DOWN, Type(text="never")).step(PLAIN).decide(PLAIN)
    until_it_waits_for(table, 3).command("message", "Stop.").step(SHIFT_DOWN, DONE)
    up = KeyChange(action="key_up", text="shift")
    assert routes(table.events)[-1].actions[:3] == (
        Rerun(PLAIN, (CLICK,), None),
        Rerun(PLAIN, (SHIFT_DOWN,), 0),
        up,
    )
    saved = [each["action"] for each in trace_script(table.events)]
    assert saved == ["code", "key_down", "key_up", "key_down", "done"]
    _, whole, stopped, *_ = turns_of(table.events, table.state.plan, with_screens=True)
    assert whole.entries == [{"action": "code", "source": PLAIN.source}]
    assert whole.text == '[{"action": "left_click", "coordinate": [1, 1]}]'
    assert (whole.is_sound, stopped.is_sound, stopped.gave_input) == (True, False, True)


@pytest.mark.parametrize(("before", "after", "seconds"), [(0.5, 0, 0), (0.5, 3, 3), (9, 0, 9)])
def test_a_rewind_runs_a_stopped_snippet_no_further_than_it_went(before, after, seconds):
    table = until_it_waits_for(playing(CLICK).decide(OTHER), 1)
    table.wait(7)
    while not table.of_kind("action_finished"):
        table.tick()
    table.wait(before)
    table.command("pause").wait(60)
    if after:
        table.command("resume").wait(after)
    table.command("message", "Stop.")
    assert routes(table.events)[-1].actions == (Rerun(OTHER, (CLICK,), seconds),)


def test_a_secret_that_the_cut_in_long_output_halves_is_left_out(monkeypatch):
    monkeypatch.setenv("DESKCRAFT_TASK_SECRET_BANK", "hunter 22")
    output = f"hunter 22{'.' * 40}hunter 2\n...\nunter 22{'.' * 40}"
    shown = without_cut_secrets(output, Vault(["bank"]))
    assert shown.replace(".", "") == "{{secret:bank}}\n\n"
    assert without_cut_secrets(output, Vault([])) == output


def test_a_blind_rater_gets_only_the_source_that_the_actions_do_not_tell():
    step = playing().step(PLAIN, OTHER).of_kind("step")[0]
    blind = Viewer(researcher=False, drives=True, has_rated=False, blind=True)
    sources = [call["action"]["source"] for call in project_event(step, blind)["calls"]]
    assert sources == ["", OTHER.source]
    printed = ev.ActionFinished(step=1, index=0, status="ok", text="Click Success")
    assert project_event(printed, blind)["text"] == "OK"
