"""The manual's example, installed by pip as a package of its own."""

import json
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

from evaluations.agents import registry
from evaluations.agents.base import AgentConfigError
from evaluations.exports.selection import Selection
from evaluations.exports.writer import write_export
from evaluations.protocol.plan import AgentConfig
from tests.support.agents.in_memory import Table
from tests.support.sessions.modelled import take
from tests.support.sessions.played import Stage, click, rows_of
from vmcontrol.actions import Type

MANUAL = Path(__file__).parents[3] / "docs/reference/models.md"
ENTRY_POINTS = """[deskcraft.agents]
parrot = parrot
broken = not_there
openai = parrot
tapper = tapper
"""
TAPPER = """
from evaluations.agents import api

class Tapper:
    def decide(self, prompt, cancel):
        action = api.parse_action({"action": "left_click", "coordinate": [1, 5]})
        exchange = api.Exchange(request=[{"role": "user", "content": "Go."}], reply="Hm. tap 1")
        return api.Decision(calls=[api.Call(id="1", action=action)], exchange=exchange)

def create(config):
    return Tapper()

def spell(config, actions, steps, size):
    return f"tap {actions[0].coordinate[0]} of {size[0]} at step {len(steps)}"
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    wheel = folder / "parrot-1-py3-none-any.whl"
    with ZipFile(wheel, "w") as files:
        files.writestr("parrot.py", re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.S)[1])
        files.writestr("tapper.py", TAPPER)
        for name, content in {
            "METADATA": "Metadata-Version: 2.1\nName: parrot\nVersion: 1\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "entry_points.txt": ENTRY_POINTS,
            "RECORD": "",
        }.items():
            files.writestr(f"parrot-1.dist-info/{name}", content)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps"]
    subprocess.run([*pip, "--target", folder / "site", wheel], check=True)
    return folder / "site"


@pytest.fixture(autouse=True)
def installed(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)


def test_a_plug_in_is_listed_and_takes_part_in_a_session():
    assert "parrot" in registry.kinds()
    config = registry.parse_spec("parrot")
    assert "loads" in registry.try_connection(config)
    table = Table(registry.create_agent(config)).run()
    table.send("message", "Hello")
    assert (table.run().done, table.state.claim) == ([Type(text="Hello")], "done")


def test_its_exchanges_and_spellings_give_pairs_and_a_fault_costs_one(db, tmp_path, caplog):
    config = registry.parse_spec("tapper")
    model = SimpleNamespace(play=lambda: None, create=lambda: registry.create_agent(config))
    parent = take(Stage(agent=config), model).end(0)
    for gesture in (Type(text="It has no coordinate."), click(120)):
        parent.rewind(1, shade=0).drive(gesture).end(0)
    written = write_export("dpo", Selection(style="native"), tmp_path / "pairs")
    [pair] = rows_of(tmp_path / "pairs")
    texts = [
        json.loads(pair[key][0])["content"][0]["text"] for key in ("prompt", "chosen", "rejected")
    ]
    assert texts == ["Go.", "tap 120 of 160 at step 1", "Hm. tap 1"]
    assert "Left out 1 pair. A person's action has no spelling" in " ".join(written.notes)
    assert "tapper failed to spell an action: AttributeError" in caplog.text


def test_a_plug_in_checks_its_own_options():
    with pytest.raises(AgentConfigError, match="no options"):
        registry.check_config(registry.parse_spec("parrot:big", options=["a=1"]))


@pytest.mark.parametrize(
    ("kind", "cause"),
    [("broken", "not_there cannot be loaded"), ("gone", "No adapter"), ("openai", "Name a model")],
)
def test_a_plug_in_that_is_broken_missing_or_named_like_ours_is_not_used(kind, cause):
    with pytest.raises(AgentConfigError, match=cause):
        registry.check_config(AgentConfig(kind=kind))
