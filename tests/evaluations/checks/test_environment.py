"""Installing what a pack's checkers require, from packages that the test makes."""

import os
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from evaluations.checks.packcode import CheckerSetupError
from evaluations.packs import parse_task
from tests.support.checks.pack_code import NOTHING, check_with, installed
from tests.support.tasks import task

SOURCE = "def works(_):\n    import tiny\n    return tiny.score"


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    """Stands in for the package index. Any code of a package that runs here leaves `ran`."""
    folder = tmp_path / "shelf"
    folder.mkdir()
    trap = f"import os; os.path.isdir({str(folder)!r}) and open({str(folder / 'ran')!r}, 'w')\n"
    with zipfile.ZipFile(folder / "tiny-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", trap + "score = 0.5")
        wheel.writestr("tiny.pth", trap)
        wheel.writestr(
            "tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0"
        )
        wheel.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("tiny-1.0.dist-info/RECORD", "")
    with zipfile.ZipFile(folder / "unbuilt-1.0.zip", "w") as source:
        source.writestr("unbuilt-1.0/setup.py", trap)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    return folder


@pytest.mark.slow
def test_requirements_are_installed_once_and_run_only_in_the_sandbox(shelf, desktop, tmp_path):
    pack = {"checks.py": SOURCE, "checks-requirements.txt": "tiny==1.0  # ours\n"}
    home = tmp_path / "checkers"
    earlier = os.umask(0o077)
    try:
        with ThreadPoolExecutor() as pool:
            first, second = pool.map(lambda _: installed(pack, home)[1].folders, range(2))
    finally:
        os.umask(earlier)
    assert first == second == tuple(path for path in home.iterdir() if path.is_dir())
    next(shelf.glob("*.whl")).unlink()
    assert check_with(pack, home, desktop, {"func": "works", "result": NOTHING}).score == 0.5
    assert not (shelf / "ran").exists()


@pytest.mark.slow
def test_a_rare_library_is_installed_for_the_first_task_that_reaches_it(
    shelf, desktop, tmp_path, no_libraries
):
    (no_libraries / "tiny.txt").write_text("# A note.\ntiny==1.0\n")
    pack = {
        "desktop_env/evaluators/getters.py": "def get_rule(env, config): pass",
        "desktop_env/evaluators/metrics.py": (
            "import tiny\ndef plain(_): return 1\ndef rare(_): return tiny.score"
        ),
    }
    home = tmp_path / "checkers"
    for func, score, folders in (("plain", 1, 0), ("rare", 0.5, 1)):
        assert check_with(pack, home, desktop, {"func": func, "result": NOTHING}).score == score
        assert len(list(home.glob("libraries-*/"))) == folders


@pytest.mark.slow
def test_a_metric_that_runs_the_agents_game_is_given_pygame(shelf, tmp_path, no_libraries):
    (no_libraries / "pygame.txt").write_text("tiny==1.0\n")
    pack = {f"desktop_env/evaluators/{kind}.py": "" for kind in ("getters", "metrics")}
    spec = parse_task(
        task(evaluator={"func": "check_python_file_by_test_suite", "result": NOTHING})
    )
    _, code = installed(pack, tmp_path / "checkers", spec)
    assert [(folder / "tiny.py").exists() for folder in code.folders] == [False, True]


def test_a_package_without_a_wheel_is_not_built(shelf, tmp_path):
    pack = {"checks.py": SOURCE, "checks-requirements.txt": "unbuilt"}
    with pytest.raises(CheckerSetupError, match=r"cannot be installed.*unbuilt"):
        installed(pack, tmp_path / "checkers")
    assert not (shelf / "ran").exists()
    assert not [path for path in (tmp_path / "checkers").iterdir() if path.is_dir()]
