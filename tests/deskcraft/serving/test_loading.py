"""Finding, importing and building a lab's class."""

import ast
import enum
import sys
from contextlib import closing
from pathlib import Path
from typing import Optional

import pytest

from deskcraft.refusal import Refused
from deskcraft.serving import class_host
from deskcraft.serving.class_host.arguments import arguments_for
from deskcraft.serving.class_host.errors import UnusableError
from deskcraft.serving.hidden_keys import is_key
from deskcraft.serving.lab_class import LabClass

AGENT = "class Agent:\n    def predict(self, instruction, obs): ...\n"
WITH_OPTIONS = AGENT + "    def __init__(self, model, top_p=0.9, api_key=''): ...\n"


@pytest.fixture
def version(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def check(spec, files, python=None, **options):
        for name, source in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(source)
        with closing(LabClass(spec, python, options)) as lab:
            return lab.check()

    return check


@pytest.mark.parametrize(
    ("spec", "imports"),
    [
        ("up/agents/gta/main.py:Agent", "from agents.prompts import X; import session"),
        ("up/agents/gta/main.py:Agent", "from ..prompts import X; from . import session"),
        ("up.agents.gta.main:Agent", "from up.agents.prompts import X"),
    ],
)
def test_a_file_in_a_package_loads_as_it_would_for_the_lab(version, spec, imports):
    files = {"up/agents/__init__.py": "", "up/agents/prompts.py": "X = 1"}
    files["up/agents/gta/session.py"] = "open('the-labs-own', 'w')"
    assert version(spec, {**files, "up/agents/gta/main.py": f"{imports}\n{AGENT}"})
    assert Path("the-labs-own").exists() == ("session" in imports)


def test_the_version_follows_the_code_and_the_options_but_not_the_place_or_a_key(version):
    def of(folder="a", prompt="X = 1", **options):
        files = {f"{folder}/agent.py": f"import prompts\n{WITH_OPTIONS}"}
        files[f"{folder}/prompts.py"] = prompt
        return version(f"{folder}/agent.py:Agent", files, **{"model": "m", **options})

    first = of()
    assert of("b", api_key="another-key") == first
    assert len({first, of("c", prompt="X = 2"), of(model="n")}) == 3


def test_keys_in_lists_dictionaries_and_addresses_make_no_version_and_are_hidden(version):
    source = AGENT + "    def __init__(self, **given): raise OSError('no ' * 83 + str(given))\n"

    def options(key):
        url = f"http://me:{key}-3@127.0.0.1/v1"
        return {"api_keys": [f"{key}-1"], "conf": {"token": f"{key}-2"}, "url": url}

    lenient = {"a.py": AGENT + "    def __init__(self, **given): ...\n"}
    old, new = (
        version("a.py:Agent", lenient, **options(key)) for key in ("old-dummy", "new-dummy")
    )
    assert old == new
    with pytest.raises(Refused, match="OSError") as raised:
        version("b.py:Agent", {"b.py": source}, **options("old-dummy"))
    assert "old-" not in raised.value.message


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("planner_api_key2", "dummy-1234", True),
        ("stop_token", "<|im_end|>", False),
        ("key_mode", "xdotool-names", False),
    ],
)
def test_a_setting_is_not_taken_for_a_key(name, value, expected):
    assert is_key(name, value) == expected


def test_an_edit_does_not_reach_a_command_that_is_serving(version):
    files = {"lab/agent.py": f"import prompts\n{AGENT}", "lab/prompts.py": "open('old', 'w')"}
    first = version("lab/agent.py:Agent", files)
    with closing(LabClass("lab/agent.py:Agent", None, {})) as lab:
        lab.discard(lab.take())
        Path("old").unlink()
        for name in files:
            Path(name).write_text("half an edit (")
        assert lab.check() == first
    assert Path("old").exists()


def test_its_models_names_are_found_among_its_options_and_attributes(version):
    init = "    def __init__(self, conf, mode): self.planner_model, self.mode = 'heron', mode\n"
    options = {"conf": {"model_path": "/runs/otter"}, "mode": "screenshot"}
    Path("agent.py").write_text(AGENT + init)
    with closing(LabClass("agent.py:Agent", None, options)) as lab:
        lab.check()
    assert lab.aliases == ("Agent", "/runs/otter", "heron")


@pytest.mark.parametrize(
    ("spec", "source", "given", "cause"),
    [
        ("agent.py", "", {}, "python:FILE.py:CLASS"),
        ("other.py:Agent", "", {}, "There is no file .*other.py"),
        ("nowhere.agent:Agent", "", {}, "No module named 'nowhere'"),
        ("agent.py:Agent", "import torchy", {}, "(?s)'torchy'.*--agent-python.*agent.py.*line 1"),
        ("agent.py:Agent", "def (", {}, r"SyntaxError.*agent.py, line 1"),
        ("agent.py:Agnet", AGENT, {}, "no class Agnet. Its classes with a predict method: Agent"),
        ("agent.py:Agent", "class Agent: ...", {}, "no method predict"),
        ("agent.py:Agent", WITH_OPTIONS, {}, "--agent-option model=VALUE"),
        ("agent.py:Agent", WITH_OPTIONS, {"modle": "m"}, "no option modle. Its options: model,"),
        ("agent.py:Agent", AGENT, {"python": "venv/bin/python"}, "venv/bin/python cannot be run"),
        ("agent.py:Agent", AGENT, {"python": "false"}, "ended with status 1"),
    ],
)
def test_a_class_that_cannot_be_loaded_is_refused_with_the_cause(
    version, spec, source, given, cause
):
    with pytest.raises(Refused, match=cause):
        version(spec, {"agent.py": source}, **given)


class Provider(enum.Enum):
    LOCAL = "local"


class Base:
    def __init__(self, revision: str = ""): ...


class Typed(Base):
    def __init__(
        self,
        model="",
        heat: Optional[float] = None,  # noqa: UP045 (as labs write it)
        thinks=False,
        screen_size: "tuple[int, int]" = (1920, 1080),
        provider=Provider.LOCAL,
        conf: dict | None = None,
        weights: Path = Path(),
        **more,
    ): ...


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("model", 7, "7"),
        ("revision", 12, "12"),
        ("heat", 1, 1.0),
        ("heat", "None", None),
        ("thinks", "False", False),
        ("thinks", 1, True),
        ("screen_size", "1280x720", (1280, 720)),
        ("screen_size", [1280, 720], (1280, 720)),
        ("provider", "local", Provider.LOCAL),
        ("conf", "{'n': True}", {"n": True}),
        ("weights", "a/b", Path("a/b")),
        ("other", "True", True),
        ("model", "1.10", "1.10"),
        ("other", "1e-5", 1e-5),
        ("other", {"n": [1]}, {"n": [1]}),
    ],
)
def test_an_option_gets_the_type_that_its_parameter_has(name, given, expected):
    value = arguments_for(Typed, {name: given}, [1920, 1080])[name]
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize("name", ["heat", "thinks", "screen_size", "provider", "conf"])
def test_an_option_of_the_wrong_type_is_named(name):
    with pytest.raises(UnusableError, match=f"Option {name}.*'warm'"):
        arguments_for(Typed, {name: "warm"}, [1920, 1080])


def test_the_host_needs_only_the_standard_library_of_an_old_python():
    files = Path(class_host.__file__).parent.glob("*.py")
    trees = [ast.parse(file.read_text(), feature_version=(3, 8)) for file in files]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    names = [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    assert {name.partition(".")[0] for name in names} <= sys.stdlib_module_names
