"""A pack's own checkers, milestones and re-checks, through real services and desktops."""

import json
import zipfile

import pytest

from evaluations.catalog import library
from evaluations.exports.jsonl import export_zip
from evaluations.models import Session
from evaluations.sessions import control
from evaluations.sessions.rechecks import RecheckRefusedError, recheck, why_not_counted
from evaluations.store import traces
from evaluations.visibility.access import OPERATOR, Viewer
from tests.support.checks.pack_code import vm_file
from tests.support.checks.stored_packs import BROKEN, FIXED, holds, import_with, plan_for
from tests.support.sessions.live import Live
from tests.support.tasks import NOTE, OPEN_NOTE, output_is, task

SAVE = {"action": "key", "text": "ctrl+s"}


def exported(live, viewer):
    with export_zip(live.row, viewer) as file, zipfile.ZipFile(file) as archive:
        evidence = [archive.read(name) for name in archive.namelist() if "evidence/" in name]
        return json.loads(archive.read("sessions.jsonl")), evidence


def test_milestones_are_reached_in_order_and_hidden_from_the_rater(site, start, tmp_path):
    greet = {"type": "execute", "parameters": {"command": "echo hello", "stdout": "greeting"}}
    greeted = {**output_is("", "hello\n"), "result": {"type": "cache_file", "path": "greeting"}}
    definition = task(
        config=[greet, *OPEN_NOTE],
        evaluator=holds("second"),
        milestones=[
            {"name": "first", **holds("first")},
            {"name": "held back", "after": ["first"], **greeted},
            {"name": "second", "after": ["first"], **holds("second")},
            {"name": "broken", **holds(1)},
        ],
    )
    stored = import_with(FIXED, tmp_path / "own", definition)
    script = [{"action": "type", "text": "first"}, SAVE]
    live = Live(control.start_session(stored, plan_for(stored, script), None))
    assert live.end().outcome == "failed"
    looks = live.events("milestones_checked")
    assert [each.reached for each in looks] == [(), ("first", "held back"), ()]
    assert "TypeError" in looks[0].errors["broken"]

    row, evidence = exported(live, OPERATOR)
    assert row["milestones"] == {"first": True, "held back": True, "second": False, "broken": False}
    assert (row["completion_ratio"], row["completion_per_action"]) == (0.5, 0.25)
    assert {b"first", b"hello"} <= {content.strip() for content in evidence}
    row, evidence = exported(live, Viewer(researcher=True, drives=True, has_rated=False))
    assert (row["completion_ratio"], evidence) == (None, [])
    assert "held back" not in json.dumps(row)


def test_a_fixed_checker_judges_the_kept_files(site, start, tmp_path):
    write = {"type": "execute", "parameters": {"command": f"echo done > {NOTE}", "shell": True}}
    folder = tmp_path / "mended"
    stored = import_with(BROKEN, folder, task(config=[write], evaluator=holds("done")))
    live = Live(control.start_session(stored, plan_for(stored), None))
    assert (live.end().outcome, live.end().end_reason) == ("error", "check_error")
    assert "checks.py, line 2" in live.end().cause
    trace = list(traces.read_events(live.id))

    (folder / "checks.py").write_text(FIXED)
    assert "not trusted" in site.cli("recheck", folder, status=2).stdout
    line = json.loads(site.cli("recheck", "mended", "--trust-checkers", "--json").stdout)
    assert (line["earlier_outcome"], line["outcome"], line["pack_version"]) == (
        "error",
        "passed",
        2,
    )
    assert list(traces.read_events(live.id)) == trace
    total = json.loads(site.cli("report", "--pack", "mended", "--json").stdout)["total"]
    assert (total["success_rate"], total["rechecked"]) == (1, 1)
    row, _ = exported(live, OPERATOR)
    assert (row["outcome"], [each["score"] for each in row["rechecks"]]) == ("error", [1])
    assert (
        exported(live, Viewer(researcher=False, drives=True, has_rated=False))[0]["rechecks"] == []
    )

    # Neither a checker that crashes nor another task can overturn a verdict.
    spoken = stored.definition["instruction"]
    for code, words in ((BROKEN, spoken), (FIXED, "Do another thing.")):
        import_with(code, folder, {**stored.definition, "instruction": words})
        assert why_not_counted(recheck(live.row).verdict)
        assert Session.objects.get(pk=live.id).latest_outcome == "passed"

    import_with(FIXED, folder, task(evaluator={**holds("done"), "result": vm_file("~/other")}))
    with pytest.raises(RecheckRefusedError, match="~/other was not kept"):
        recheck(live.row)
    assert live.row.rechecks.count() == 3


def test_the_runner_refuses_code_that_is_no_longer_trusted(site, start, tmp_path):
    stored = import_with(FIXED, tmp_path / "own", task(evaluator=holds("")))
    plan = plan_for(stored)
    library.set_trust(stored.pack, False)
    live = Live(control.start_session(stored, plan, None))
    assert live.end().outcome == "error"
    assert "not trusted" in live.end().cause
    assert not live.events("desktop_ready")
