"""The manual's example, installed by pip as a package of its own."""

import re
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from evaluations.agents import registry
from evaluations.agents.base import AgentConfigError
from evaluations.protocol.plan import AgentConfig
from tests.support.agents.in_memory import Table
from vmcontrol.actions import Type

MANUAL = Path(__file__).parents[3] / "docs/reference/models.md"
ENTRY_POINTS = "[deskcraft.agents]\nparrot = parrot\nbroken = not_there\nopenai = parrot\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    wheel = folder / "parrot-1-py3-none-any.whl"
    with ZipFile(wheel, "w") as files:
        files.writestr("parrot.py", re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.S)[1])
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
