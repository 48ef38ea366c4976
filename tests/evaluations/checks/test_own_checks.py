"""A pack's `checks.py`, in the real sandbox and against a real desktop."""

import io
import json
import re
import wave
from pathlib import Path
from threading import Event

import pytest

from evaluations.checks import recording, run_check
from evaluations.checks.recording import NotKeptError, Replay
from evaluations.checks.scoring import check_again
from evaluations.packs import parse_task
from tests.support.checks.pack_code import (
    NOTHING,
    MemoryStore,
    check_with,
    each_of,
    installed,
    pack_files,
    rule,
    vm_file,
)
from tests.support.pack_samples import step
from tests.support.tasks import output_is, task
from vmcontrol.errors import DesktopError

SOURCE = """\
from pathlib import Path

def evaluates(expression):
    return eval(expression)

def same_text(path, gold, strip=False):
    texts = [Path(each).read_text() if each else "" for each in (path, gold)]
    print("compared", Path(gold).name)
    return len({text.strip() if strip else text for text in texts}) == 1

def equals(value, rules):
    return value == rules

def get_owner(desktop, config):
    return [desktop.run(["stat", "-c", "%U", config["path"]]).stdout, desktop.read("/absent")]
"""
PACK = {"checks.py": SOURCE, "cache/t/gold.txt": "gold\n"}
GOLD = {"type": "cache_file", "path": "gold.txt"}


@pytest.fixture
def check(desktop, tmp_path):
    return lambda evaluator, **options: check_with(PACK, tmp_path, desktop, evaluator, **options)


def test_the_manuals_example_works(desktop, tmp_path):
    manual = (Path(__file__).parents[3] / "docs/reference/checks.md").read_text()
    source = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    blocks = re.findall(r"```json\n(.*?)```", manual, re.DOTALL)
    definition = json.loads("{" + ",".join(blocks) + "}")
    assert len(parse_task(task(**definition)).milestones) == 2
    untouched = check_with({"checks.py": source}, tmp_path, desktop, definition["evaluator"])
    with wave.open(sound := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 1, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(40_000))
    desktop.guest.put_file("~/Music/jingle.wav", sound.getvalue())
    solved = check_with({"checks.py": source}, tmp_path, desktop, definition["evaluator"])
    assert (untouched.score, untouched.items[0].actual) == (0, "no file")
    assert (solved.score, solved.checker) == (1, "checks.py")
    assert (solved.items[0].expected, solved.items[0].actual) == ({"seconds": 5}, 5)
    assert not list(tmp_path.iterdir()), "nothing is installed without requirements"


def test_only_a_score_is_a_score(check):
    returned = {
        "True": 1,
        "0.25": 0.25,
        "1 + 1e-9": 1,
        "{'score': False, 'actual': {1, }}": 0,
        "None": "returned None, which is not a score",
        "'1'": "returned '1', which is not a score",
        "2": "a score lies from 0 to 1",
        "float('nan')": "a score lies from 0 to 1",
        "{'actual': 1}": 'without a "score"',
        "1 / 0": "ZeroDivisionError: division by zero (checks.py, line 4)",
        "__import__('sys').exit(0)": "SystemExit",
        "__import__('numpy')": "No module named 'numpy'",
    }
    items = check(each_of("evaluates", list(returned))).items
    for item, wanted in zip(items, returned.values(), strict=True):
        if isinstance(wanted, str):
            assert item.score is None
            assert wanted in item.error
        else:
            assert (item.score, item.error) == (wanted, "")


def test_gold_files_options_getters_and_built_in_metrics_go_together(check, desktop):
    desktop.guest.put_file("~/answer.txt", b" gold ")
    built_in = output_is("echo yes", "yes\n")
    verdict = check(
        {
            "func": ["same_text", "equals", "exact_match"],
            "result": [
                vm_file("~/answer.txt"),
                {"type": "owner", "path": "~/"},
                built_in["result"],
            ],
            "expected": [GOLD, rule(["user\n", None]), built_in["expected"]],
            "options": [{"strip": True}, None, None],
        }
    )
    assert [item.score for item in verdict.items] == [1, 1, 1]
    first = verdict.items[0]
    assert (first.expected, first.actual, first.log) == ("gold\n", " gold ", "compared gold.txt")


