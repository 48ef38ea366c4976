"""What a command does not load, since loading is most of a short command's time."""

import subprocess
import sys

from tests.support.installation import Installation

NOT_FOR_A_REPORT = {
    *("celery", "httpx2", "ninja", "numpy", "PIL", "redis", "vmcontrol.backends"),
    *("evaluations.checks", "evaluations.packs", "evaluations.protocol.events"),
    "evaluations.migrations.0001_initial",
}


def loaded_by(site, command):
    source = f"""
from deskcraft.cli import main
main([{command!r}], standalone_mode=False)
"""
    return loaded_in(site, source)


def loaded_in(site, source):
    source += "import sys; print(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", source], env=site.env, capture_output=True, text=True, check=True
    )
    return done.stdout, set(done.stderr.split())


def test_help_loads_no_framework(tmp_path):
    printed, modules = loaded_by(Installation(tmp_path), "--help")
    assert "report" in printed
    assert modules & {"click", "django", "pydantic"} == {"click"}


def test_a_report_loads_nothing_that_runs_sessions(tmp_path):
    site = Installation(tmp_path)
    site.shell("from tests.support.sessions.result_rows import ran; ran('a', True)")
    printed, modules = loaded_by(site, "report")
    assert "100.0%" in printed
    assert not modules & NOT_FOR_A_REPORT


def test_starting_a_run_guesses_no_encoding_and_no_language(tmp_path):
    source = """
from deskcraft.cli.common import open_home
open_home()
from evaluations.catalog.library import ensure_starter
from tests.support.runs import design_of, started
print(started(design_of(tasks=[ensure_starter().tasks.get(key="06-meeting-notice")])).state)
"""
    printed, modules = loaded_in(Installation(tmp_path), source)
    assert printed == "running\n"
    assert not modules & {"chardet", "py3langid"}


def test_a_keeper_that_has_loaded_the_workers_may_fork(tmp_path):
    source = """
import os, psutil
os.environ["CELERY_SKIP_CHECKS"] = "1"
from deskcraft.launcher import worker
worker.load()
worker.load_for_forks()
print(psutil.Process().num_threads(), psutil.Process().net_connections("all"))
"""
    printed, modules = loaded_in(Installation(tmp_path), source)
    assert printed == "1 []\n"
    assert not modules & {"numpy", "evaluations.scanners.excerpts", "evaluations.scanners.replies"}
    assert not modules & {"evaluations.exports.record", "evaluations.imports.importing"}
