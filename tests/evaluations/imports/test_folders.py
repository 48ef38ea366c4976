import json

import pytest

from evaluations.catalog import library, solutions
from evaluations.exports.selection import Selection
from evaluations.exports.writer import write_export
from evaluations.imports import limits
from evaluations.imports.errors import ImportRefusedError
from evaluations.models import Session
from evaluations.sessions.planning import SessionRefusedError
from evaluations.store import traces
from evaluations.store.hashed_files import IMAGES
from evaluations.studies import branches
from tests.support.import_samples import (
    ACTIONS,
    COLOURS,
    POINTER,
    events,
    interactive_run,
    row,
    run,
    screenshot,
    stamp,
)
from tests.support.pack_samples import write_folder, write_zip
from tests.support.tasks import task, write_pack


@pytest.fixture
def folder(tmp_path):
    return lambda files: write_folder(tmp_path / "out", files)


def test_a_folder_becomes_a_session_with_its_steps_and_screens(bring, folder):
    report = bring(folder(run(model="Lab/otter-2")))
    session = Session.objects.get()
    assert (report.format, report.without_task, report.warnings) == ("folder", 1, [])
    assert (session.agent, session.task.key, session.task.domain) == ("Lab/otter-2", "rename", "os")
    assert (session.outcome, session.end_reason) == ("passed", "done")
    assert (session.steps, session.actions, session.working_seconds) == (3, 2, 20)
    assert session.unmeasured == ["tokens"]
    assert [each.text for each in events("user_message")] == ["Rename the photos."]
    steps = [(each.message, each.calls[0].action.action) for each in events("step")]
    assert steps == [("Thought 1.", "left_click"), ("Thought 2.", "type"), ("Thought 3.", "done")]
    screens = [IMAGES.get(each.image) for each in events("screen_observed")]
    assert screens == [screenshot(colour) for colour in COLOURS]
    assert traces.load_state(session.id).screen_size == (320, 180)


def test_the_same_run_is_known_in_a_zip_and_from_any_depth(bring, folder, tmp_path):
    files = run(model="Lab/otter-2")
    root = folder(files)
    bring(root)
    inside = {path.partition("Lab/")[2]: content for path, content in files.items()}
    for again in (
        write_zip(tmp_path / "all.zip", files | {"__MACOSX/._x": b""}),
        write_zip(tmp_path / "model.zip", inside),
        root / "results/pyautogui/screenshot/Lab/otter-2/os/rename",
    ):
        report = bring(again)
        assert (report.imported, report.already_stored) == (0, 1)


def test_an_interactive_run_has_its_messages_between_the_steps(bring, folder):
    bring(folder(interactive_run()))
    session = Session.objects.get()
    story = [
        (each.purpose, each.phase) if each.kind == "user_message" else each.calls[0].action.action
        for each in traces.read_events(session.id)
        if each.kind in ("user_message", "step")
    ]
    assert story == [
        *(("instruction", 1), "left_click", "ask", ("answer", 2), "type"),
        *(("interruption", 3), "left_click", "done", ("feedback", 4), "type", "done"),
    ]
    assert (session.questions, session.interruptions, session.phases_delivered) == (1, 1, 4)
    assert (session.user_kind, session.triggers, session.risk) == ("model", "unknown", "")
    assert (session.task.interactive, session.task.difficulty) == (True, "L2")


def test_messages_go_by_their_times_within_a_phase(bring, folder):
    log = [
        {"step": turn, "phase": phase, "user_message": text, "timestamp": stamp(at)}
        for turn, phase, text, at in [(0, 1, "Go.", 1), (1, 1, "Blue.", 10), (3, 2, "Yes.", 20)]
    ]
    rows = [row(step, ACTIONS[0], phase=2) for step in (1, 2)]
    bring(folder(run(rows=rows, **{"interaction_log.json": json.dumps(log)})))
    trace = traces.read_events(Session.objects.get().id)
    told = [each for each in trace if each.kind in ("user_message", "action_started")]
    story = [getattr(each, "text", "click") for each in told]
    assert story == ["Go.", "Blue.", "click", "Yes.", "click"]


def test_a_batch_is_one_step_and_its_tokens_count_once(bring, folder):
    usage = {"prompt_tokens": 100, "completion_tokens": 7}
    batch = (
        {"action_space": "pyautogui", "action": code, "batch_index": index}
        for index, code in enumerate(ACTIONS[:2])
    )
    bring(folder(run(rows=[row(1, each, model_usage=usage) for each in batch])))
    session = Session.objects.get()
    assert (session.steps, session.actions, session.tokens) == (1, 2, 107)
    assert session.end_reason == "unrecorded"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [("0\n", ("failed", 0)), ("0.75", ("failed", 0.75)), ("True\n", ("passed", 1))],
)
def test_only_a_full_score_passes(bring, folder, text, verdict):
    bring(folder(run(score=text)))
    assert Session.objects.values_list("outcome", "score").get() == verdict


