"""Workers, Redis and desktops die in mid-session."""

import json

import psutil
import pytest
from django.db import transaction

from evaluations.fleet import backends
from evaluations.sessions import control
from tests.support.installation import wait_for
from tests.support.sessions.live import TYPED_ONCE, session_worker
from vmcontrol.interfaces import DesktopSpec

ASK = {"action": "ask", "text": "Which?"}
SCRIPT = [
    {"action": "type", "text": "before "},
    {"action": "wait", "duration": 300},
    {"action": "type", "text": "after"},
    {"action": "key", "text": "ctrl+s"},
]


def freeze(process):
    """Never in mid-transaction: a process frozen with SQLite's lock stops every other writer."""
    with transaction.atomic():
        process.suspend()
        wait_for(lambda: process.status() == psutil.STATUS_STOPPED, "the worker to stop")


def test_a_killed_worker_is_replaced_and_no_action_runs_twice(site, start):
    live = start(SCRIPT, TYPED_ONCE, rater=False)
    live.until("action_started", 2)
    desktop = live.row.desktop_name
    worker, children = session_worker(site)
    for process in [*children, worker]:
        process.kill()
    assert live.end().outcome == "passed"
    assert [each.status for each in live.events("action_finished")] == ["ok", "unknown", "ok", "ok"]
    assert (live.row.desktop_name, len(live.events("recovered"))) == (desktop, 1)


def test_a_frozen_worker_that_wakes_harms_nothing(site, start):
    live = start([*SCRIPT[:2], ASK, *SCRIPT[2:]], TYPED_ONCE)
    live.until("action_started", 2)
    _, children = session_worker(site)
    holder = max(children, key=psutil.Process.num_threads)
    freeze(holder)
    try:
        live.until("question")
    finally:
        holder.resume()
    wait_for(lambda: holder.num_threads() == 1, "the old holder to let go")
    live.send("message", "Go on")
    live.until("turn_ended")
    live.send("accept")
    assert live.end().outcome == "passed"


@pytest.mark.slow
def test_a_desktop_is_destroyed_though_its_worker_hangs_and_the_queue_moves_on(site, start):
    live = start([ASK])
    live.until("question")
    _, children = session_worker(site)
    holder = max(children, key=psutil.Process.num_threads)
    second, queued = start([ASK]), start(rater=False)
    second.until("question")
    assert queued.row.is_queued
    freeze(holder)
    try:
        assert control.destroy_desktop(live.row, live.session.rater)
        names = backends.backend("sandbox").names
        wait_for(lambda: live.row.desktop_name not in names(), "the desktop to go")
    finally:
        holder.resume()
    assert queued.end().outcome == "passed"
    assert live.events()[-1].end_reason == "desktop_destroyed"


def test_losing_redis_loses_neither_an_answer_nor_a_new_session(site, start):
    live = start([ASK])
    live.until("question")
    redis = site.service("redis-server")
    redis.suspend()
    try:
        live.send("message", "Sent during the outage")
        assert live.until("user_message", 2).text == "Sent during the outage"
    finally:
        redis.kill()
    queued = start(rater=False)
    assert queued.end().outcome == "passed"


@pytest.mark.parametrize("script", [[ASK], SCRIPT[1:2]], ids=["waiting", "acting"])
def test_a_dead_desktop_is_an_error_with_its_cause(site, start, script):
    live = start(script)
    live.until("question" if script == [ASK] else "action_started")
    backends.backend("sandbox").destroy(live.row.desktop_name)
    end = live.end()
    assert (end.outcome, end.score, end.end_reason) == ("error", None, "desktop_lost")
    assert not live.state.pending_calls


def test_the_sweep_destroys_a_desktop_that_no_session_owns(site, start):
    live = start([ASK])
    live.until("question")
    sandbox = backends.backend("sandbox")
    sweepers = site.service("sweep@").children()
    for process in sweepers:
        freeze(process)
    try:
        sandbox.start("orphan", DesktopSpec(800, 600)).close()
    finally:
        for process in sweepers:
            process.resume()
    wait_for(lambda: sandbox.names() == [live.row.desktop_name], "the orphan to go")


@pytest.mark.slow
def test_a_worker_that_is_stopped_finishes_its_action_and_hands_its_sessions_on(site, start):
    waiting = start([ASK])
    waiting.until("question")
    acting = start([SCRIPT[0], {"action": "wait", "duration": 3}, *SCRIPT[2:]], TYPED_ONCE)
    acting.until("action_started", 2)
    worker, _ = session_worker(site)
    worker.terminate()
    for live in (waiting, acting):
        live.until("recovered")
    acting.until("turn_ended")
    assert [each.status for each in acting.events("action_finished")] == ["ok"] * 4
    acting.send("accept")
    assert acting.end().outcome == "passed"
    lines = (site.home / "logs/worker.log").read_text().splitlines()
    logged = [json.loads(line) for line in lines if "handed on" in line]
    assert {each["session"] for each in logged} == {str(waiting.id), str(acting.id)}
