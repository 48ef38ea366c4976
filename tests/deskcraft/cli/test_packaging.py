"""Installed copies run from anywhere, with nothing from the checkout."""

import re
import subprocess
import sys
from pathlib import Path
from urllib.request import HTTPCookieProcessor, build_opener

import pytest

from tests.support.commands import rows
from tests.support.installation import Installation

ROOT = Path(__file__).parents[3]


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def built_wheel(folder):
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_address(_):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.timeout(900)
@pytest.mark.slow
@pytest.mark.parametrize("source", [built_wheel, git_address])
def test_an_installed_copy_serves_pages_and_runs_a_session(tmp_path, source):
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", venv)
    run(venv / "bin/pip", "install", "-c", ROOT / "requirements.txt", source(tmp_path))
    with Installation(tmp_path / "home", command=[venv / "bin/deskcraft"]) as site:
        browser = build_opener(HTTPCookieProcessor)
        page = browser.open(site.printed_link).read().decode()
        assets = re.findall(r'"(/static/[^"]+)"', page)
        assert assets
        for asset in assets:
            assert browser.open(site.url + asset).read()
        command = ["run", "starter", "--task", "04-collect-errors", "--agent", "solution", "--json"]
        assert rows(site.cli(*command))[0]["outcome"] == "passed"
