"""Run by `test_full_disk.py`, with the home, the database and TMPDIR on one small disk."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.core.files.storage import default_storage

from deskcraft.launcher.remote_site import serving
from deskcraft.serving.client import Client
from evaluations.sessions import control
from evaluations.sessions.remote import tokens
from evaluations.store.hashed_files import EVIDENCE
from tests.support.checks.stored_packs import FIXED, holds, import_with, plan_for
from tests.support.disks import full
from tests.support.installation import wait_for
from tests.support.sessions.live import Live, next_turn
from tests.support.sessions.local_host import work
from tests.support.tasks import NOTE, task

DISK, OTHER_DISK = Path(os.environ["TMPDIR"]), Path(os.environ["TEST_OTHER_DISK"])
LIMIT = 10
"""Seconds that the agent has. An outage lasts longer."""
CLOCKS = {"working_seconds": LIMIT, "idle_seconds": LIMIT, "wall_seconds": LIMIT}
WAIT = {"action": "wait", "duration": 1}


@pytest.fixture
def files_apart(settings):
    """As with PostgreSQL, whose disk is another."""
    settings.MEDIA_ROOT = OTHER_DISK
    assert Path(default_storage.location) == OTHER_DISK


def outage(disk, caplog):
    with full(disk):
        wait_for(lambda: "The session waits" in caplog.text, "the session to meet the full disk")
        time.sleep(LIMIT + 1)


def went_on(live):
    end, state = live.end(), live.state
    assert (end.outcome, end.end_reason, live.events("recovered")) == ("passed", "accepted", [])
    assert sum(each.stalled for each in live.events()) > LIMIT
    assert state.working_seconds < LIMIT


@pytest.mark.parametrize("what", ["database", pytest.param("files", marks=pytest.mark.slow)])
def test_a_working_session_waits_with_its_clocks_stopped(start, caplog, request, what):
    if what == "files":
        request.getfixturevalue("files_apart")
    live = start([WAIT] * 2, rater=False, **CLOCKS)
    worker = work()
    live.until("action_started")
    outage(OTHER_DISK if what == "files" else DISK, caplog)
    worker.join()
    went_on(live)
    assert [each.status for each in live.events("action_finished")] == ["ok", "ok"]


def test_a_desktop_starts_once_there_is_room(start, caplog, settings):
    settings.DESKCRAFT_HOME = OTHER_DISK
    (OTHER_DISK / "run").mkdir(exist_ok=True)
    live = start(rater=False)
    with full(OTHER_DISK):
        worker = work()
        wait_for(lambda: "the desktop did not start" in caplog.text, "a start to fail")
    worker.join()
    assert live.end().outcome == "passed"


@pytest.mark.slow
def test_a_packs_checker_gets_its_file_and_the_evidence_is_kept(
    start, caplog, files_apart, tmp_path
):
    write = {"type": "execute", "parameters": {"command": f"echo right >{NOTE}", "shell": True}}
    pause = {"type": "sleep", "parameters": {"seconds": 3}}
    definition = task(config=[write], evaluator={**holds("right"), "postconfig": [pause]})
    stored = import_with(FIXED, tmp_path / "own", definition)
    live = Live(control.start_session(stored, plan_for(stored), None))
    worker = work()
    live.until("check_started")
    outage(OTHER_DISK, caplog)
    worker.join()
    went_on(live)
    assert [EVIDENCE.get(each.sha256) for each in live.state.check.files] == [b"right\n"]


@pytest.mark.slow
def test_a_remote_agents_step_waits_too(start, settings):
    settings.DESKCRAFT_LEASE_SECONDS = 2
    live = start("remote", rater=False, **CLOCKS)
    worker = work()
    with serving() as site, ThreadPoolExecutor() as pool:
        client = Client(tokens.address(site, live.id), tokens.token_for(live.id))
        step = {"observation": next_turn(client)["observation"], "actions": [{"action": "done"}]}
        with full(DISK):
            sending = pool.submit(client.send, step | {"reasoning": "Hm. " * 20_000})
            time.sleep(LIMIT + 3)
            assert not sending.done()
        sending.result()
    worker.join()
    went_on(live)


def test_past_the_limit_it_is_the_infrastructures_fault(start, settings, files_apart):
    settings.DESKCRAFT_STORAGE_SECONDS = 2
    live = start(rater=False)
    with full(OTHER_DISK):
        work().join()
    end = live.end()
    assert (end.outcome, end.end_reason, end.blame) == ("error", "storage_failed", "infrastructure")
    assert end.cause.startswith("The session waited 2 s for its storage, in vain: [Errno 28] No")
