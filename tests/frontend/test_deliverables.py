"""Collecting the agent's files from a real desktop, and serving them."""

import io
import zipfile
from dataclasses import replace

import pytest
from django.urls import reverse

from evaluations.guardrails.secrets import Vault
from evaluations.protocol import events as ev
from evaluations.protocol.fold import advance
from evaluations.protocol.state import Hold
from evaluations.sessions import deliverables
from evaluations.store import traces
from evaluations.store.hashed_files import DELIVERABLES
from tests.support.checks.tasks import sandbox
from tests.support.sessions.recorded import asking, delivered, record, working
from vmcontrol.backends.sandbox import SandboxBackend

DIGITS = b"0123456789"


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    with sandbox(SandboxBackend(tmp_path_factory.mktemp("desktops"))) as desktop:
        yield desktop.guest


@pytest.fixture
def waiting(db):
    """An agent that has acted, and now waits for an answer."""
    return replace(traces.load_state(record(None, asking()).id), actions=1)


@pytest.fixture
def collect(guest, waiting):
    """Run a command as the agent, and collect as a worker would that has just taken over."""
    guest.run("mkdir -p ~/old; echo 1 > ~/old/kept.txt; echo 1 > ~/old/edited.txt", shell=True)
    trace = [ev.DesktopReady(inventory=deliverables.take_inventory(guest))]

    def collect(command, state=waiting):
        assert guest.run(f"cd ~ && {command}", shell=True).returncode == 0
        found = deliverables.Collector(lambda: trace, Vault([])).collect(state, guest)
        trace.extend([found.model_copy(update={"seq": 9})] if found else [])
        return found

    return collect


def test_only_what_the_agent_made_or_changed_is_kept(collect):
    assert collect("cat old/kept.txt") is None
    found = collect(
        r"""echo 22 > old/edited.txt; printf '\0\1' > 'a b
你好.blend'; echo '<p>' > page.html; echo x > LOUD.WAV; echo x > .hidden
        mkdir .cache2; echo x > .cache2/x; ln -s /etc/passwd link; mkfifo pipe"""
    )
    assert {file.path: (file.new, file.media_type) for file in found.files} == {
        "old/edited.txt": (False, "text/plain"),
        "a b\n你好.blend": (True, "application/octet-stream"),
        "page.html": (True, "text/plain"),
        "LOUD.WAV": (True, "audio/wav"),
    }
    assert b"22\n" in {DELIVERABLES.get(file.stored) for file in found.files}
    assert collect("true") is None
    assert len(collect("rm page.html").files) == 3


def test_the_newest_files_are_kept_and_each_limit_says_so(collect, monkeypatch):
    monkeypatch.setattr(deliverables, "MAX_FILES", 4)
    monkeypatch.setattr(deliverables, "MAX_FILE_BYTES", 2 << 20)
    monkeypatch.setattr(deliverables, "MAX_TOTAL_BYTES", 3 << 20)
    found = collect(
        r"""truncate -s 3M huge; truncate -s 2M first second; odd=$(printf 'odd\377')
        touch -d '1 hour ago' $odd; touch -d '2 hours ago' oldest; touch -d '1 minute ago' second"""
    )
    assert {file.path: file.problem for file in found.files} == {
        "huge": "It is larger than 2 MiB.",
        "first": "",
        "second": "With their earlier versions, the session’s files pass 2 MiB.",
        "odd\ufffd": "It could not be read.",
    }
    assert found.left_out == 1
    monkeypatch.setattr(deliverables, "MAX_LISTED", 3)
    assert "more than 3 files" in collect("true").problem


def test_the_limit_is_the_sessions_and_drafts_leave_room_for_the_last_version(
    collect, waiting, monkeypatch
):
    monkeypatch.setattr(deliverables, "MAX_TOTAL_BYTES", 3 << 20)
    rewrite = "head -c 1M /dev/urandom > film"
    assert [bool(collect(rewrite).files[0].stored) for _ in range(2)] == [True, True]
    assert collect("true") is None
    assert "files pass 2 MiB" in collect(rewrite).files[0].problem
    checking = replace(waiting, hold=None, stage="checking")
    assert collect("true", checking).files[0].stored
    assert "files pass 3 MiB" in collect(rewrite, checking).files[0].problem


def test_files_are_collected_once_a_stop_off_the_agents_clock_and_before_the_check(guest, waiting):
    collector = deliverables.Collector(list, Vault([]))
    checking = replace(waiting, hold=None, stage="checking")
    assert collector.is_due(waiting)
    assert collector.is_due(checking)
    assert not collector.is_due(replace(waiting, hold=None))
    assert not collector.is_due(replace(waiting, hold=Hold("interrupted", 1, waiting.at)))
    assert not collector.is_due(replace(checking, check_started=True))
    found = collector.collect(waiting, guest)
    assert not collector.is_due(waiting)
    after = advance(waiting, *traces.stamp([found], waiting.seq))
    assert (after.working_seconds, after.hold) == (waiting.working_seconds, waiting.hold)


@pytest.fixture
def fetch(people, visit):
    def fetch(name, content=DIGITS, index=0, **headers):
        session = record(people["rater"], [*working(), delivered({name: content})])
        url = reverse("deliverable", args=[session.id, session.last_seq, index])
        return visit("rater").get(url, headers=headers)

    return fetch


@pytest.mark.parametrize(
    ("asked", "status", "body", "given"),
    [
        ("bytes=2-4", 206, b"234", "bytes 2-4/10"),
        ("bytes=7-", 206, b"789", "bytes 7-9/10"),
        ("bytes=-2", 206, b"89", "bytes 8-9/10"),
        ("bytes=8-999", 206, b"89", "bytes 8-9/10"),
        ("bytes=10-", 416, b"", "bytes */10"),
        ("bytes=4-2", 200, DIGITS, None),
        ("bytes=0-1,4-5", 200, DIGITS, None),
        ("nonsense", 200, DIGITS, None),
    ],
)
def test_a_player_can_seek(asked, status, body, given, fetch):
    response = fetch("a.wav", Range=asked)
    assert (response.status_code, response.getvalue()) == (status, body)
    assert response.get("Content-Range") == given
    assert int(response["Content-Length"]) == len(body)


@pytest.mark.parametrize("name", ["a.html", "a.svg", "a.js", 'a\r\nX: "你".xml'])
def test_a_file_is_never_a_page_or_a_script_of_ours(name, fetch):
    response = fetch(name, b"<script>alert(1)</script>")
    assert response["Content-Type"] in ("text/plain; charset=utf-8", "image/svg+xml")
    assert response["Content-Disposition"].startswith("attachment")
    assert response["Content-Security-Policy"].startswith("sandbox; default-src 'none'")
    assert response["X-Content-Type-Options"] == "nosniff"
    assert "private" in response["Cache-Control"]


def test_a_file_that_was_not_kept_is_not_found(fetch):
    assert fetch("a.txt", index=1).status_code == 404
    assert fetch("a.txt", content=None).status_code == 404


def test_the_download_holds_the_files(people, visit):
    event = delivered({"a.wav": DIGITS, "huge.mp4": None})
    session = record(people["rater"], [*working(), event])
    download = visit("rater").get(reverse("download", args=[session.id])).getvalue()
    archive = zipfile.ZipFile(io.BytesIO(download))
    assert archive.read(f"deliverables/{event.files[0].stored}") == DIGITS
    assert event.files[0].stored.encode() in archive.read("sessions.jsonl")
