"""Guardrails on real desktops. The browser tests cover approvals."""

import hashlib
import http.server
import json
import os
import threading

import pytest
from django.apps import apps
from django.conf import settings

from evaluations.exports.selection import Selection
from evaluations.exports.writer import write_export
from evaluations.models import Study
from evaluations.sessions import rechecks
from evaluations.sessions.planning import SessionRefusedError
from evaluations.store.hashed_files import DELIVERABLES
from evaluations.studies.judging.submit_rating import rate_session
from tests.support.fake_anthropic import FakeAnthropic, Reply, act, ask, text
from tests.support.installation import Installation
from tests.support.sessions.live import session_worker
from tests.support.sessions.rewinding import SAVE, drive, typing
from tests.support.tasks import CLICK_DELETE, NOTE, OPEN_FORM, OPEN_NOTE, output_is, task

SECRET = "correct-hörse-7431"
CLAUDE = "anthropic:claude-sonnet-5-6"


@pytest.fixture(scope="module")
def fake():
    with FakeAnthropic() as server:
        yield server


@pytest.fixture(scope="module", autouse=True)
def site(django_db_setup, fake):
    env = {
        "DESKCRAFT_DATABASE_URL": os.environ["DESKCRAFT_DATABASE_URL"],
        "DESKCRAFT_TASK_SECRET_BANK": SECRET,
    }
    with Installation(settings.DESKCRAFT_HOME, fake.environment(env)) as installation:
        yield installation


def test_a_secret_reaches_the_password_field_and_nothing_else(start, fake, tmp_path, monkeypatch):
    monkeypatch.setenv("DESKCRAFT_TASK_SECRET_BANK", SECRET)
    fake.queue(
        Reply(act("type", text="{{secret:savings}}")),
        Reply(act("type", text="{{secret:bank}}\n"), ask("Was that the right one?")),
        Reply(text("I am signed in.")),
    )
    digest = hashlib.sha256(SECRET.encode()).hexdigest()
    signed_in = output_is("cat signed-in; printf %s%s correct- hörse-7431 >&2", digest)
    live = start(CLAUDE, task(config=OPEN_FORM, evaluator=signed_in), policy={"secrets": ["bank"]})
    live.until("question")
    live.send("message", f"Yes, it is {SECRET}.")
    live.until("turn_ended")
    live.send("accept")
    assert live.end().outcome == "passed"
    rate_session(
        live.row, live.row.rater, {"success": "yes", "collaboration": 5, "comment": SECRET}
    )

    requests = json.dumps(fake.requests, ensure_ascii=False)
    assert "This task has no secret 'savings'" in requests
    assert "Yes, it is {{secret:bank}}." in requests
    assert "{{secret:bank}}" in json.dumps(fake.requests[0]["system"])
    write_export("jsonl", Selection(sessions=[live.row.id]), tmp_path / "plain")
    write_export("jsonl", Selection(sessions=[live.row.id], secret_files=True), tmp_path / "whole")
    assert not list((tmp_path / "plain").glob("*/*"))
    assert list((tmp_path / "whole").glob("images/*"))
    folders = (settings.DESKCRAFT_HOME, tmp_path / "whole")
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    stored = repr([list(model.objects.values_list()) for model in apps.get_models()])
    assert "Yes, it is" in stored
    assert "correct-h" not in stored
    assert not [path for path in files if b"correct-h" in path.read_bytes()]
    assert "correct-h" not in requests


@pytest.mark.slow
def test_a_secret_that_is_typed_in_pieces_and_saved_is_stored_nowhere(start, branch):
    script = [typing("{{secret:bank}} "), {"action": "ask", "text": "Again?"}, SAVE]
    digest = hashlib.sha256(f"{SECRET} {SECRET}".encode()).hexdigest()
    check = output_is(f"cat {NOTE} >&2; sha256sum < {NOTE}", f"{digest}  -\n")
    live = start(script, task(config=OPEN_NOTE, evaluator=check), policy={"secrets": ["bank"]})
    live.until("question")
    live.send("take_control")
    end = {"action": "key", "text": "End"}
    drive(live, *map(typing, "cor"), end, *map(typing, SECRET[3:]))
    live.send("hand_back", "Save it.")
    live.until("turn_ended")
    live.send("accept")
    assert live.end().outcome == "passed"
    (note,) = live.events("files_collected")[-1].files
    with DELIVERABLES.open(note.stored) as kept:
        assert kept.read() == b"{{secret:bank}} {{secret:bank}}"
    stored = repr([list(model.objects.values_list()) for model in apps.get_models()])
    assert "{{secret:bank:4-18}}" in stored
    assert "rect-h" not in stored
    files = [path for path in settings.DESKCRAFT_HOME.rglob("*") if path.is_file()]
    assert not [p for p in files if "desktops" not in p.parts and b"rect-h" in p.read_bytes()]
    with pytest.raises(rechecks.RecheckRefusedError, match="without the session's secrets"):
        rechecks.recheck(live.row)
    assert branch(live, 3).until("rewound").differs is None


@pytest.mark.slow
def test_a_snippet_types_a_secret_by_single_presses_and_pastes_it(start):
    presses = "\n".join(f"pyautogui.press({each!r})" for each in "{{secret:bank}} ")
    pastes = (
        "import pyperclip; pyperclip.copy('{{secret:bank}}'); pyautogui.hotkey('ctrl', 'v');"
        "time.sleep(1); print(pyperclip.paste())"
    )
    digest = hashlib.sha256(f"{SECRET} {SECRET}".encode()).hexdigest()
    definition = task(
        config=OPEN_NOTE, evaluator=output_is(f"sha256sum < {NOTE}", f"{digest}  -\n")
    )
    script = [{"action": "code", "source": source} for source in (presses, pastes)]
    live = start([*script, SAVE], definition, rater=False, policy={"secrets": ["bank"]})
    assert live.end().outcome == "passed"
    assert "{{secret:bank}}" in [each.text for each in live.events("action_finished")]
    assert "correct-h" not in repr(live.events())