def test_a_crash_is_an_error_with_its_cause(bring, folder):
    bring(folder(run(rows=[row(1, ACTIONS[0]), {"Error": "os/rename - VM lost"}], score=None)))
    (end,) = events("session_ended")
    assert (end.outcome, end.score, end.cause) == ("error", None, "os/rename - VM lost")


def test_only_the_last_attempt_in_a_log_counts(bring, folder):
    rows = [row(1, "WAIT"), row(2, "WAIT"), {"Error": "lost"}, row(1, "DONE")]
    (warning,) = bring(folder(run(rows=rows))).warnings
    assert "An earlier attempt, before line 4" in warning["cause"]
    assert Session.objects.values_list("outcome", "steps").get() == ("passed", 1)


def test_a_run_that_was_under_way_is_replaced_once_it_has_ended(bring, folder):
    bring(folder(run(actions=ACTIONS[:1], score=None) | run("other", score=None)))
    assert [each.outcome for each in Session.objects.all()] == ["error", "error"]
    bring(folder(run()))
    outcomes = Session.objects.values_list("task__key", "outcome")
    assert sorted(outcomes) == [("other", "error"), ("rename", "passed")]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"result.txt": "__import__('os')"}, "result.txt: “__import__('os')” is not a score"),
        ({"result.txt": "nan"}, "is not a score"),
        ({"traj.jsonl": "oops\n{}\n"}, "traj.jsonl: line 1 is not JSON"),
        ({"result.txt": POINTER}, "result.txt is only a Git LFS pointer"),
        ({"traj.jsonl": "[" * 100_000}, "nested too deeply"),
        ({"interaction_log.json": "[3]"}, "entry 1 has no “user_message”"),
    ],
    ids=range(6),
)
def test_a_bad_folder_is_reported_and_the_rest_are_imported(bring, folder, files, cause):
    report = bring(folder(run("a") | run("bad", **files) | run("c")))
    (problem,) = report.problems
    assert (report.imported, problem["place"].rpartition("/")[2]) == (2, "bad")
    assert cause in problem["cause"]


def test_no_screen_is_read_from_outside_or_kept_if_damaged(bring, folder, tmp_path):
    (private := tmp_path / "private.png").write_bytes(screenshot((1, 2, 3)))
    root = folder(run(rows=[row(n, "WAIT", screenshot_file=f"{n}.png") for n in (1, 2, 3)]))
    place = root / "results/pyautogui/screenshot/otter-2/os/rename"
    (place / "1.png").write_bytes(screenshot(COLOURS[0])[:60])
    (place / "2.png").unlink()
    (place / "2.png").symlink_to(private)
    log = place / "traj.jsonl"
    log.write_text(log.read_text().replace("3.png", "../" * 7 + "private.png"))
    causes = [each["cause"] for each in bring(root).warnings]
    assert events("screen_observed") == []
    assert "The screenshot 1.png is damaged." in causes
    assert "The screenshot private.png is missing." in causes


def test_odd_text_survives(bring, folder):
    text = "NUL \0, half \ud83d and 你好"
    instruction = {"task_instruction.jsonl": json.dumps({"instruction": text})}
    rows = [row(1, f"pyautogui.write({text!r})", response=text), row(2, text)]
    assert bring(folder(run(rows=rows, **instruction))).problems == []
    assert events("step")[0].message == text


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"notes.md": b"Hi"}, "it holds no result folder"),
        ({"../traj.jsonl": b""}, "leads out of the zip"),
        ({"a/traj.jsonl": bytes(2_000_000)}, "over 100 times its size"),
    ],
    ids=range(3),
)
def test_a_zip_of_something_else_is_refused(bring, tmp_path, monkeypatch, files, cause):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 1000)
    with pytest.raises(ImportRefusedError, match=cause):
        bring(write_zip(tmp_path / "a.zip", files))


def test_a_stored_task_is_linked_by_its_id(bring, folder, tmp_path):
    pack = library.import_pack(write_pack(tmp_path / "office", photos=task(id="rename")))
    assert bring(folder(run())).without_task == 0
    assert Session.objects.get().task == pack.tasks.get()


@pytest.mark.parametrize(
    ("folders", "key"),
    [
        (["os", "word"], "rename"),
        (["calc", "os"], "os/rename"),
        (["a/os", "b/os"], "rename"),
    ],
)
def test_namesakes_are_told_apart_by_domain(bring, folder, tmp_path, folders, key):
    files = {f"{each}/rename.json": task(id="rename", title=each) for each in folders}
    library.import_pack(write_folder(tmp_path / "office", files))
    bring(folder(run()))
    assert Session.objects.get().task.key == key
    write_export("osworld", Selection(), tmp_path / "export")
    assert len(list(tmp_path.glob("export/**/os/rename/result.txt"))) == 1


def test_an_imported_session_is_no_source_of_branches_or_solutions(bring, folder, admin_user):
    bring(folder(run(actions=["import os; os.remove('a')"])))
    session = Session.objects.get()
    with pytest.raises(SessionRefusedError, match="was imported"):
        branches.branch_session(session, 1, admin_user)
    with pytest.raises(solutions.SolutionRefusedError, match="imported as code"):
        solutions.session_script(session)
