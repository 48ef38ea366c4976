"""A session whose desktop passes its cap, on workers that have a small one."""

import os

import pytest
from django.conf import settings

from evaluations.sessions.trials import Standing
from tests.support.installation import Installation
from tests.support.sessions.live import LONG_WAIT, in_terminal, trial_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def capped_site(django_db_setup):
    env = {
        "DESKCRAFT_DATABASE_URL": os.environ["DESKCRAFT_DATABASE_URL"],
        "DESKCRAFT_SANDBOX_PROCESSES": "150",
    }
    with Installation(settings.DESKCRAFT_HOME, env):
        yield


def test_an_agent_that_passes_its_desktops_cap_has_failed(capped_site, start):
    live = start([*in_terminal("for i in $(seq 160); do sleep 60 & done"), LONG_WAIT], rater=False)
    end = live.end()
    assert (end.outcome, end.score, end.blame) == ("failed", 0, "agent")
    assert end.cause == "The desktop was ended: it passed its cap of 150 processes and threads."
    assert trial_of(live) == (Standing.BROKEN_BY_AGENT, "failed", False)
