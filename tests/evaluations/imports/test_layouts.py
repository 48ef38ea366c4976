"""Result folders as forks of the benchmarks write them."""

import json

import pytest

from evaluations.imports.errors import ImportRefusedError
from evaluations.models import Session
from evaluations.store import traces
from tests.support.import_samples import ACTIONS, POINTER, events, row, run, stamp
from tests.support.pack_samples import write_folder

TOP = "results/pyautogui/screenshot"
TASKS = [("editor", "task-a"), ("editor", "task-b"), ("files", "task-c")]


def at(path, **fields):
    return {
        f"{path}/{name.partition('/os/rename/')[2]}": each for name, each in run(**fields).items()
    }


@pytest.fixture
def load(bring, tmp_path):
    return lambda files, **options: bring(write_folder(tmp_path / "out", files), **options)


def stored():
    return sorted(Session.objects.values_list("agent", "task__domain", "task__key", "outcome"))


def causes(report):
    return " ".join(each["cause"] for each in report.warnings)


@pytest.mark.parametrize("trials", [1, 2])
@pytest.mark.parametrize(
    "path",
    [
        TOP + "/my-model/{domain}/{task}/{n}",
        TOP + "/my-model/{domain}/{task}/trial_{n}",
        TOP + "/my-model/{domain}/{task}/20260301_10000{n}",
        TOP + "/my-model/{domain}/{task}_run{n}",
        TOP + "/my-model/{domain}/seed-{n}/{task}",
        TOP + "/my-model/{n}/{domain}/{task}",
        TOP + "/run_{n}/my-model/{domain}/{task}",
        "results/run-{n}/pyautogui/screenshot/my-model/{domain}/{task}",
        "my-model/{domain}/{task}/{n}",
        "my-model/attempt{n}/{domain}/{task}",
    ],
)
def test_a_trials_number_is_no_part_of_a_name(load, path, trials):
    files, right = {}, []
    for n in range(trials):
        for domain, task in TASKS:
            files |= at(path.format(domain=domain, task=task, n=n), score=str(task == "task-a"))
            right.append(("my-model", domain, task, "passed" if task == "task-a" else "failed"))
    load(files)
    assert stored() == sorted(right)


def test_a_reading_that_could_be_wrong_is_said_and_a_layout_corrects_it(load):
    files = {k: v for n in (1, 2) for k, v in at(f"{TOP}/Lab/otter/shop/{n}").items()}
    assert "agent “Lab”, domain “otter”, task “shop”, trial “1”" in causes(load(files))
    report = load(files, layout="agent/agent/domain/task")
    assert stored() == [("Lab/otter", "shop", str(n), "passed") for n in (1, 2)]
    assert (report.changed, report.warnings) == (2, [])
    with pytest.raises(ImportRefusedError, match="is not a layout"):
        load(files, layout="model/task")


@pytest.mark.parametrize(
    ("paths", "right"),
    [
        ([f"{TOP}/m/shop/0", f"{TOP}/m/shop/1"], [("m", "shop", "0"), ("m", "shop", "1")]),
        (["m/shop/1", "m/wiki/2"], [("m", "shop", "1"), ("m", "wiki", "2")]),
        (["m/gimp/1", "m/os/1"], [("m", "gimp", "1"), ("m", "os", "1")]),
        ([f"{TOP}/m/a", f"{TOP}/m/b"], [("m", "", "a"), ("m", "", "b")]),
        ([f"{TOP}/m/a/0", f"{TOP}/m/b/0"], [("m", "", "a"), ("m", "", "b")]),
        (
            [f"{TOP}/m/os/a", f"{TOP}/m/os/test-run-2"],
            [("m", "os", "a"), ("m", "os", "test-run-2")],
        ),
    ],
)
def test_tasks_may_be_numbered_and_have_no_domain(load, paths, right):
    load({name: content for path in paths for name, content in at(path).items()})
    assert [each[:3] for each in stored()] == right


def test_a_score_that_sums_up_trials_is_no_further_trial(load):
    task = f"{TOP}/m/os/a"
    report = load(at(f"{task}/0") | at(f"{task}/1", score="0") | {f"{task}/result.txt": b"0.5"})
    assert [each[3] for each in stored()] == ["failed", "passed"]
    assert "left out as a summary" in causes(report)


def test_a_log_may_lie_in_a_folder_below_its_score(load):
    load(at(f"{TOP}/m/os/a/trajectory", score=None) | {f"{TOP}/m/os/a/result.txt": b"1"})
    assert (stored(), Session.objects.get().steps) == ([("m", "os", "a", "passed")], 3)


