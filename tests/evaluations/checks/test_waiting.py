"""The waits before the check, on a real desktop."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from threading import Event

import pytest

from evaluations.checks import waiting
from evaluations.checks.waiting import CheckWait, awaited_files
from evaluations.packs import parse_task
from evaluations.protocol.events import CheckDelayed
from evaluations.protocol.plan import Limits
from tests.support.installation import wait_for
from tests.support.tasks import output_is, task

slow = pytest.mark.slow
FILM = "/home/user/film.txt"
TASK = parse_task(task(instruction=f"Render it to {FILM}."))
HOLDS = "import time\nwith open('film.txt', 'w') as f:\n"
SPIN = "end = time.time() + 2\n    while time.time() < end: pass\n    "


def now():
    return datetime.now(UTC)


@pytest.fixture
def running(desktop):
    """Runs a command as an agent would have, and gives the moment at which the setup ended."""
    guest = desktop.guest

    @contextmanager
    def running(command):
        guest.run(["rm", "-f", FILM])
        ready_at = now() - timedelta(seconds=0.05)
        guest.launch(["sh", "-c", f"echo $$ > /tmp/.pid; {command}; :"])
        wait_for(lambda: guest.run(["sh", "-c", "pgrep -P $(cat /tmp/.pid)"]).stdout, "its start")
        try:
            yield ready_at
        finally:
            guest.run(["bash", "-c", "kill -9 -- -$(cat /tmp/.pid); rm /tmp/.pid"])

    return running


def wait(desktop, ready_at, *, cancel=None, ended_at=None, recorded=None, **limits):
    delays, limits = [], Limits(**limits or {"busy_seconds": 60})
    moments = {"ready_at": ready_at, "seen_at": now(), "ended_at": ended_at or now()}
    waits = CheckWait(limits, TASK, had_input=True, recorded=recorded, **moments)

    def record(delay):
        delays.append(delay)
        if cancel:
            cancel.set()

    return delays, waits.run(desktop.guest, cancel or Event(), record)


def test_an_idle_desktop_is_not_waited_for_even_just_after_a_save(desktop):
    desktop.guest.put_file(FILM, b"saved")
    assert wait(desktop, now() - timedelta(seconds=0.1)) == ([], None)


def test_a_file_that_grows_is_waited_for(desktop, running):
    script = f"{HOLDS}    for _ in range(6): print(file=f, flush=True); time.sleep(0.2)"
    with running(f'python3 -c "{script}"') as ready_at:
        wait_for(lambda: desktop.guest.get_file(FILM), "its first line")
        (delay,), ended = wait(desktop, ready_at)
        assert (delay.program, delay.file, ended.unfinished) == ("python3", FILM, False)
        assert desktop.guest.get_file(FILM) == b"\n" * 6


@slow
@pytest.mark.parametrize(
    "command",
    [
        "for n in 1 2; do echo $n >> film.txt; sleep 1.5; done; echo end >> film.txt",
        f"python3 -c \"{HOLDS}    {SPIN}{SPIN}f.write('end')\"",
        f"python3 -c \"import time\nif 1:\n    {SPIN}open('film.txt', 'w').write('end')\"",
    ],
    ids=["closes it between writes", "computes with it open", "computes first"],
)
def test_other_ways_of_making_a_file_are_waited_for(desktop, running, command):
    with running(command) as ready_at:
        _, ended = wait(desktop, ready_at)
        assert not ended.unfinished
        assert b"end" in desktop.guest.get_file(FILM)


@pytest.mark.parametrize(
    "command",
    [
        "sh -c 'while :; do :; done'",
        pytest.param("yes > /dev/null", marks=slow),
        pytest.param("sleep 100", marks=slow),
        pytest.param("while :; do date >> app.log; sleep 0.1; done", marks=slow),
        pytest.param("touch -d yesterday film.txt; python3 -c 'while 1: pass'", marks=slow),
    ],
)
def test_what_only_runs_is_not(desktop, running, command):
    with running(command) as ready_at:
        assert wait(desktop, ready_at) == ([], None)


@slow
def test_nor_is_a_writer_that_the_setup_left_running(desktop, running):
    with running("while :; do date >> film.txt; sleep 0.1; done"):
        desktop.guest.run(["sleep", "0.3"])
        assert wait(desktop, now()) == ([], None)


@slow
@pytest.mark.parametrize(
    ("command", "limit"),
    [("while :; do date >> film.txt; sleep 0.1; done", 1), ("python3 -c 'while 1: pass'", 60)],
)
def test_endless_work_is_given_up(desktop, running, monkeypatch, command, limit):
    monkeypatch.setattr(waiting, "GUESS_SECONDS", 2)
    with running(command) as ready_at:
        _, ended = wait(desktop, ready_at, busy_seconds=limit)
    assert ended.unfinished
    assert 1 <= ended.seconds < 60


def test_the_fixed_wait_can_be_cut_short_and_a_new_worker_waits_only_for_the_rest(desktop):
    began = CheckDelayed(seconds=3600)
    assert wait(desktop, now(), cancel=Event(), check_wait_seconds=3600) == ([began], None)
    rest = {"ended_at": now() - timedelta(seconds=3599.8), "recorded": began}
    delays, ended = wait(desktop, now(), **rest, check_wait_seconds=3600)
    assert not delays
    assert ended.seconds >= 3600


def test_a_file_is_awaited_only_if_an_instruction_names_it():
    check = output_is("cmp /home/user/out/a.mp4 /home/user/.gold/b.mp4", "")
    spec = parse_task(task(instruction="把~/c.png导出为a.mp4。", evaluator=check))
    assert awaited_files(spec) == ["~/c.png", "/home/user/out/a.mp4"]
