"""A class in its real process, given observations as the protocol writes them."""

import base64
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest

from deskcraft.serving.lab_class import LabClass
from deskcraft.serving.session import FieldNeededError
from evaluations.agents.base import CutShortError
from tests.support.agents import lab_classes
from tests.support.installation import wait_for

FETCHED = {"history": "What has happened.", "accessibility_tree": "<tree/>", "terminal": "$ ls"}


@pytest.fixture(scope="module")
def lab():
    """One process for each class serves every test, as it would every session."""
    labs = {}

    def get(name):
        if name not in labs:
            labs[name] = LabClass(f"{lab_classes.__file__}:{name}", None, {})
        return labs[name]

    yield get
    for each in labs.values():
        each.close()


class Session:
    def __init__(self, player):
        self.player, self.fetched, self.cancel = player, [], Event()

    def step(self, step=1, instruction="Tidy up", **changes):
        observation = {
            "step": step,
            "first_step": 1,
            "instruction": instruction,
            "messages": [instruction] if step == 1 else [],
            "results": [],
            "rules": "collaborative",
            "related_apps": ["gimp"],
            "briefing": "",
            "may_ask": True,
            "screen": screen(f"screen {step}"),
            **changes,
        }
        while True:
            try:
                return self.player.decide(observation, self.cancel)
            except FieldNeededError as needed:
                self.fetched.append(needed.name)
                observation[needed.name] = FETCHED[needed.name]

    def told(self, *arguments, **changes):
        step = self.step(*arguments, **changes)
        assert "error" not in step, step["error"]
        return json.loads(step["reasoning"]) | {"restarted": step.get("restarted", False)}

    def cut_short(self, flag, step, instruction):
        with ThreadPoolExecutor(1) as pool:
            deciding = pool.submit(self.step, step, instruction)
            wait_for(flag.exists, "predict to begin")
            self.cancel.set()
            assert isinstance(deciding.exception(60), CutShortError)
        self.cancel.clear()


@pytest.fixture
def session(lab):
    begun = []

    def begin(name):
        for each in begun:
            each.player.close()
        begun.append(Session((lab(name) if isinstance(name, str) else name).player()))
        return begun[-1]

    yield begin
    for each in begun:
        each.player.close()


def screen(content, width=1920):
    return {"width": width, "height": 1080, "png": base64.b64encode(content.encode()).decode()}


def result(action, status="ok", text="", **fields):
    return {"action": {"action": action, **fields}, "status": status, "text": text}


def asked(question, answer):
    return {"action": {"action": "ask", "text": question}, "status": "ok", "text": answer}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_the_hooks_come_in_the_order_of_osworlds_runner(session):
    hooked = session("Hooked")
    first = hooked.told(1, "!self.tell('DONE')")
    assert first["calls"] == ["reset", "interactive True", "gui only ['gimp']"]
    second = hooked.told(2, "Now print it", messages=["Now print it"], results=[result("done")])
    assert second["calls"] == ["clear_terminal_state", "Now print it"]
    assert second["instruction"] == "Now print it"
    assert hooked.told(3, results=[asked("Where?", "Upstairs")])["calls"] == ["Upstairs"]
    assert hooked.fetched == []
    later = session("Hooked").told(may_ask=False)
    assert (later["pid"], later["calls"][:2]) == (first["pid"], ["reset", "interactive False"])


@pytest.mark.parametrize("rules", ["collaborative", "benchmark"])
def test_a_class_with_no_hook_hears_the_rater_only_under_our_rules(session, rules):
    plain, same = session("Plain"), {"rules": rules, "briefing": "No terminals."}
    plain.told(1, **same)
    plain.told(2, results=[asked("Which?", "The red one")], messages=["Slowly"], **same)
    plain.told(3, results=[result("code", "refused", "Not that file", source="x")], **same)
    last = plain.told(4, **same)
    heard = ["Tidy up", "No terminals.", "Which?", "The red one", "Slowly", "Not that file"]
    if rules == "benchmark":
        assert last["instruction"] == "Tidy up"
    else:
        assert sorted(heard, key=last["instruction"].index) == heard
    assert (last["restarted"], plain.fetched) == (False, [])


def test_a_class_that_reads_its_instruction_once_begins_afresh_to_hear_more(session):
    for _ in range(2):
        once = session("ReadsOnce")
        assert [once.told(step)["restarted"] for step in (1, 2)] == [False, False]
        heard = once.told(3, messages=["Stop"])
        assert (heard["restarted"], FETCHED["history"] in heard["instruction"]) == (True, True)
        assert not once.told(4)["restarted"]


def test_a_branch_begins_with_a_reset_the_task_and_the_history(session):
    branch = session("Hooked")
    told = branch.told(4, first_step=4, messages=["Tidy up", "Try again"])
    assert (told["restarted"], told["calls"][0], told["calls"][-1]) == (True, "reset", "Try again")
    later = branch.told(5, first_step=4)
    assert later["instruction"].startswith("Tidy up")
    assert (later["restarted"], later["instruction"].endswith(FETCHED["history"])) == (False, True)


