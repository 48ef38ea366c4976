import json
import runpy
import shutil
import subprocess
import sys
import zipfile

import httpx2
import pytest

from tests.support.installation import Installation
from tests.support.tasks import output_is, task, write_pack


@pytest.mark.slow
def test_a_script_uploads_launches_follows_and_exports(tmp_path, pytestconfig):
    folder = write_pack(tmp_path / "two", easy=task(), hard=task(evaluator=output_is("echo", "no")))
    archive = shutil.make_archive(folder, "zip", folder)
    script = [sys.executable, pytestconfig.rootpath / "examples/run_study.py", archive]
    with Installation(tmp_path / "home") as site:
        token = site.cli("token", "create", "example").stdout.strip()
        env = site.env | {"DESKCRAFT_URL": site.url, "DESKCRAFT_TOKEN": token}

        def run(study):
            return subprocess.run(
                [*script, study, "noop"], env=env, cwd=tmp_path, capture_output=True, text=True
            )

        done = run("pilot")
        assert done.stdout == "1 of 2 passed\n", done.stderr
        report = json.loads(site.cli("report", "--by", "task", "--json").stdout)
        assert [(each["name"], each["success_rate"]) for each in report["groups"]] == [
            ("two/easy", 1),
            ("two/hard", 0),
        ]
        assert "50.0% (1 of 2" in site.cli("report").stdout
        assert "not one of the fields" in site.cli("report", "--by", "hue", status=2).stderr
        site.cli("token", "revoke", "example")
        assert "401" in run("again").stderr
    with zipfile.ZipFile(tmp_path / "pilot.zip") as export:
        rows = [json.loads(line) for line in export.read("sessions.jsonl").splitlines()]
    assert sorted((row["task"], row["outcome"]) for row in rows) == [
        ("easy", "passed"),
        ("hard", "failed"),
    ]


def test_the_script_says_how_to_run_it(pytestconfig):
    script = [sys.executable, pytestconfig.rootpath / "examples/run_study.py"]
    done = subprocess.run(script, capture_output=True, text=True)
    assert done.stderr.startswith("Uploads a pack")
    assert done.returncode == 1


def test_the_script_does_not_pass_off_a_paused_study_as_a_result(pytestconfig, tmp_path):
    paused = {"finished": False, "study": {"state": "paused", "pause_cause": "Over budget."}}
    upload = {"id": 1, "state": "done", "pack": {"name": "two"}}

    def answer(request):
        return httpx2.Response(200, json=paused if "studies" in request.url.path else upload)

    main = runpy.run_path(str(pytestconfig.rootpath / "examples/run_study.py"))["main"]
    transport = httpx2.MockTransport(answer)
    main.__globals__["client"] = httpx2.Client(base_url="http://127.0.0.1", transport=transport)
    (archive := tmp_path / "two.zip").touch()
    with pytest.raises(SystemExit, match=r"The study is paused\. Over budget\."):
        main(str(archive), "pilot", "noop")
