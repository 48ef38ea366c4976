import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.postgres import postgres

HERE = Path(__file__).parent


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    "suite",
    [
        "test_concurrency.py",
        pytest.param("../../releases/test_migrations.py", marks=pytest.mark.slow),
        pytest.param("../studies/queue/test_races.py", marks=pytest.mark.slow),
        pytest.param("../sessions/remote/test_pool_slots.py", marks=pytest.mark.slow),
        pytest.param("../studies/test_running.py", marks=pytest.mark.slow),
        pytest.param("../studies/test_withdrawal.py", marks=pytest.mark.slow),
        pytest.param("workers/test_sessions.py", marks=pytest.mark.slow),
        pytest.param("workers/test_crashes.py", marks=pytest.mark.slow),
        pytest.param("../listing", marks=pytest.mark.slow),
        pytest.param("test_queueing.py", marks=pytest.mark.slow),
    ],
)
def test_the_suite_passes_on_postgresql(suite):
    with postgres() as url:
        done = subprocess.run(
            [sys.executable, "-m", "pytest", "-pno:cacheprovider", HERE / suite],
            env={**os.environ, "TEST_POSTGRES_URL": url},
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "settings: tests.settings" in done.stdout, "only those read TEST_POSTGRES_URL"
