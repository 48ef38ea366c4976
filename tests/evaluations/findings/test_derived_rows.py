import pytest

from benchmarks.planted import plant
from evaluations.exports.trial_standing import how_counted
from evaluations.models import Finding, SearchChunk, Session
from evaluations.store import derived_rows, stale_summaries, traces
from evaluations.store.stale_summaries import refresh_derived
from tests.support.findings import looping, places
from tests.support.import_samples import TABLE, row, run
from tests.support.pack_samples import write_folder
from tests.support.sessions.recorded import check_again


def test_each_planted_failure_is_flagged_at_its_step_and_nothing_else_is(db):
    planted = plant(40)
    found = set(Finding.objects.values_list("session", "name", "step"))
    assert {way for way, _ in planted.failures.values()} == {"loop", "false_done", "gave_up"}
    assert {(session, *how) for session, how in planted.failures.items()} <= found
    assert {session for session, _, _ in found} == set(planted.failures)


def test_an_older_session_is_flagged_once_and_follows_its_rechecks(db):
    session = looping()
    Session.objects.update(summary_version=1)
    assert refresh_derived() == 0
    derived_rows.write([session.id])
    assert sorted(session.findings.values_list("name", "step", "last_step")) == [
        ("false_done", 5, None),
        ("loop", 2, 4),
    ]
    steps = session.events.filter(kind="step").order_by("seq")
    assert set(session.findings.values_list("seq", flat=True)) == {steps[1].seq, steps[4].seq}
    for score, flags in ((1, ["loop"]), (None, ["loop"]), (0, ["false_done", "loop"])):
        check_again(session, score)
        assert how_counted([session.id])[session.id].flags == flags
        assert sorted(session.findings.values_list("name", flat=True)) == flags


def test_flags_that_a_recheck_has_overtaken_are_not_stored(db):
    session = looping()
    overtaken = derived_rows.derive(Session.objects.get(), list(traces.read_events(session.id)))
    check_again(session, 1)
    derived_rows.store([overtaken])
    assert places(session) == set()
    refresh_derived()
    assert places(session) == {("flag", "loop", 2)}


@pytest.mark.parametrize("broken", ["find_flags", "chunks_of"])
def test_a_fault_in_the_rules_or_the_index_costs_only_that_part(db, monkeypatch, caplog, broken):
    monkeypatch.setattr(derived_rows, broken, lambda *_: [][0])
    session = looping()
    assert refresh_derived() == 0
    kept = {"chunks_of": SearchChunk.objects.exists(), "find_flags": bool(places(session))}
    assert [part for part, is_kept in kept.items() if not is_kept] == [broken]
    assert str(session.id) in caplog.text


def test_a_damaged_trace_holds_up_no_other(db):
    whole, damaged = looping(), looping()
    Session.objects.update(summary_version=1)
    damaged.events.filter(seq=4).delete()
    assert refresh_derived() == 0
    assert (len(places(whole)), places(damaged)) == (2, set())


def test_a_reader_in_a_hurry_leaves_the_rest_due(db, monkeypatch):
    monkeypatch.setattr(stale_summaries, "_EVENTS_AT_ONCE", 1)
    older, newer = looping(), looping()
    assert refresh_derived(seconds=0) == 1
    assert (len(places(older)), len(places(newer))) == (0, 2)


def test_a_reader_in_a_hurry_does_not_wait_for_the_summaries_of_an_upgrade(db):
    looping(), looping()
    Session.objects.update(summary_version=1)
    assert refresh_derived(seconds=0) == 2
    assert Session.objects.filter(summary_version=1).count() == 1
    assert (refresh_derived(), Finding.objects.count()) == (0, 4)


def test_a_result_folder_shows_a_step_limit_and_code_that_could_not_run(bring, tmp_path):
    one, other = "pyautogui.click(5, 5)", "for _ in 'ab': pyautogui.press('a')"
    files = run("at-limit", [one, other], score="0") | run("short", [one], score="0")
    files |= run("done", [one, "DONE"]) | run("past", [one, other, one], score="0")
    files |= run("garbled", ["pyautogui.click(5,"], score="0")
    files |= run("named", [one], score="0", model="lynx-1steps")

    def found():
        rows = Finding.objects.values_list("session__task__key", "name", "step")
        return set(rows) - {("garbled", "invalid_action", 1), ("named", "out_of_budget", 1)}

    bring(write_folder(tmp_path / "results", files))
    assert (found(), Finding.objects.count()) == (set(), 2)
    files["results/pyautogui/screenshot/otter-2/args.json"] = b'{"max_steps": 2}'
    bring(write_folder(tmp_path / "results", files))
    assert found() == {("at-limit", "out_of_budget", 2)}
    assert Session.objects.get(task__key="at-limit").end_reason == "step_limit"


def test_an_import_is_flagged_for_what_it_can_show_and_again_when_corrected(bring, tmp_path):
    def folder(score):
        stuck = [row(n, "pyautogui.click(5, 5)", screenshot_file="step_1.png") for n in (1, 2, 3)]
        unseen = [each | {"screenshot_file": "lost.png"} for each in stuck]
        files = run("stuck", rows=[*stuck, row(4, "DONE")], score=score)
        files |= run("unseen", rows=unseen, score="0", **{"lost.png": None})
        files |= run("quits", ["os.system('ls')", "FAIL"], score="0")
        return write_folder(tmp_path / "results", files | run("impossible", ["FAIL"], score="1"))

    def flags():
        return dict(Session.objects.exclude(flags=[]).values_list("task__key", "flags"))

    bring(folder("0"))
    bring(TABLE, file="table.csv")
    assert flags() == {"stuck": ["false_done", "loop"], "quits": ["gave_up"]}
    bring(folder("1"))
    assert flags() == {"stuck": ["loop"], "quits": ["gave_up"]}
    assert Finding.objects.count() == 2
