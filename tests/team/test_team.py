"""Several hosts, as the manual sets them up. The tests share one site, in order."""

import shutil
import ssl
from contextlib import suppress

import httpx2
import psycopg
import pytest
from playwright.sync_api import expect, sync_playwright
from websockets import InvalidStatus
from websockets.sync.client import connect

from tests.support.browser import PATIENCE_MS, Tab
from tests.support.installation import Installation, wait_for
from tests.support.tasks import task, write_pack

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

MODELS = "from evaluations.models import *\n"


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    from tests.support.team_site import Team  # Only the full suite installs what it imports.

    with Team(tmp_path_factory.mktemp("team")) as team:
        team.start()
        team.trust = ssl.create_default_context(cafile=team.certificate)
        yield team


def rows(team, query):
    with psycopg.connect(team.env["DATABASE_URL"]) as connection:
        return sorted(connection.execute(query))


def test_a_rater_works_through_the_proxy_while_a_web_process_dies(team):
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=program, args=["--no-proxy-server"])
        context = browser.new_context(base_url=team.url, ignore_https_errors=True)
        context.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        tab = Tab(context.new_page())
        headers = tab.page.goto(team.admin.sign_in_link()).all_headers()
        assert "max-age" in headers["strict-transport-security"]
        assert all(cookie["secure"] for cookie in context.cookies())
        tab.start("04-collect-errors", "solution")
        tab.sees("Agent’s move")
        tab.wait_for_another_picture(tab.picture())
        team.lose("web1")
        tab.button("Accept").click()
        tab.rate()
        tab.sees("Passed")
        tab.page.goto(tab.page.url + "replay/")
        expect(tab.page.locator("#placeholder")).to_be_hidden()
        session = tab.page.url.partition("replay/")[0]
        cookie = "; ".join(f"{each['name']}={each['value']}" for each in context.cookies())

    def opens(origin):
        options = {"ssl": team.trust, "proxy": None, "additional_headers": {"Cookie": cookie}}
        with suppress(InvalidStatus), connect(f"ws{session[4:]}socket/", origin=origin, **options):
            return True

    assert (opens(team.url), opens("https://elsewhere.example")) == (True, None)
    assert any(key.startswith("deskcraft/images/") for key in team.stored_keys())
    assert not list(team.folder.glob("*/files"))
    assert len(list(team.folder.glob("[sl]*/pack-cache/*"))) == 1


def test_plain_http_is_redirected_and_a_strangers_large_body_refused(team):
    direct = httpx2.get(f"http://127.0.0.1:{team.web_ports[0]}/sign-in/", trust_env=False)
    assert direct.headers["location"].startswith("https://")
    with httpx2.Client(verify=team.trust, trust_env=False) as web:
        assert web.post(f"{team.url}/sign-in/", content=bytes(2**20 + 1)).status_code == 413


def test_a_lost_host_fails_only_its_own_sessions_and_they_are_tried_again(team, tmp_path):
    slow = task(config=[{"type": "sleep", "parameters": {"seconds": 15}}])
    team.admin.cli("pack", "import", write_pack(tmp_path / "slow", t=slow))
    team.admin.shell(
        f"{MODELS}from evaluations.studies import launch\n"
        "design = dict(task_packs=['slow'], repeat_count=4)\n"
        "design |= dict(agents=['noop'], user_kinds=['script'])\n"
        "study = Study.objects.create(name='s', **design)\n"
        "launch.launch_study(study)"
    )
    ends = "SELECT desktop_host, end_reason FROM evaluations_session WHERE study_id IS NOT NULL"
    running, passed, lost = ("large", ""), ("large", "accepted"), ("small", "host_lost")
    wait_for(lambda: rows(team, ends) == [running, running, ("small", "")], "full hosts")
    team.lose("small")
    wait_for(lambda: rows(team, ends) == [*[passed] * 4, lost], "their ends and the retry", 300)


def test_a_backup_moves_it_to_one_machine_and_deleting_its_study_frees_the_bucket(team, tmp_path):
    team.admin.cli("backup", tmp_path / "backup")
    laptop = Installation(tmp_path / "laptop", {"DESKCRAFT_DATABASE_URL": ""})
    assert "verified 6 sessions" in laptop.cli("restore", tmp_path / "backup").stderr
    assert laptop.cli("report", "--json").stdout == team.admin.cli("report", "--json").stdout

    before = set(team.stored_keys())
    team.admin.shell(
        f"{MODELS}from evaluations.studies import deleting, lifecycle\n"
        "lifecycle.close(study := Study.objects.get()); deleting.delete_study(study)"
    )
    wait_for(lambda: not rows(team, "SELECT id FROM evaluations_study"), "a worker to delete it")
    assert set(team.stored_keys()) < before
    assert "Verified 1 session " in team.admin.cli("verify").stderr
    team.processes["minio"].kill()
    assert "The bucket cannot be used" in team.admin.cli("verify", status=1).stderr
