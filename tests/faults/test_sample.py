import subprocess
import sys

import pytest

SLOW = {"marks": [pytest.mark.slow, pytest.mark.timeout(1500)]}


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ("--kind postgres --faults 1", 1),
        pytest.param("--faults 13", 13, **SLOW),
        pytest.param("--faults 12 --database sqlite", 12, **SLOW),
    ],
)
def test_nothing_is_lost_to_a_fault(options, count, pytestconfig):
    command = [sys.executable, "-m", "tests.faults", "--lease=4", "--within=inf", *options.split()]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert f"\n{count} faults" in done.stdout
