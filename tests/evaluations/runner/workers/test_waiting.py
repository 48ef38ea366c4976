"""The waits before the check, in whole sessions."""

import pytest

from evaluations.sessions import control
from tests.support.sessions.live import in_terminal, session_worker
from tests.support.tasks import output_is, task

pytestmark = pytest.mark.slow

RENDER = in_terminal("for n in $(seq 12); do echo $n >> film.txt; sleep 1; done")
WHOLE = task(evaluator=output_is("wc -l < film.txt", "12\n"))


def test_a_slow_writer_fails_unless_the_check_waits_for_it(site, start):
    assert start(RENDER, WHOLE, rater=False, busy_seconds=0).end().outcome == "failed"
    live = start(RENDER, WHOLE, rater=False)
    assert live.end().outcome == "passed"
    (delay,), (ended,) = live.events("check_delayed"), live.events("delay_ended")
    assert (delay.program, delay.file, ended.unfinished) == ("bash", "/home/user/film.txt", False)
    work = live.events("work_ended")[0].at - live.state.ready_at
    assert live.state.working_seconds <= work.total_seconds()
    assert [file.size for file in live.events("files_collected")[-1].files] == [27]


def test_the_wait_outlasts_its_worker_and_the_postconfig_comes_after_it(site, start):
    evaluator = output_is("cat once", "\n")
    evaluator["postconfig"] = [
        {"type": "execute", "parameters": {"command": "echo >> once", "shell": True}}
    ]
    live = start([], task(evaluator=evaluator), rater=False, check_wait_seconds=8)
    live.until("check_delayed")
    worker, children = session_worker(site)
    for process in [*children, worker]:
        process.kill()
    assert live.end().outcome == "passed"
    assert (len(live.events("recovered")), len(live.events("check_delayed"))) == (1, 1)
    waited = live.events("check_started")[0].at - live.events("work_ended")[0].at
    assert waited.total_seconds() >= 8


def test_the_wait_can_be_stopped(site, start):
    live = start([], rater=False, check_wait_seconds=3600)
    live.until("check_delayed")
    control.stop_session(live.id)
    assert (live.end().outcome, live.events("check_started")) == ("cancelled", [])