def test_a_step_that_was_never_taken_is_forgotten(session):
    hooked = session("Hooked")
    hooked.told(1)
    hooked.told(2)
    again = hooked.told(2, messages=["No, wait"])
    assert (again["restarted"], again["calls"][0]) == (True, "reset")


def test_the_tokens_of_a_dropped_prediction_count_with_the_next(session):
    hooked = session("Hooked")
    spending = "!{'usage': {'input_tokens': 5, 'output_tokens': 1}}, []"
    asks = [(1, []), (2, []), (2, ["No, wait"]), (3, [])]
    steps = [hooked.step(step, spending, messages=messages) for step, messages in asks]
    assert [step["usage"]["input_tokens"] for step in steps] == [5, 5, 10, 5]


def test_an_interruption_cuts_predict_short_and_keeps_the_process(session, tmp_path):
    hooked, flag = session("Hooked"), tmp_path / "flag"
    pid = hooked.told(1)["pid"]
    hooked.cut_short(flag, 2, f"!stall('{flag}')")
    again = hooked.told(2, messages=["No, wait"])
    assert (again["restarted"], again["pid"]) == (True, pid)


def test_a_pause_costs_the_class_nothing(session, tmp_path):
    hooked, flag = session("Hooked"), tmp_path / "flag"
    hooked.told(1)
    wait = f"[time.sleep(.01) for _ in iter(Path('{flag}').exists, False)]"
    slow = f"!Path('{flag}').touch() or {wait} and self.tell()"
    hooked.cut_short(flag, 2, slow)
    flag.unlink()
    assert hooked.told(2, slow) == hooked.told(2, slow)
    assert not hooked.told(3)["restarted"]


def test_the_tree_and_the_terminal_are_fetched_only_for_a_class_that_asks(session):
    plain = session("Plain")
    seen = plain.told(
        1, "!self.tell(png=obs['screenshot'].decode(), tree=obs['accessibility_tree'])"
    )
    assert (seen["png"], seen["tree"], plain.player.wants) == ("screen 1", None, [])
    assert plain.told(2, "!self.tell(text=obs.get('terminal'))")["text"] == "$ ls"
    assert plain.fetched == ["terminal"]
    reader = LabClass(f"{lab_classes.__file__}:Plain", None, {"observation_type": "som"})
    assert session(reader).player.wants == ["accessibility_tree"]
    reader.close()


def test_a_class_that_steps_its_environment_gets_the_screen_after_each_action(session):
    for _ in range(2):
        stepping = session("Stepping")
        assert stepping.told(1)["results"] == []
        assert stepping.told(2)["results"] == [["a", "screen 2"]]


def test_a_class_is_built_for_the_sessions_screen(session):
    told = session("Plain").told(1, "!self.tell(size=self.screen_size)", screen=screen("", 1280))
    assert told["size"] == [1280, 1080]


@pytest.mark.parametrize(
    ("returned", "cause"),
    [
        ("'DONE'", "the str 'DONE'. It must return (reply, actions)"),
        ("('', None)", "None as its actions, not a list"),
        ("('', ['WAIT', 7])", "the int 7 as action 2"),
        ("('', [{'action_type': 'FLY'}])", "no action_type FLY"),
    ],
)
def test_a_malformed_return_is_named(session, returned, cause):
    plain = session("Plain")
    # A pause may withdraw the first error, and the step is then asked for again.
    for _ in range(2):
        assert cause in plain.step(1, f"!{returned}")["error"]


def test_an_exception_gives_the_labs_traceback_without_keys(session, monkeypatch):
    monkeypatch.setenv("LAB_API_KEY", "from-the-shell")
    monkeypatch.setenv("DESKCRAFT_TASK_SECRET_PIN", "never-shown")
    lab = LabClass(f"{lab_classes.__file__}:Plain", None, {})
    loads = "os.environ.update(HF_TOKEN='from-a-dotenv')"
    names = "'LAB_API_KEY', 'HF_TOKEN', 'DESKCRAFT_TASK_SECRET_PIN'"
    error = session(lab).step(1, f"!{loads} or int(str([*map(os.getenv, [{names}])]))")["error"]
    assert error.startswith("predict raised ValueError")
    assert ("['[key]', '[key]', None]" in error, "lab_classes.py" in error) == (True, True)
    assert "class_host" not in error
    lab.close()
    log = lab.log.read_text()
    assert ("a print that is no reply" in log, "['[key]', '[key]', None]" in log) == (True, True)


