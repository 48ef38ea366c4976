import json

import pytest
from click.testing import CliRunner

from deskcraft.cli import main, studies
from evaluations.models import Study

pytestmark = pytest.mark.django_db
FILE = {"name": "first", "packs": ["starter"], "interactive": False, "agents": ["noop"]}


@pytest.fixture
def study(monkeypatch):
    monkeypatch.setattr(studies, "open_home", lambda: None)
    return lambda *args, file=None: CliRunner().invoke(main, ["study", *args], input=file)


def test_a_study_is_previewed_launched_saved_copied_and_piloted(study, tmp_path):
    text = json.dumps(FILE)
    trials = json.loads(study("preview", "-", "--json", file=text).stdout)["sessions"]
    assert "no earlier session" in study("preview", "-", file=text).stdout
    assert not Study.objects.exists()
    told = [json.loads(study("launch", "-", "--json", file=text).stdout) for _ in range(2)]
    assert [(each["state"], each["changed"]) for each in told] == [
        ("running", True),
        ("running", False),
    ]
    assert Study.objects.get().assignments.count() == trials > 1
    study("save", "first", "--out", path := str(tmp_path / "first.json"))
    assert "second is a draft" in study("add", path, "--name", "second").stdout
    study("copy", "second", "third")
    assert study("save", "third").stdout == study("save", "first").stdout.replace("first", "third")
    study("pilot", "third", "--tasks", "1", "--launch")
    assert Study.objects.get(name="third-pilot").assignments.count() == 1


def test_a_refusal_names_the_file_and_the_cause(study, tmp_path):
    (path := tmp_path / "mine.json").write_text(json.dumps(FILE | {"agents": []}))
    for args, cause in (
        (["launch", str(path)], "mine.json: Choose at least one agent."),
        (["save", "first"], "There is no study 'first'."),
    ):
        refused = study(*args)
        assert (refused.exit_code, cause in refused.stderr) == (2, True)
