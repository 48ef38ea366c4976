import json
import os
import subprocess
import sys

import pytest

from tests.support.migrated import give_database
from tests.support.pack_samples import step, write_folder, write_zip
from tests.support.tasks import task


@pytest.fixture
def pack(tmp_path):
    def run(*arguments):
        if arguments[0] == "import":
            give_database(tmp_path / "home")
        return subprocess.run(
            [sys.executable, "-c", "from deskcraft.cli import main; main()", "pack", *arguments],
            env=os.environ | {"DESKCRAFT_HOME": str(tmp_path / "home")},
            capture_output=True,
            text=True,
        )

    return run


def test_check_reports_a_blocked_task_as_json_and_stores_nothing(pack, tmp_path):
    config = [step("execute", command="sudo true"), step("googledrive")]
    archive = write_zip(tmp_path / "p.zip", {"os/L1_a.json": task(id="\ud800", config=config)})
    result = pack("check", archive, "--json")
    assert result.returncode == 0
    assert json.loads(result.stdout)["tasks"] == [
        {
            "key": "L1_a",
            "path": "L1_a.json",
            "id": "\ufffd",
            "title": "Do it.",
            "domain": "os",
            "difficulty": "L1",
            "interactive": False,
            "phases": 1,
            "has_solution": False,
            "status": "blocked",
            "needs": ["sudo"],
            "problems": [
                {
                    "code": "unsupported_step",
                    "message": "config step 2 (googledrive) is not supported, since it changes "
                    "a real Google Drive with an account's keys",
                }
            ],
        }
    ]
    assert not (tmp_path / "home").exists()


def test_check_exits_with_2_for_an_invalid_task_and_still_reports(pack, tmp_path):
    result = pack("check", write_folder(tmp_path / "p", {"a\x1b[2J.json": task(), "b.json": b"{"}))
    assert result.returncode == 2
    assert result.stdout.startswith("ready    a\\x1b[2J\ninvalid  b\n")
    assert result.stdout.endswith("2 tasks: 1 ready, 1 invalid\n")
    assert "b.json: line 1" in result.stderr


@pytest.mark.parametrize("command", ["check", "import"])
def test_a_refused_pack_exits_with_2_and_the_cause(pack, tmp_path, command):
    (tmp_path / "p.zip").write_text("no zip")
    result = pack(command, tmp_path / "p.zip")
    assert (result.returncode, result.stdout) == (2, "")
    assert "p.zip: not a zip file" in result.stderr


def test_import_stores_under_the_given_name(pack, tmp_path):
    result = pack("import", write_zip(tmp_path / "p.zip", {"a.json": task()}), "--name", "office")
    assert (result.returncode, result.stdout) == (0, "Stored office (version 1). 1 task: 1 ready\n")
    assert len(list((tmp_path / "home").rglob("*.zip"))) == 1
