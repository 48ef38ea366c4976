"""A pilot's sessions count only where it is chosen by name."""

import csv
import json
import sys

import pytest
from click.testing import CliRunner
from django.contrib.auth.models import User

from deskcraft.cli.report import report
from evaluations.accounts import tokens
from evaluations.exports.selection import Selection
from evaluations.exports.writer import write_export
from evaluations.models import Assignment, Session, Study
from tests.support.sessions.recorded import failed_check, passed_check, record, working
from tests.support.studies import launched_study

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _sessions():
    """The pilot has a failure and a trial yet to start. A study and no study have a pass each."""
    design = {"agents": ["noop"], "user_kinds": ["script"], "pilot": True}
    pilot, _ = launched_study("trial-run", tasks=1, raters=(), **design)
    real = Study.objects.create(name="real")
    for study, ending in ((pilot, failed_check), (real, passed_check), (None, passed_check)):
        session = record(None, [*working(), *ending()])
        Session.objects.filter(pk=session.pk).update(study=study)


@pytest.fixture
def reported(monkeypatch):
    monkeypatch.setattr(sys.modules["deskcraft.cli.report"], "open_home", lambda: None)
    runner = CliRunner(catch_exceptions=False)
    return lambda *options: json.loads(runner.invoke(report, ["--json", *options]).stdout)


def counts(found):
    return found["total"]["trials"], found["total"]["failed"], found["pilots_left_out"]


def test_the_command_the_api_and_the_pages_leave_it_out_and_say_so(reported, client):
    assert counts(reported()) == (2, 0, ["trial-run"])
    assert counts(reported("--study", "trial-run", "--study", "real")) == (3, 1, [])
    client.force_login(lead := User.objects.create_superuser("lead"))
    token = {"authorization": f"Bearer {tokens.create_token(lead, 'script')}"}
    assert counts(client.get("/api/v1/report", headers=token).json()) == (2, 0, ["trial-run"])
    for address in ("/results/", "/compare/", "/findings/"):
        page = client.get(address)
        assert len(page.context["results"].trials) == 2
        assert 'href="?study=trial-run"' in page.text


def test_an_export_has_it_by_name_and_an_import_keeps_it_a_pilot(reported, bring, tmp_path):
    for studies, trials, sessions in (((), 2, 2), (("trial-run",), 2, 1)):
        write_export("csv", selection := Selection(studies=studies), tmp_path / "tables")
        listed = (tmp_path / "tables/trials.csv").read_text().splitlines()
        assert (len([*csv.DictReader(listed)]), selection.matching().count()) == (trials, sessions)
    write_export("jsonl", Selection(), tmp_path / "all")
    for model in (Assignment, Session, Study):
        model.objects.all().delete()
    bring(tmp_path / "all")
    assert (Session.objects.count(), counts(reported())) == (3, (2, 0, ["trial-run"]))
