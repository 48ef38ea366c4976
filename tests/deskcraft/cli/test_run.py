import hashlib
import json

import pytest
from PIL import Image

from evaluations.protocol.events import parse_event
from evaluations.protocol.fold import fold
from tests.support.commands import exported, leftovers, rows
from tests.support.fake_anthropic import FakeAnthropic, Reply, act
from tests.support.installation import Installation
from tests.support.tasks import task, write_pack


@pytest.mark.slow
@pytest.mark.parametrize("rules", ["collaborative", "benchmark"])
def test_starter_solutions_pass_and_are_exported_whole(site, tmp_path, rules):
    options = ["--rules", rules, "--check-wait", "0.5", "--json"]
    results = rows(done := site.cli("run", "starter", "--agent", "solution", *options))
    assert ("Interactive: mean score" in done.stderr) == (rules == "benchmark")
    assert len(results) >= 8
    assert [(row["task"], row["outcome"], row["score"]) for row in results] == [
        (row["task"], "passed", 1) for row in results
    ]
    assert not leftovers(site)

    out = tmp_path / "export"
    triggers = set()
    for result, line in zip(results, exported(site, out), strict=True):
        assert result.items() <= line.items()
        state = fold(events := [parse_event(event) for event in line["events"]])
        assert (state.steps, state.phase) == (result["steps"], len(state.plan.phases))
        checked_at = next(event.at for event in events if event.kind == "check_started")
        assert (checked_at - state.work_ended_at).total_seconds() >= 0.5
        triggers |= {event["trigger"] for event in line["events"] if "trigger" in event}
        image = out / "images" / state.screen
        assert hashlib.sha256(image.read_bytes()).hexdigest() == image.stem
        assert Image.open(image).size == (1920, 1080)
    assert triggers == {"agent_done", "agent_asks", "step_count"}


@pytest.mark.slow
def test_noop_passes_no_starter_task(site, tmp_path):
    site.env["TMPDIR"] = str(tmp_path)
    results = rows(site.cli("run", "starter", "--agent", "noop", "--json"))
    assert len(results) >= 8
    assert {(row["outcome"], row["score"]) for row in results} == {("failed", 0)}
    assert not list(tmp_path.glob("pymp-*"))


BAD_INPUT = [
    ("nowhere --agent noop", "nowhere"),
    ("pack --agent noop --name a/b", "--name takes"),
    ("pack --agent noop --retry", "no run of these settings"),
    ("pack --agent noop --repeats 0", "--repeats"),
    ("pack --agent gpt", "'gpt' is not an agent"),
    ("pack --agent noop --task plane", "no task 'plane'. Did you mean plain?"),
    ("pack --agent solution --task plain", "no solution"),
    ("pack --agent script:absent.json", "absent.json"),
    ("pack --agent script:broken.json", "line 2"),
    ("pack --agent script:unknown.json", "unknown.json: step 1: unknown action 'fly'"),
    ("pack --agent script:keys.json", "keys.json: step 1: unknown key 'nokey'"),
    ("pack --agent anthropic:claude-sonnet-5-6", "ANTHROPIC_API_KEY"),
    ("pack --agent anthropic:x --agent-option effort", "NAME=VALUE"),
    ("pack --agent anthropic:x --agent-url http://me:secret@127.0.0.1", "passwords"),
]


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    """One process gives them all, since starting takes far longer than refusing."""
    site = Installation(tmp_path_factory.mktemp("home"))
    (site.home / "broken.json").write_text('[{"action": "done"},\n{"action" "done"}]')
    (site.home / "unknown.json").write_text('[{"action": "fly"}]')
    (site.home / "keys.json").write_text('[{"action": "key", "text": "ctrl+nokey"}]')
    write_pack(site.home / "pack", plain=task())
    source = f"""
import json, os
from click.testing import CliRunner
from deskcraft.cli import main
os.chdir({str(site.home)!r})
for arguments in {list(dict(BAD_INPUT))!r}:
    done = CliRunner().invoke(main, ["run", *arguments.split(), "--json"], catch_exceptions=False)
    print(json.dumps([arguments, [done.exit_code, done.stdout, done.stderr]]))
"""
    return dict(map(json.loads, site.shell(source).splitlines()))


@pytest.mark.parametrize(("arguments", "message"), BAD_INPUT)
def test_bad_input_is_refused_with_its_cause(refusals, arguments, message):
    status, stdout, stderr = refusals[arguments]
    assert (status, stdout) == (2, "")
    assert message in stderr


@pytest.mark.slow
def test_claude_runs_with_its_options_and_its_key_is_stored_nowhere(site, tmp_path):
    pack = write_pack(tmp_path / "pack", one=task())
    with FakeAnthropic() as fake:
        fake.queue(Reply(act("key", text="ctrl+nokey")))
        site.env["ANTHROPIC_API_KEY"] = fake.api_key
        agent = ["--agent", "anthropic:claude-sonnet-5-6", "--agent-url", fake.url]
        agent += ["--agent-key-variable", "ANTHROPIC_API_KEY"]
        (row,) = rows(site.cli("run", pack, *agent, "--agent-option", "effort=low", "--json"))
    assert (row["outcome"], row["steps"], fake.rejections) == ("passed", 2, [])
    assert row["usage"]["output_tokens"] > 0
    assert fake.requests[0]["output_config"] == {"effort": "low"}
    (result, *_) = fake.requests[1]["messages"][-1]["content"]
    assert result["is_error"]
    assert "nokey" in str(result["content"])
    files = [path for path in site.home.rglob("*") if path.is_file()]
    assert not [path for path in files if fake.api_key.encode() in path.read_bytes()]