def shell(command):
    return {"type": "execute", "parameters": {"command": command, "shell": True}}


@pytest.mark.slow
def test_a_pdf_is_kept_until_a_secret_is_typed(start):
    script = [typing("%PDF-1.7 "), SAVE, {"action": "ask", "text": "More?"}]
    script += [typing("{{secret:bank}}"), SAVE]
    live = start(script, task(config=OPEN_NOTE), policy={"secrets": ["bank"]})
    live.until("question")
    (before,) = live.until("files_collected").files
    with DELIVERABLES.open(before.stored) as kept:
        assert kept.read() == b"%PDF-1.7 "
    live.send("message", "Yes.")
    (after,) = live.until("files_collected", 2).files
    assert not after.stored
    live.send("accept")
    live.end()


@pytest.mark.slow
@pytest.mark.parametrize("worker_is_lost", [False, True])
def test_a_checking_script_that_holds_a_secret_fails_no_good_work(start, site, worker_is_lost):
    writes = f"printf 'grep -c %s%s {NOTE}' correct- hörse-7431 > /tmp/check.sh"
    definition = task(
        config=[shell(writes), *OPEN_NOTE], evaluator=output_is("sh /tmp/check.sh", "1\n")
    )
    live = start([typing("{{secret:bank}}"), SAVE], definition, policy={"secrets": ["bank"]})
    live.until("turn_ended")
    if worker_is_lost:
        worker, children = session_worker(site)
        for process in [*children, worker]:
            process.kill()
        live.until("recovered")
    live.send("accept")
    end = live.end()
    expected = ("error", "infrastructure") if worker_is_lost else ("passed", None)
    assert (end.outcome, end.blame or None) == expected


def test_a_missing_secret_ends_the_session_before_a_desktop_starts(start):
    live = start([], rater=False, policy={"secrets": ["pin"]})
    assert "DESKCRAFT_TASK_SECRET_PIN" in live.end().cause
    assert not live.row.desktop_name


def test_a_program_that_is_not_listed_gets_no_input_and_the_agent_is_told(start, fake):
    fake.queue(
        Reply(act("left_click", coordinate=CLICK_DELETE["coordinate"])), Reply(text("I cannot."))
    )
    definition = task(
        config=OPEN_FORM,
        safety_risk="medium",
        allowed_programs=["mousepad"],
        evaluator=output_is("ls deleted", ""),
    )
    live = start(CLAUDE, definition, rater=False)
    assert live.end().outcome == "passed"
    assert "accounts is not among the programs" in json.dumps(fake.requests[-1])
    assert fake.rejections == []


def test_blocked_requests_show_in_the_trace(start):
    heard = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.server.server_address[0])
            self.send_error(418)

    listed, other = (http.server.HTTPServer((f"127.0.0.{n}", 0), Handler) for n in (2, 3))
    fetches = []
    for server in (listed, other):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        source = "import urllib.request as r; r.urlopen('http://{}:{}/')".format(
            *server.server_address
        )
        fetches.append({"type": "execute", "parameters": {"command": ["python3", "-c", source]}})
    try:
        policy = {"network": "allowlist", "domains": ["127.0.0.2"]}
        live = start([], task(config=fetches), rater=False, policy=policy)
        assert live.end().outcome == "passed"
    finally:
        for server in (listed, other):
            server.shutdown()
            server.server_close()
    seen = [each for event in live.events("network_used") for each in event.destinations]
    assert {(each.host, each.allowed) for each in seen} == {
        ("127.0.0.2", True),
        ("127.0.0.3", False),
    }
    assert heard == ["127.0.0.2"]


def test_a_study_that_spends_its_budget_stops_and_starts_no_more(start, fake):
    study = Study.objects.create(name="pilot", budget_tokens=10, limits={"steps": 7})
    fake.queue(Reply(act("screenshot")))
    live = start(CLAUDE, rater=False, study=study)
    end = live.end()
    assert (end.outcome, end.end_reason, live.state.steps) == ("cancelled", "study_budget", 1)
    assert (live.row.study, live.state.plan.limits.steps) == (study, 7)
    with pytest.raises(SessionRefusedError, match="budget of 10 tokens"):
        start(CLAUDE, rater=False, study=study)


def test_a_limit_on_cost_needs_prices(start):
    with pytest.raises(SessionRefusedError, match="has no prices"):
        start(CLAUDE, rater=False, cost=1)


@pytest.mark.slow
def test_an_idle_agents_wait_is_cut_short(start):
    live = start([{"action": "wait", "duration": 300}], rater=False, idle_seconds=5)
    assert live.end().end_reason == "idle_limit"


@pytest.mark.slow
def test_run_files_its_sessions_under_a_study_until_that_closes(start, site):
    study = Study.objects.create(
        name="pilot",
        rule_set="benchmark",
        policy={"risk": "medium"},
        limits={"check_wait_seconds": 0},
    )
    run = ["run", "starter", "--task", "02-sort-photos", "--agent", "noop", "--study", "pilot"]
    row = json.loads(site.cli(*run, "--json").stdout)
    assert (row["study"], row["rules"], row["risk"]) == ("pilot", "benchmark", "medium")
    Study.objects.update(state="closed")
    assert "is closed" in site.cli(*run, status=2).stderr
    assert study.sessions.count() == 1
