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
import sys
from deskcraft.cli import main
main([{command!r}], standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""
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
