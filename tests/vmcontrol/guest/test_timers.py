import subprocess
import sys

import pytest

from tests.support.desktops.probing import eventually
from vmcontrol.guest.server import timers

SLEEPS = {
    "poll": "select.poll().poll({0} * 1000)",
    "select": "select.select([], [], [], {0})",
    "epoll": "select.epoll().poll({0})",
    "sleep": "time.sleep({0})",
    "lock": "threading.Event().wait({0})",
    "thread": "t = threading.Thread(target=time.sleep, args=[{0}]); t.start(); t.join()",
}


@pytest.fixture
def sleeper():
    started = []

    def start(sleep):
        code = f"import select, threading, time\nwhile True: {sleep}"
        started.append(subprocess.Popen([sys.executable, "-S", "-c", code]))
        return [str(started[-1].pid)]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.mark.parametrize("way", SLEEPS)
def test_a_short_sleep_is_seen_and_a_long_one_is_not(sleeper, way):
    short, long = sleeper(SLEEPS[way].format(0.3)), sleeper(SLEEPS[way].format(100))
    eventually(lambda: any(0.1 < seconds <= 0.301 for seconds in timers.pending(short).values()))
    eventually(lambda: not timers.pending(long))


def test_a_process_that_has_ended_has_no_timer():
    with subprocess.Popen(["true"]) as ended:
        eventually(lambda: not timers.pending([str(ended.pid)]))
    assert not timers.pending([str(ended.pid)])
