"""`deskcraft run` when it, or what it depends on, is stopped or killed."""

import json
import os
import pty
import re
import signal
import subprocess
from contextlib import contextmanager, suppress

import psutil
import pytest

from tests.support.commands import desktop_names, exported, leftovers, rows, script
from tests.support.installation import wait_for
from tests.support.tasks import task, write_pack

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
STUDIES = "from evaluations.models import Study"
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def command(tmp_path, tasks, seconds, name="pack"):
    pack = write_pack(tmp_path / name, **{f"t{number}": task() for number in range(tasks)})
    (folder := tmp_path / f"{name}-agent").mkdir()
    return ["run", pack, "--agent", script(folder, {"action": "wait", "duration": seconds})]


@contextmanager
def running(site, *arguments):
    with site.spawn(*arguments, **PIPES) as run:
        try:
            yield run
        finally:
            run.kill()


def figures(site, *filters):
    total = json.loads(site.cli("report", "--json", *filters).stdout)["total"]
    return [total[name] for name in ("trials", "passed", "failed", "no_result")]


def test_a_killed_run_resumes_and_each_trial_counts_once(site, tmp_path):
    site.env["DESKCRAFT_SESSIONS"] = "2"
    same = [*command(tmp_path, 10, 1), "--json"]
    with running(site, *same) as run:
        first = json.loads(run.stdout.readline())
    wait_for(lambda: not leftovers(site), "the workers to stop")
    again = site.cli(*same)
    assert "Resuming the run pack-script" in again.stderr
    assert [row["task"] for row in rows(again)] == [f"t{number}" for number in range(10)]
    assert rows(again)[0]["session"] == first["session"]
    assert "100.0% (10 of 10" in again.stderr
    assert "/results/?study=pack-script" in again.stderr
    assert figures(site) == [10, 10, 0, 0]


def test_after_a_finished_run_the_same_command_starts_another(site, tmp_path):
    same = [*command(tmp_path, 1, 0), "--name", "mine", "--repeats", "2"]
    assert "Starting the run mine: 2 trials" in site.cli(*same).stderr
    assert "Starting the run mine-2: 2 trials" in site.cli(*same).stderr
    assert (figures(site), figures(site, "--study", "mine")) == ([4, 4, 0, 0], [2, 2, 0, 0])


def test_ctrl_c_leaves_nothing_and_up_does_not_resume_that_run(site, tmp_path):
    site.env["DESKCRAFT_SESSIONS"] = "1"
    with running(site, *command(tmp_path, 2, 300)) as run:
        wait_for(lambda: desktop_names(site), "a desktop")
        assert "A run or an audit has started workers" in site.cli("up", status=2).stderr
        run.send_signal(signal.SIGINT)
        assert run.wait() == 130
    assert not leftovers(site)
    with site:
        assert "Resuming" not in site.output.read_text()
    assert [line["outcome"] for line in exported(site, tmp_path / "out")] == ["cancelled"]
    assert figures(site) == [2, 0, 0, 2]


def test_after_its_run_is_discarded_the_same_command_starts_afresh(site, tmp_path):
    same = [*command(tmp_path, 1, 300), "--name", "mine"]
    with running(site, *same):
        wait_for(lambda: desktop_names(site), "a desktop")
        assert "Another command is running" in site.cli("discard", "mine", status=2).stderr
    assert "Unfinished runs: mine." in site.cli("discard", "yours", status=2).stderr
    wait_for(lambda: not leftovers(site), "the workers to stop")
    with running(site, "discard", "mine") as cut_short:
        assert "Starting Redis" in cut_short.stderr.readline()
    assert site.shell(f"{STUDIES}; print(Study.objects.get().state)") == "cancelled"
    assert "Discarded the run mine, with 1 session" in site.cli("discard", "mine").stdout
    assert not leftovers(site)
    assert figures(site) == [0, 0, 0, 0]
    assert "Starting the run mine: " in site.cli(*same, "--max-seconds", "1").stderr
    assert "has finished" in site.cli("discard", "mine", status=2).stderr


def test_ctrl_c_on_the_first_of_two_runs_lets_the_second_finish(site, tmp_path):
    with running(site, *command(tmp_path, 1, 300, "long")) as first:
        wait_for(lambda: desktop_names(site), "a desktop")
        with running(site, *command(tmp_path, 4, 10), "--json") as second:
            wait_for(lambda: len(desktop_names(site)) > 1, "the second run's desktop")
            first.send_signal(signal.SIGINT)
            assert (first.wait(), second.poll()) == (130, None)
            lines = second.communicate()[0].splitlines()
    assert (second.returncode, len(lines)) == (0, 4)
    assert not leftovers(site)
    outcomes = [line["outcome"] for line in exported(site, tmp_path / "out")]
    assert outcomes == ["cancelled"] + ["passed"] * 4


def test_a_run_takes_over_from_an_up_that_is_killed(site, tmp_path):
    site.env["DESKCRAFT_LEASE_SECONDS"] = "4"
    with site, running(site, *command(tmp_path, 1, 30)) as run:
        wait_for(lambda: desktop_names(site), "a desktop")
        site.process.kill()
        assert run.communicate()[0].startswith("passed")
    assert (run.returncode, leftovers(site)) == (0, [])
    assert [line["outcome"] for line in exported(site, tmp_path / "out")] == ["passed"]


def test_workers_that_are_told_to_stop_come_back_and_finish_the_run(site, tmp_path):
    site.env["DESKCRAFT_SESSIONS"] = "1"
    with running(site, *command(tmp_path, 2, 1)) as run:
        wait_for(lambda: desktop_names(site), "a desktop")
        supervisor = psutil.Process(int((site.home / "run/supervisord.pid").read_text()))
        for worker in supervisor.children():
            if worker.exe() == supervisor.exe():
                worker.terminate()
        assert run.communicate(timeout=120)[0].count("passed") == 2
    assert (run.returncode, leftovers(site)) == (0, [])


def test_the_next_up_says_what_it_resumes_and_finishes_it(site, tmp_path):
    site.env["DESKCRAFT_SESSIONS"] = "1"
    with site, running(site, *command(tmp_path, 3, 5)) as run:
        run.stdout.readline()
        site.stop()
        assert "Deskcraft was stopped. The same command goes on" in run.communicate()[1]
    assert (run.returncode, figures(site)) == (1, [3, 1, 0, 2])
    with site:
        assert "Resuming the run pack-script: 2 of 3 trials unfinished" in site.output.read_text()
        wait_for(lambda: figures(site) == [3, 3, 0, 0], "the run to finish", seconds=300)


def test_a_terminal_gets_a_bar_with_the_time_left(site, tmp_path):
    site.env["DESKCRAFT_SESSIONS"] = "1"
    ours, theirs = pty.openpty()
    shown = b""
    with site.spawn(*command(tmp_path, 2, 0), stdout=theirs, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert f"{'█' * 12}{'░' * 12} 1 of 2, about " in shown.decode()
    assert len(re.findall(r"\r +\rpassed", shown.decode())) == 2