def test_keys_stay_out_of_the_log_of_a_class_that_dies(session, monkeypatch, tmp_path):
    monkeypatch.setenv("DESKCRAFT_HOME", str(tmp_path))
    lab = LabClass(f"{lab_classes.__file__}:Plain", None, {})
    loads = "os.environ.update(HF_TOKEN='from-a-dotenv')"
    halves = "os.write(2, b'Using from-a') and os.write(2, b'-dotenv')"
    error = session(lab).step(1, f"!{loads} or {halves} and os._exit(3)")["error"]
    assert error.endswith("Using [key]")
    assert "dotenv" not in lab.log.read_text()


def test_the_log_keeps_only_its_latest_lines(session, monkeypatch, tmp_path):
    monkeypatch.setenv("DESKCRAFT_HOME", str(tmp_path))
    lab = LabClass(f"{lab_classes.__file__}:Plain", None, {})
    prints = "[print(n, 'x' * 60_000) for n in range(400)] and print('y' * 10**7, '\\nlast')"
    session(lab).told(1, f"!{prints} or self.tell()")
    lab.close()
    assert sum(each.stat().st_size for each in lab.log.parent.iterdir()) < 21 * 2**20
    assert lab.log.read_text().endswith("y …\nlast\n")


def test_a_hang_says_where_and_names_its_limit(session, monkeypatch, tmp_path):
    monkeypatch.setenv("DESKCRAFT_PREDICT_SECONDS", "1")
    lab = LabClass(f"{lab_classes.__file__}:Plain", None, {})
    error = session(lab).step(1, f"!stall('{tmp_path}/flag')")["error"]
    assert "1 seconds, the limit in DESKCRAFT_PREDICT_SECONDS" in error
    assert error.endswith("in stall")


def test_a_process_that_dies_is_replaced_once(session, tmp_path):
    hooked = session("Hooked")
    pid = hooked.told(1)["pid"]
    again = hooked.told(2, f"!die_once('{tmp_path}/flag') or self.tell()")
    assert (again["restarted"], again["pid"] != pid) == (True, True)
    assert "ended with status 3" in hooked.step(3, "!os._exit(3)")["error"]


@pytest.mark.parametrize(
    "ending", ["pass", pytest.param("os.kill(os.getpid(), 9)", marks=pytest.mark.slow)]
)
def test_no_process_outlives_the_command(ending):
    observation = {
        **dict.fromkeys(("step", "first_step"), 1),
        **{name: [] for name in ("messages", "results", "related_apps", "briefing", "may_ask")},
        "rules": "benchmark",
        "instruction": "!self.tell(child=start_a_child())",
        "screen": screen(""),
    }
    command = f"""
import os, threading
from deskcraft.serving.lab_class import LabClass
player = LabClass("{lab_classes.__file__}:Plain", None, {{}}).player()
print(player.decide({observation}, threading.Event())["reasoning"], flush=True)
{ending}
"""
    told = json.loads(
        subprocess.run([sys.executable, "-c", command], stdout=subprocess.PIPE).stdout
    )
    wait_for(lambda: not (is_running(told["pid"]) or is_running(told["child"])), "their end")


def test_the_exchange_comes_without_keys(session, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "the-key-of-the-lab")
    exchange = session("Trainable").step()["exchange"]
    [message] = exchange["request"].pop("messages")
    assert base64.b64decode(message["content"][0]["image"]) == b"screen 1"
    assert exchange == {"request": {}, "reply": "Thought: [key]"}


@pytest.mark.parametrize(
    ("exchange", "warning"),
    [
        ("lambda: 1 / 0", "last_exchange raised ZeroDivisionError"),
        ("{'prompt': 1}", "last_exchange must return"),
        ("{'request': {}, 'reply': 'x' * 2000}", "is not kept. The limit is 32 MiB"),
    ],
)
def test_a_faulty_hook_costs_only_the_exchange(session, caplog, monkeypatch, exchange, warning):
    monkeypatch.setattr("deskcraft.serving.class_exchanges._MOST_BYTES", 1000)
    step = session("Trainable").step(1, f"!setattr(self, 'exchange', {exchange}) or self.tell()")
    assert (step["actions"][0]["action"], "exchange" in step) == ("wait", False)
    assert warning in caplog.text


def test_actions_are_spelled_even_while_predict_runs(session, tmp_path, caplog):
    assert not session("Plain").player.can_spell
    trainable, flag = session("Trainable"), tmp_path / "flag"
    trainable.cut_short(flag, 1, f"!stall('{flag}')")
    assert trainable.player.spell([{"text": "a"}, {"text": "b"}], (800, 600)) == "800: a; b"
    assert trainable.player.spell([{}], (800, 600)) is None
    assert "spell_actions raised KeyError" in caplog.text


def test_under_the_benchmarks_rules_the_hook_gets_only_the_users_own_words(session):
    hooked = session("Hooked")
    hooked.told(1, rules="benchmark")
    told = hooked.told(2, "Print it", rules="benchmark", messages=["On paper\n\nPrint it"])
    assert (told["calls"], told["instruction"]) == (["On paper"], "Print it")
