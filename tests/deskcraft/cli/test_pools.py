"""`deskcraft agent serve`, and `run` with a class, on real workers and desktops."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
from click.testing import CliRunner

from deskcraft.cli import main
from deskcraft.serving.offers import class_options
from tests.support.agents import stdlib_pool
from tests.support.commands import leftovers, rows, script
from tests.support.installation import Installation, wait_for
from tests.support.tasks import task, write_pack

AGENT = """
import os, pathlib, time

class Agent:
    def __init__(self, model, gate="", api_key=""):
        self.model, self.gate = model, gate

    def reset(self):
        pass

    def predict(self, instruction, obs):
        if self.gate:
            pathlib.Path(f"{self.gate}.{os.getpid()}").touch()
            while not os.path.exists(self.gate):
                time.sleep(0.05)
        return "Finished.", ["DONE"]
"""


class Lab:
    def __init__(self, folder):
        self.folder, self.file, self.gate = folder, folder / "agent.py", folder / "gate"
        self.file.write_text(AGENT)
        self.site = Installation(folder / "home", {"DESKCRAFT_POOL_SECONDS": "6"})
        self.pack = write_pack(folder / "pack", only=task())
        self.spec = f"python:{self.file}:Agent"
        self.gated = ("--agent-option=model=a", f"--agent-option=gate={self.gate}")

    def run(self, agent, *more):
        return "run", self.pack, "--agent", agent, "--json", *more

    def await_predicting(self, count):
        wait_for(lambda: len(list(self.folder.glob("gate.*"))) >= count, "a call of predict", 150)

    @contextmanager
    def running(self, name, *arguments, site=None):
        """Gives the process, and a function that waits until it has said something."""
        log = self.folder / f"{name}.log"
        streams = {"stdout": subprocess.PIPE}
        with (
            log.open("w") as file,
            (site or self.site).spawn(*arguments, stderr=file, **streams) as it,
        ):

            def says(text, times=1):
                wait_for(
                    lambda: log.read_text().count(text) >= times or it.poll() is not None, text
                )
                assert log.read_text().count(text) >= times, log.read_text()

            try:
                yield it, says
            finally:
                it.terminate()

    def count(self, model):
        source = f"from evaluations.models import *; print({model}.objects.count())"
        return int(self.site.shell(source))


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def result_of(process):
    (row,) = map(json.loads, process.communicate()[0].splitlines())
    assert process.returncode == 0
    return row


@pytest.mark.slow
def test_a_run_serves_its_class_resumes_and_leaves_nothing(lab):
    command = lab.run(lab.spec, *lab.gated, "--agent-option=api_key=hunter2hunter2")
    with lab.running("first", *command) as (first, _):
        lab.await_predicting(1)
        first.send_signal(signal.SIGINT)
        assert first.wait() == 130
    assert not leftovers(lab.site)
    lab.gate.touch()
    resumed = lab.site.cli(*command)
    assert "Resuming the run" in resumed.stderr
    (row,) = rows(resumed)
    assert (row["agent"], row["result"]) == ("Agent", "passed")

    lab.file.write_text(AGENT.replace("Finished", "Done"))
    (edited,) = rows(lab.site.cli(*command))
    assert edited["agent_version"] != row["agent_version"]
    assert not leftovers(lab.site)
    assert lab.count("StoredAgent") == lab.count("PoolServer") == 0
    assert not [f for f in lab.site.home.glob("*.sqlite3*") if b"hunter2" in f.read_bytes()]


@pytest.mark.slow
def test_stopping_one_run_leaves_the_session_of_its_twin(lab):
    command = lab.run(lab.spec, *lab.gated)
    with lab.running("first", *command) as (first, says):
        says("Starting the run")
        with lab.running("second", *command) as (second, _):
            lab.await_predicting(2)
            first.send_signal(signal.SIGINT)
            assert first.wait() == 130
            lab.gate.touch()
            assert result_of(second)["result"] == "passed"
    assert lab.count("Session") == 2


@pytest.mark.slow
def test_a_killed_server_costs_a_retry_and_a_run_waits_for_its_own_version(lab):
    serve = ("agent", "serve", lab.spec, "--name", "ckpt-a", *lab.gated)
    with lab.running("doomed", *serve) as (doomed, says):
        says("Serving ckpt-a")
        with lab.running("run", *lab.run("ckpt-a")) as (run, run_says):
            lab.await_predicting(1)
            doomed.kill()
            run_says("Waiting. Nobody is serving the pool ckpt-a")
            lab.gate.touch()
            with lab.running("other", *serve, "--tag", "later"):
                run_says("Waiting. The pool ckpt-a is served in version later-")
                with lab.running("same", *serve) as (same, _):
                    assert result_of(run)["result"] == "passed"
                    children = psutil.Process(same.pid).children(recursive=True)
                    same.send_signal(signal.SIGINT)
                    assert same.wait() == 0
    assert children
    # A killed process is listed until whoever adopted it has reaped it.
    assert psutil.wait_procs(children, timeout=30)[1] == []
    ends = (
        "from evaluations.models import *; print(*Session.objects.values_list('blame', 'outcome'))"
    )
    assert lab.site.shell(ends) == "('', 'passed') ('infrastructure', 'error')"
    assert lab.count("PoolServer") <= 1, "only the killed one may be remembered"
    assert not leftovers(lab.site)


@pytest.mark.slow
def test_other_machines_serve_with_a_token_through_a_restart_until_it_is_revoked(lab):
    spec = script(lab.folder, {"action": "key", "text": "a"}, {"action": "done"})
    with lab.site as site:
        token, plain_token = (
            site.cli("pool", "token", n).stdout.strip() for n in ("ours", "plain")
        )
        variables = {"DESKCRAFT_POOL_SITE": site.url, "DESKCRAFT_POOL_TOKEN": token}
        elsewhere = Installation(lab.folder / "elsewhere", variables)
        assert (
            "is for the pool ours"
            in elsewhere.cli("agent", "serve", spec, "--name", "plain", status=2).stderr
        )

        arguments = [stdlib_pool.__file__, site.url, plain_token, "v7", spec.partition(":")[2]]
        with subprocess.Popen(
            [sys.executable, "-S", *arguments], stderr=subprocess.DEVNULL
        ) as plain:
            try:
                wait_for(lambda: "Version v7" in site.cli("pool", "list").stdout, "its heartbeat")
                (row,) = rows(site.cli(*lab.run("plain")))
                assert (row["result"], row["steps"]) == ("passed", 2)
            finally:
                plain.kill()

        with lab.running("ours", "agent", "serve", spec, "--name", "ours", site=elsewhere) as both:
            server, says = both
            says("Serving ours")
            site.service("uvicorn").kill()
            says("Serving ours", times=2)
            (row,) = rows(site.cli(*lab.run("ours")))
            assert (row["agent"], row["result"], row["steps"]) == ("ours", "passed", 2)
            site.cli("pool", "revoke", "ours")
            assert server.wait(30) == 2
            says("was revoked")


@pytest.mark.slow
def test_a_class_that_cannot_be_built_is_refused_before_anything_starts(lab):
    said = lab.site.cli(*lab.run(lab.spec), status=2).stderr
    assert "model" in said
    assert "Starting" not in said
    assert lab.count("Study") == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["noop", "--token", "t"], "needs both"),
        (["noop", "--agent-python", "python3"], "is for a class"),
        (["python:a.py:A", "--agent-url", "http://127.0.0.1:1"], "finds its own model"),
        (["noop", "--tag", "two words"], "--tag takes"),
    ],
)
def test_serve_refuses_options_that_do_not_fit(arguments, cause):
    done = CliRunner().invoke(main, ["agent", "serve", "--name", "a", *arguments])
    assert (done.exit_code, cause in done.output) == (2, True)


def test_a_class_gets_its_options_as_json_or_else_as_text():
    given = ["a=ckpt-1", "b=-0.5", "c=[1920, 1080]", "d=None", "e=true", 'f="7"', "g=NaN", "h=x=y"]
    wanted = ["ckpt-1", -0.5, [1920, 1080], None, True, "7", "NaN", "x=y"]
    assert class_options(given) == dict(zip("abcdefgh", wanted, strict=True))