def test_a_folder_in_a_files_place_is_bad_work(check):
    verdict = check({"func": "same_text", "result": vm_file("/home/user"), "expected": GOLD})
    assert verdict.score == 0


def test_a_steps_output_is_a_cache_file(check, desktop):
    saves = [step("execute", command="echo gold; echo no >&2", shell=True, stdout="o", stderr="e")]
    output, complaint = ({"type": "cache_file", "path": name} for name in "oe")
    own = {"func": "same_text", "result": output, "expected": GOLD, "postconfig": saves}
    assert check(own).score == 1
    built_in = {**output_is("", "no\n"), "result": complaint, "postconfig": saves}
    spec = parse_task(task(evaluator=built_in))
    assert run_check(spec, pack_files({}), desktop, agent_failed=False).score == 1


def test_without_the_code_there_is_no_verdict(desktop):
    spec = parse_task(task(evaluator={"func": "evaluates", "result": rule("1")}))
    verdict = run_check(spec, pack_files(PACK), desktop, agent_failed=False)
    assert (verdict.score, verdict.blame) == (None, "task")


def test_a_lost_desktop_is_not_a_missing_file(dead_desktop, tmp_path):
    evaluator = {"func": "equals", "result": vm_file("~/a"), "expected": NOTHING}
    with pytest.raises(DesktopError):
        check_with(PACK, tmp_path, dead_desktop, evaluator)


def test_a_full_disk_is_not_a_missing_file(check):
    class FullStore(MemoryStore):
        def put(self, content):
            if content.startswith(b"root:"):
                raise OSError("No space left on device")
            return super().put(content)

    evaluator = {"func": "equals", "result": vm_file("/etc/passwd"), "expected": NOTHING}
    with pytest.raises(OSError, match="No space"):
        check(evaluator, store=FullStore())


def test_what_was_kept_is_enough_to_check_again(check, desktop, tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "MAX_FILE_BYTES", 10)
    desktop.guest.put_file("~/small", b" gold")
    desktop.guest.put_file("~/large", b"x" * 11)
    store = MemoryStore()
    command = {"type": "vm_command_line", "command": "cat /home/user/small"}
    results = [vm_file("~/small"), vm_file("~/absent"), vm_file("~/large"), command]
    first = check({"func": ["equals"] * 4, "result": results, "expected": [GOLD] * 4}, store=store)
    assert [
        (file.path, file.size, store.get(file.sha256) if file.sha256 else None)
        for file in first.files
    ] == [
        ("~/small", 5, b" gold"),
        ("~/absent", None, None),
        ("~/large", 11, None),
    ]
    desktop.guest.put_file("~/small", b"changed since")
    files, code = installed(PACK, tmp_path)

    def again(func, result, expected, **options):
        evaluator = {"func": func, "result": result, "expected": expected, "options": options}
        kept = Replay(first.files, first.transcript, store)
        spec = parse_task(task(evaluator=evaluator))
        return check_again(spec, files, kept, agent_failed=False, code=code).score

    assert again("same_text", results[0], GOLD, strip=True) == 1
    assert again("equals", results[1], NOTHING) == 1
    assert again("exact_match", command, rule({"expected": " gold"})) == 1
    for unkept in (results[2], vm_file("~/other"), {**command, "command": "date"}):
        with pytest.raises(NotKeptError, match="was not kept"):
            again("equals", unkept, NOTHING)


def test_a_worker_that_loses_its_session_stops_the_checker(check):
    (cancel := Event()).set()
    verdict = check(each_of("evaluates", ["__import__('time').sleep(999)"]), cancel=cancel)
    assert verdict.score is None
    assert "cut short" in verdict.error
