"""The studio pack in the real programs."""

import pytest

from tests.support.commands import leftovers, rows

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]


@pytest.mark.parametrize(("agent", "verdict"), [("solution", "passed"), ("noop", "failed")])
def test_solutions_pass_every_task_and_noop_none(site, agent, verdict):
    site.env["DESKCRAFT_SESSIONS"] = "1"
    results = rows(site.cli("run", "studio", "--agent", agent, "--json"))
    assert len(results) == 5
    assert {row["task"]: row["outcome"] for row in results} == {
        row["task"]: verdict for row in results
    }
    assert not leftovers(site)
