import json

import pytest

from tests.support.commands import exported, leftovers
from tests.support.pack_samples import step, write_folder
from tests.support.tasks import output_is, task

SOLVED = [{"action": "done"}]
PACK = {
    "os/sound.json": task(evaluator={"func": "infeasible"}, solution=[{"action": "fail"}]),
    "os/free.json": task(),
    "os/unsolved.json": task(evaluator=output_is("echo a", "b"), solution=SOLVED),
    "web/no-setup.json": task(config=[step("launch", command="no-such-program")]),
    "web/no-check.json": task(evaluator=output_is("echo ${a:1}", "")),
    "web/grumbles.json": task(evaluator=output_is("echo a; no-such-program", "b")),
}


@pytest.mark.slow
def test_an_audit_finds_each_kind_of_fault_and_never_repeats_a_task(site, file_site, tmp_path):
    site.env["DESKCRAFT_DOWNLOADS"] = "any"
    gone = step("download", files=[{"url": f"{file_site.url}/gone", "path": "/tmp/a"}])
    pack = write_folder(tmp_path / "office", PACK | {"web/no-file.json": task(config=[gone])})
    report = json.loads(site.cli("pack", "audit", pack, "--json").stdout)
    assert {t["key"]: [found["code"] for found in t["findings"]] for t in report["tasks"]} == {
        "sound": [],
        "free": ["passes_untouched"],
        "unsolved": ["solution_fails"],
        "no-setup": ["setup_failed"],
        "no-file": ["download_failed"],
        "no-check": ["check_syntax", "check_error"],
        "grumbles": ["check_reports_error"],
    }
    again = site.cli("pack", "audit", "office")
    assert again.stderr == "Keeping 7 audited earlier. --again repeats them.\n"
    table = [" ".join(line.split()) for line in again.stdout.splitlines()]
    assert "os 3 3 3 3" in table
    assert "web 4 4 2 1 check cannot run (1); download failed (1); setup failed (1)" in table
    one = json.loads(site.cli("pack", "audit", "office", "--domain", "os", "--json").stdout)
    assert {each["key"] for each in one["tasks"]} == {"sound", "free", "unsolved"}
    assert exported(site, tmp_path / "out") == []
    assert leftovers(site) == []
