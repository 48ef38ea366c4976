"""`deskcraft scanner`, and a scan on real workers."""

import json
import signal
import subprocess

import pytest

from tests.support import fake_anthropic as claude
from tests.support.installation import Installation, wait_for
from tests.support.scanning import NO, YES, tags_said

pytestmark = pytest.mark.slow

PREPARE = """
from tests.support.scanning import *
CHANCES.update(alpha={}, beta={'loop': 1})
plant_with_consent(6)
StoredAgent.objects.create(
    name='reader', kind='anthropic', model='claude-haiku-5-5', input_price=1, output_price=5
)
"""
CREATE = ("scanner", "create", "stuck", "--model", "reader", "--question", "Did it get stuck?")


def reply(text):
    return claude.Reply(claude.text(text))


@pytest.fixture
def fake():
    with claude.FakeAnthropic(lambda request: reply(NO)) as fake:
        yield fake
    assert not fake.rejections


@pytest.fixture
def site(tmp_path, fake, pytestconfig):
    more = {"DESKCRAFT_SESSIONS": "1", "DESKCRAFT_SCAN_REQUESTS": "1"}
    site = Installation(tmp_path / "home", fake.environment(more))
    site.shell(f"import sys; sys.path.insert(0, {str(pytestconfig.rootpath)!r})\n{PREPARE}")
    site.cli(*CREATE)
    return site


def test_the_command_shows_the_cost_stops_resumes_and_has_tags_proposed(site, fake):
    quoted = site.cli("scanner", "run", "stuck")
    assert quoted.stdout.startswith("Sending 6 traces to reader takes about $0.0")
    assert ("such as: --budget 0." in quoted.stderr, fake.requests) == (True, [])
    assert (
        "'x' is not one of" in site.cli("scanner", "run", "stuck", "--agent", "x", status=2).stderr
    )

    fake.queue(reply(NO), hang := claude.Hang(then=reply(YES)))
    with site.spawn("scanner", "run", "stuck", "--budget", 1, stderr=subprocess.PIPE) as command:
        assert hang.started.wait(150)
        command.send_signal(signal.SIGINT)
        assert any("Stopping after" in line for line in command.stderr)
        hang.release()
        assert command.wait(60) == 130
    done = json.loads(site.cli("scanner", "run", "stuck", "--budget", 1, "--json").stdout)
    assert (done["cost"]["answered"], done["scan"]["state"]) == (2, "finished")
    assert (done["scanner"]["answers"], len(fake.requests)) == ({"yes": 1, "no": 5, "failed": 0}, 6)
    head, row = site.cli("scanner", "answers", "stuck", "--only", "yes").stdout.splitlines()
    assert ("model-labelled" in head, row.split()[1:3]) == (True, ["yes", "2"])

    fake.queue(reply(tags_said("Wrong button")))
    proposed = site.cli("scanner", "propose", "--model", "reader", "--budget-tokens", 10**5)
    assert proposed.stdout.splitlines()[-1].split()[:3] == ["1", "wrong_button", "open"]
    site.cli("scanner", "accept", 1, "--scanner")
    listed = site.cli("scanner", "list").stdout
    assert (
        "Unchecked: it has answered about no session that was reviewed for wrong_button" in listed
    )


def test_a_scan_outlives_a_worker_that_is_killed_and_pays_for_nothing_twice(site, fake, tmp_path):
    fake.queue(reply(YES), reply(YES), hang := claude.Hang())
    with site:
        site.shell(
            "from evaluations.models import Scanner\n"
            "from evaluations.scanners import amounts, quotes, scans, scope\n"
            "quote = quotes.of_scan(Scanner.objects.get(), scope.ScanScope(), None)\n"
            "scans.start(quote, amounts.Budget(cost=1), None)"
        )
        assert hang.started.wait(150)
        site.cli("backup", tmp_path / "backup")
        worker = site.service("sessions@")
        for process in (*worker.children(), worker):
            process.kill()
        assert hang.disconnected.wait(60)
        # In place of five minutes' silence.
        site.shell(
            "from django.db.models import F\n"
            "from evaluations.jobs.running import LONGEST_SILENCE\n"
            "from evaluations.models import Scan\n"
            "Scan.objects.update(heard_at=F('heard_at') - LONGEST_SILENCE)"
        )
        wait_for(lambda: len(fake.requests) >= 6, "the other traces", seconds=240)
    # The workers have stopped, and so have stored the last answer.
    (scanner,) = json.loads(site.cli("scanner", "list", "--json").stdout)["scanners"]
    assert scanner["answers"] == {"yes": 2, "no": 3, "failed": 1}
    assert (scanner["scan"]["state"], scanner["scan"]["spent_is_upper_bound"]) == ("finished", True)
    assert len(fake.digests) == len(set(fake.digests)) == 6

    restored = Installation(tmp_path / "restored")
    restored.cli("restore", tmp_path / "backup")
    restored.shell(
        "from evaluations.models import Scan\n"
        "from evaluations.scanners.job import JOB\n"
        "JOB.process(Scan.objects.get().pk)"
    )
    (scanner,) = json.loads(restored.cli("scanner", "list", "--json").stdout)["scanners"]
    assert scanner["answers"] == {"yes": 2, "no": 0, "failed": 1}
    assert scanner["scan"]["state"] == "stopped"
