"""What keeps an installation safe on a network."""

import asyncio
import json
import subprocess
import sys
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import F
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

from deskcraft.asgi import application
from evaluations.accounts import tokens
from frontend import body_limit, sign_in_links
from tests.support.fleet import add_host
from tests.support.installation import Installation
from tests.support.migrated import give_database
from tests.support.sessions.recorded import failed_check, record, working

MIB = 2**20


def test_the_deployment_check_is_clean_with_an_https_address(tmp_path):
    def check(url):
        command = [sys.executable, "-m", "django", "check", "--deploy", "--fail-level=WARNING"]
        env = Installation(tmp_path, {"DESKCRAFT_URL": url}).env
        done = subprocess.run(
            [*command, "--settings=deskcraft.settings"], env=env, capture_output=True, text=True
        )
        return done.stdout + done.stderr

    assert "no issues (0 silenced)" in check("https://Lab.example:443/")
    assert "DESKCRAFT_URL is a scheme and a host" in check("https://lab.example/deskcraft")


@pytest.mark.parametrize(
    ("given", "added"), [("", []), ("lab.test,b.test", ["lab.test", "b.test"])]
)
def test_allowed_hosts_come_on_top_of_loopback(tmp_path, given, added):
    env = Installation(tmp_path, {"DESKCRAFT_ALLOWED_HOSTS": given}).env
    program = "from deskcraft import settings; print(*settings.ALLOWED_HOSTS)"
    names = subprocess.check_output([sys.executable, "-c", program], env=env, text=True).split()
    assert names == ["127.0.0.1", "localhost", "[::1]", *added]


@pytest.mark.parametrize("page", ["/sign-in/", "/admin/login/"])
def test_wrong_passwords_lock_one_name_out_from_one_address_for_a_while(page, people):
    def sign_in(password, name="researcher", address="10.0.0.1"):
        fields = {"username": name, "password": password}
        return Client(REMOTE_ADDR=address).post(page, fields)

    assert [sign_in("a wrong guess").status_code for _ in range(10)] == [200] * 9 + [429]
    assert "Too many wrong passwords" in sign_in("a password").text
    assert "guess" not in str(AccessAttempt.objects.values())
    assert sign_in("a password", address="10.0.0.2").status_code == 302
    assert sign_in("a wrong guess", name="rater").status_code == 200
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=11))
    assert sign_in("a password").status_code == 302


def test_a_link_signs_in_someone_who_is_locked_out(people, client):
    for _ in range(10):
        client.post("/sign-in/", {"username": "rater", "password": "wrong"})
    assert client.get(sign_in_links.link_path(people["rater"]), follow=True).context["user"].pk


def post(sizes, **headers):
    """Gives the status, and how many of the body's pieces were read before it."""
    pieces, sent = list(sizes), []

    async def receive():
        if not pieces:
            await asyncio.Event().wait()
        return {"type": "http.request", "body": b"x" * pieces.pop(), "more_body": bool(pieces)}

    async def send(message):
        sent.append((message.get("status"), len(sizes) - len(pieces)))

    pairs = [(name.replace("_", "-").encode(), str(v).encode()) for name, v in headers.items()]
    scope = {"type": "http", "method": "POST", "path": "/nowhere", "query_string": b""}
    asyncio.run(application(scope | {"headers": [(b"host", b"localhost"), *pairs]}, receive, send))
    return sent[0]


def test_only_a_researcher_may_send_a_large_body(transactional_db, people, visit, monkeypatch):
    def cookie(name):
        return visit(name).cookies[settings.SESSION_COOKIE_NAME].OutputString(attrs=[])

    large = [MIB] * 4
    assert post([MIB]) == (404, 1)
    assert post(large, content_length=4 * MIB) == (413, 0)
    assert post(large) == post(large, cookie=cookie("rater")) == (413, 2)
    assert post(large, cookie=cookie("researcher"), content_length=4 * MIB) == (404, 4)
    token = f"Bearer {tokens.create_token(people['researcher'], 'script')}"
    assert post(large, authorization=token) == (404, 4)
    monkeypatch.setattr(body_limit, "RESEARCHERS_BYTES", 2 * MIB)
    assert post(large, authorization=token) == (413, 3)


def test_prometheus_reads_the_metrics(people, client):
    record(None, [*working(), *failed_check()])
    record(None, working())
    add_host('a "quiet" one', silent_for=60, slots=3)
    token = tokens.create_token(people["researcher"], "prometheus")
    text = client.get("/metrics", headers={"authorization": f"Bearer {token}"}).text
    found = {
        (sample.name.removeprefix("deskcraft_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert found["sessions_ended", "accepted", "failed"] == found["sessions_live", "held"] == 1
    assert (found["host_up", 'a "quiet" one'], found["host_slots", 'a "quiet" one']) == (0, 3)
    assert found["healthy",] == 0


def test_a_services_log_is_json_that_names_the_session(tmp_path):
    session = "12345678-1234-1234-1234-123456789abc"
    source = (
        "import sys; sys.stderr = sys.stdout\n"
        "from deskcraft.cli.common import open_home; open_home()\n"
        "from django.contrib.auth.models import User\n"
        "from django.test import Client\n"
        "client = Client(headers={'host': 'localhost'})\n"
        "client.force_login(User.objects.create_user('ann'))\n"
        f"client.get('/sessions/{session}/'); client.get('/nowhere')"
    )
    give_database(tmp_path)
    env = Installation(tmp_path, {"DESKCRAFT_LOG_FORMAT": "json"}).env
    lines = subprocess.check_output([sys.executable, "-c", source], env=env).splitlines()
    found = [(line["level"], line.get("session")) for line in map(json.loads, lines)]
    assert found == [("WARNING", session), ("WARNING", None)]
