"""`deskcraft run --agent remote` on a real desktop, with nothing else up."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager

import pytest
from PIL import Image

from tests.support.installation import Installation, wait_for
from tests.support.mcp_client import mcp_tools

TASK = "06-meeting-notice"


@pytest.fixture
def solution(pytestconfig):
    path = pytestconfig.rootpath / f"evaluations/packs/bundled/starter/editor/{TASK}.json"
    return json.loads(path.read_text())["solution"]


@contextmanager
def passing_session(home):
    """Gives a site whose environment connects to the session, which must then pass."""
    site, said = Installation(home / "home"), home / "said"
    arguments = ["run", "starter", "--task", TASK, "--agent", "remote", "--json"]
    with said.open("w") as log, site.spawn(*arguments, stdout=subprocess.PIPE, stderr=log) as run:
        try:
            wait_for(lambda: run.poll() is not None or "observe" in said.read_text(), "the token")
            site.env |= dict(re.findall(r"(DESKCRAFT_AGENT_\w+)=(\S+)", said.read_text()))
            assert "DESKCRAFT_AGENT_TOKEN" in site.env, said.read_text()
            yield site
            row = json.loads(run.communicate()[0])
        finally:
            run.terminate()
    assert (row["outcome"], row["phases_delivered"]) == ("passed", 2)
    token = site.env["DESKCRAFT_AGENT_TOKEN"].encode()
    assert not [
        each for each in site.home.rglob("*") if each.is_file() and token in each.read_bytes()
    ]


@pytest.mark.slow
def test_a_shell_finishes_an_interactive_task(tmp_path, solution):
    with passing_session(tmp_path) as site:
        first = site.cli("agent", "observe").stdout
        assert "五楼报告厅" in first
        assert "王晓梅" not in first
        before = Image.open(site.home / "screen.png").tobytes()
        assert "User: 谢谢" in site.cli("agent", "act", json.dumps(solution[:5])).stdout
        assert Image.open(site.home / "screen.png").tobytes() != before
        assert "has ended" in site.cli("agent", "act", *map(json.dumps, solution[5:])).stdout


@pytest.mark.slow
def test_an_mcp_client_finishes_an_interactive_task(tmp_path, solution):
    with passing_session(tmp_path) as site, mcp_tools(site.env, "--timeout", "2") as call:

        def in_turn(answer):
            while answer.text.startswith("Waiting"):
                answer = call("observe")
            assert not answer.is_error, answer.text
            return answer

        first = seen = in_turn(call("observe"))
        assert "五楼报告厅" in first.text
        heard = []
        for entry in solution:
            if entry["action"] == "done":
                seen = in_turn(call("done", observation=seen.observation))
                heard.append(seen.text)
                continue
            step = {"observation": seen.observation, "actions": [entry]}
            seen = in_turn(call("act", **step))
            # Typed twice, the text would fail the check.
            assert "taken already" in call("act", **step).text
            last = seen.images[0]
        assert last.tobytes() != first.images[0].tobytes()
        assert ("User: 谢谢" in heard[0], heard[-1]) == (True, "The session has ended.")


@pytest.mark.slow
def test_the_example_client_finishes_an_interactive_task(tmp_path, solution, pytestconfig):
    script = tmp_path / "steps.json"
    script.write_text(json.dumps(solution))
    with passing_session(tmp_path) as site:
        client = [sys.executable, "-S", pytestconfig.rootpath / "examples/remote_agent.py", script]
        subprocess.run(client, env=site.env | {"no_proxy": "127.0.0.1"}, check=True)


@pytest.mark.slow
def test_a_session_that_nothing_joins_gives_no_result(tmp_path):
    arguments = ["run", "starter", "--task", TASK, "--agent", "remote", "--max-seconds", "1"]
    done = Installation(tmp_path).cli(*arguments, "--json")
    row = json.loads(done.stdout)
    assert (row["end_reason"], row["result"]) == ("never_joined", None)
    assert done.stderr.count("A remote agent can join") == 3


def test_the_shell_commands_load_nothing_heavy():
    source = "import sys, deskcraft.cli.agent_output; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", source], text=True).split()
    assert not {"django", "pydantic", "PIL"} & set(loaded)
