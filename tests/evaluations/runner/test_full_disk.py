import os
import subprocess
import sys
from tempfile import TemporaryDirectory

import pytest

from tests.support.disks import with_disks


@pytest.mark.timeout(900)
@pytest.mark.parametrize("cases", ["not slow", pytest.param("slow", marks=pytest.mark.slow)])
def test_sessions_outlast_a_full_disk(pytestconfig, cases):
    inner = [sys.executable, "-m", "pytest", "-q", "--tb=short", "--capture=sys"]
    inner += ["-pno:cacheprovider", "-m", cases]
    with TemporaryDirectory() as disk, TemporaryDirectory() as other:
        # On SQLite, whose file is on the disk too.
        given = {name: value for name, value in os.environ.items() if name != "TEST_POSTGRES_URL"}
        done = subprocess.run(
            [*with_disks(disk, other), *inner, "tests/evaluations/runner/full_disk.py"],
            env=given | {"TMPDIR": disk, "TEST_OTHER_DISK": other},
            cwd=pytestconfig.rootpath,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout + done.stderr
