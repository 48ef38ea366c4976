import json

import pytest

from tests.support.commands import exported
from tests.support.import_samples import TABLE
from tests.support.installation import Installation


@pytest.mark.slow
def test_the_exit_status_and_the_report(tmp_path):
    site = Installation(tmp_path / "home")
    (table := tmp_path / "spring.csv").write_text(TABLE + "A06,,,,otter-2,maybe\n")
    done = site.cli("results", "import", table)
    assert done.stdout.startswith("Imported 5 sessions. Refused: 1.")
    assert "Refused: row 7: completed: “maybe”" in done.stderr
    again = json.loads(site.cli("results", "import", table, "--json").stdout)
    assert (again["imported"], again["already_stored"], again["refused"]) == (0, 5, 1)
    total = json.loads(site.cli("report", "--json").stdout)["total"]
    assert (total["passed"], total["sessions"]) == (3, 5)

    table.write_text(TABLE.replace("false,1250", "true,1250"))
    assert site.cli("results", "import", table, "--dry-run").stdout.startswith("Would import 0")
    done = site.cli("results", "import", table)
    assert "Change: row 5: A04: outcome failed → passed" in done.stderr
    assert "otter-2: 4 passed, 1 failed (was 3 passed, 2 failed)" in done.stdout
    site.cli("results", "rename", "spring", "pilot")
    (listed,) = json.loads(site.cli("results", "list", "--json").stdout)["imports"]
    assert (listed["name"], listed["sessions"], listed["passed"]) == ("pilot", 5, 4)
    assert "Choose from: pilot" in site.cli("results", "remove", "spring", status=2).stderr
    assert "Sessions deleted: 5." in site.cli("results", "remove", "pilot").stdout
    assert site.cli("results", "list").stdout == ""

    table.write_text("task,success\na,maybe\n")
    assert "none of its results" in site.cli("results", "import", table, status=2).stderr
    assert "No such file" in site.cli("results", "import", "nowhere", status=2).stderr


@pytest.mark.slow
def test_a_real_session_moves_to_another_installation(tmp_path):
    here, there = Installation(tmp_path / "here"), Installation(tmp_path / "there")
    here.cli("run", "starter", "--task", "01-team-lunch", "--agent", "solution")
    here.cli("recheck", "starter")
    (before,) = exported(here, tmp_path / "first")
    there.cli("results", "import", tmp_path / "first")
    (after,) = exported(there, tmp_path / "second")
    assert after == before | {"imported_from": "jsonl"}
    assert (after["outcome"], len(after["rechecks"]), after["missing_files"]) == ("passed", 1, [])
    assert json.loads(there.cli("recheck", "starter", "--json").stdout)["outcome"] == "passed"