FIRST = {"instruction": "Write tea.", "screenshot_file": "start.png"}


@pytest.mark.parametrize(
    "first",
    [
        FIRST | {"step_num": 0, "action": "reset", "action_timestamp": stamp(0)},
        FIRST | {"step_num": 0, "action": None},
        FIRST | {"step_num": 0, "event": "initial_state"},
        FIRST | {"step_num": -1, "action": {"action_type": "RESET"}},
        FIRST,
    ],
    ids=range(5),
)
def test_a_first_row_gives_the_instruction_and_the_screen_and_is_no_action(load, first):
    rows = [first, *(row(step, action) for step, action in enumerate(ACTIONS, 1))]
    load(run(rows=rows, **{"task_instruction.jsonl": None}))
    assert Session.objects.values_list("steps", "actions").get() == (3, 2)
    assert [each.text for each in events("user_message")] == ["Write tea."]
    assert events("screen_observed")[0].seq < events("step")[0].seq


def test_steps_may_be_counted_from_zero(load):
    load(run(rows=[row(step, action) for step, action in enumerate(ACTIONS)]))
    assert Session.objects.values_list("steps", "actions").get() == (3, 2)


def log(names, write=lambda rows: "\n".join(map(json.dumps, rows))):
    rows = [row(step, action) for step, action in enumerate(ACTIONS, 1)]
    return write([{names.get(name, name): value for name, value in each.items()} for each in rows])


@pytest.mark.parametrize(
    "files",
    [
        {"traj.jsonl": log({"response": "prediction"})},
        {
            "traj.jsonl": log(
                {"step_num": "step", "action_timestamp": "timestamp", "action": "code"}
            )
        },
        {"traj.jsonl": log({"screenshot_file": "screenshot"}).replace('"step_1', '"/far/step_1')},
        {"traj.jsonl": log({}, lambda rows: "".join(json.dumps(each, indent=2) for each in rows))},
        {"traj.jsonl": None, "trajectory.jsonl": log({})},
        {"traj.jsonl": None, "traj.json": log({}, json.dumps)},
        {"result.txt": None, "result.json": '{"score": 1.0}'},
    ],
    ids=range(7),
)
def test_fields_and_files_go_by_other_names(load, files):
    assert load(run(**files)).warnings == []
    session = Session.objects.get()
    assert (session.outcome, session.actions, session.working_seconds) == ("passed", 2, 20)
    assert [each.message for each in events("step")] == [f"Thought {n}." for n in (1, 2, 3)]
    assert len(events("screen_observed")) == 3


def test_a_row_may_hold_several_actions(load):
    load(run(rows=[row(1, ACTIONS[:2])]))
    assert Session.objects.values_list("steps", "actions").get() == (1, 2)


def test_what_was_not_understood_is_said_once(load):
    odd = {"traj.jsonl": log({"response": "musing"}), "verdict.json": "{}"}
    report = load(run("a", **odd) | run("b", **odd))
    assert [each["cause"] for each in report.warnings] == [
        "Not read: verdict.json.",
        "Fields that were not understood: musing.",
    ]


def test_a_log_that_is_not_understood_keeps_its_score_and_claims_no_steps(load):
    report = load(run(**{"traj.jsonl": log({"action": "deed"})}))
    assert "traj.jsonl, line 1 and 2 more" in causes(report)
    session = Session.objects.get()
    assert (session.outcome, "steps" in session.unmeasured) == ("passed", True)


def test_scores_come_in_without_logs_that_git_lfs_has_not_fetched(load):
    pointer = {"traj.jsonl": POINTER}
    report = load(run("a", **pointer) | run("b", score="0", **pointer))
    (warning,) = report.warnings
    assert "traj.jsonl is only a Git LFS pointer" in warning["cause"]
    assert [each[2:] for each in stored()] == [("a", "passed"), ("b", "failed")]
    assert all("steps" in traces.load_state(each.id).unmeasured for each in Session.objects.all())
    assert load(run("a") | run("b", score="0")).changed == 2
    assert list(Session.objects.values_list("steps", flat=True)) == [3, 3]


def test_git_lfs_is_named_for_any_other_file(load, bring):
    files = {
        name: POINTER.encode() if name.endswith("png") else each for name, each in run().items()
    }
    assert "screenshots are only Git LFS pointers" in causes(load(files))
    for name in ("table.csv", "runs.zip", "sessions.jsonl"):
        with pytest.raises(ImportRefusedError, match="Git LFS"):
            bring(POINTER, name)
