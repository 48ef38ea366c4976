"""What a broken desktop or check means for its trial, on real sessions."""

import pytest

from evaluations.fleet import backends
from evaluations.sessions.rechecks import recheck
from evaluations.sessions.trials import Standing
from tests.support.sessions.live import LONG_WAIT, in_terminal, trial_of
from tests.support.tasks import output_is, task
from vmcontrol.guest.client import GuestClient

pytestmark = pytest.mark.usefixtures("site")


@pytest.mark.parametrize("line", ["kill $(pidof Xtigervnc)", "sleep 1; kill -9 -1"])
def test_an_agent_that_ends_its_desktop_has_failed(start, line):
    live = start([*in_terminal(line), LONG_WAIT], rater=False)
    end = live.end()
    assert (end.outcome, end.score, end.blame) == ("failed", 0, "agent")
    assert (end.end_reason, "ended from within" in end.cause) == ("desktop_lost", True)
    assert trial_of(live) == (Standing.BROKEN_BY_AGENT, "failed", False)


def test_a_desktop_that_the_host_kills_is_tried_again_whatever_the_agent_typed(start):
    live = start([*in_terminal("true"), LONG_WAIT], rater=False)
    live.until("action_started", 3)
    folder = backends.backend("sandbox")._folder(live.row.desktop_name)
    folder.processes()[0].kill()
    assert (live.end().outcome, live.end().blame) == ("error", "infrastructure")
    assert trial_of(live) == (Standing.SYSTEM_FAULT, None, True)


def test_a_desktop_that_ends_before_any_input_is_tried_again(start):
    doom = "until [ -e /tmp/now ]; do sleep 0.1; done; kill $(pidof Xtigervnc)"
    config = [{"type": "execute", "parameters": {"command": f"({doom}) &", "shell": True}}]
    live = start([LONG_WAIT], task(config=config), rater=False)
    live.until("action_started")
    folder = backends.backend("sandbox")._folder(live.row.desktop_name)
    GuestClient(lambda: folder.connect("guest")).put_file("/tmp/now", b"")
    assert live.end().blame == "infrastructure"


@pytest.mark.slow
def test_a_desktop_that_only_stops_answering_is_a_miss(start):
    live = start(in_terminal("kill -STOP $(pidof Xtigervnc)") * 2, rater=False)
    end = live.end(seconds=200)
    assert (end.outcome, end.end_reason, end.blame) == ("error", "desktop_lost", "unknown")
    assert trial_of(live) == (Standing.UNEXPLAINED, "failed", False)


@pytest.mark.slow
def test_a_wrong_answer_of_20_mb_has_failed_also_when_checked_again(start):
    work = in_terminal("head -c 20000000 /dev/zero > draft; mv draft answer")
    check = output_is("until [ -e answer ]; do sleep 0.1; done; cat answer", "42\n")
    live = start(work, task(evaluator=check), rater=False)
    end = live.end()
    assert (end.outcome, end.score, end.blame) == ("failed", 0, "agent")
    assert "more than 16 MiB" in end.cause
    assert recheck(live.row).outcome == "failed"
    assert trial_of(live) == (Standing.BROKEN_BY_AGENT, "failed", False)


def test_a_changed_checking_script_is_put_back_and_the_session_flagged(start):
    write = {"command": "echo 'echo no' > /tmp/check.sh", "shell": True}
    wait = {"command": "test -e done", "until": {"returncode": 0}}
    check = output_is("sh /tmp/check.sh", "yes\n")
    definition = task(
        config=[{"type": "execute", "parameters": write}],
        evaluator=check | {"postconfig": [{"type": "execute", "parameters": wait}]},
    )
    live = start(
        in_terminal("echo 'echo yes' > /tmp/check.sh; touch done"), definition, rater=False
    )
    assert (live.end().outcome, "touched_check" in live.row.flags) == ("failed", True)
