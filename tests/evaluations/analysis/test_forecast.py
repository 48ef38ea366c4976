"""The hours and the cost of a design, from earlier sessions."""

import pytest
from django.contrib.auth.models import User

from evaluations.analysis.forecast import Amount, forecast
from evaluations.analysis.outlook import Outlook
from evaluations.models import Session, StoredAgent, Study, Task
from evaluations.protocol.setups import Setup
from evaluations.studies import design
from evaluations.studies.preview import preview
from tests.support.sessions.result_rows import ran
from tests.support.studies import draft_study, enrol

pytestmark = pytest.mark.django_db


@pytest.fixture
def study():
    StoredAgent.objects.create(name="lab", kind="openai", model="a", input_price=1, output_price=1)
    return draft_study(agents=["lab"], repeat_count=5)


def earlier(study, times=3, user_kind="rater", outcome=True, *, own_task=True, **columns):
    """Of the study's agent as it is stored now, unless `setup` is given."""
    launched = Study(frozen=preview(study).pinned)
    usual = {"setup": design.setup_of_arm(launched, design.Arm("lab", user_kind))}
    usual |= {"working_seconds": 360, "waiting_seconds": 180, "cost": 0.5}
    made = [ran("x", outcome, "lab", user_kind, **usual | columns) for _ in range(times)]
    if own_task:
        task = Task.objects.get(key=study.task_keys[0])
        Session.objects.filter(pk__in=[each.pk for each in made]).update(task=task)
    return made


def figures(study, viewer=None):
    found = forecast(preview(study), viewer)
    return found.rater_hours.as_time, found.agent_hours.as_time, found.cost.as_money


def basis(study):
    return forecast(preview(study)).parts[0].basis


def test_with_no_earlier_session_nothing_is_made_up(study):
    earlier(study, outcome="error", blame="provider")
    earlier(study, imported_from="folder")
    earlier(study, withdrawn=True)
    earlier(study, for_audit=True)
    assert figures(study) == ("Unknown",) * 3
    assert not forecast(preview(study)).has_basis
    study.agents, study.user_kinds = ["noop"], ["script"]
    assert figures(study) == ("None", "Unknown", "None")


def test_the_figures_are_the_earlier_means_times_the_work(study):
    ann, bo = (User.objects.create_user(name) for name in ("ann", "bo"))
    session, *_ = earlier(study, 2, rater=ann) + earlier(study, 1, outcome=False, cost=2)
    assert figures(study) == ("At least 1.5 h", "About 1.0 h", "About $10.00")
    session.ratings.create(rater=ann, answers={}, seconds=36)
    session.ratings.create(rater=bo, answers={}, seconds=180)
    study.reviews_per_session = 2
    found = forecast(preview(study))
    assert found.rater_hours == Amount(pytest.approx((10 * 540 + 10 * 36 + 20 * 180) / 3600))
    assert [each.basis for each in found.parts] == [
        "3 earlier sessions on these tasks",
        "1 earlier rating",
        "1 earlier review",
    ]
    study.budget_cost, study.budget_hours = 9, 2
    (warning,) = Outlook(preview(study)).warnings
    assert "above the budget of $9" in warning


def test_the_closest_sessions_are_taken_and_named(study):
    earlier(study, user_kind="script", cost=None)
    assert (
        basis(study) == "3 earlier sessions, counting other kinds of user, of which none had a cost"
    )
    assert figures(study) == ("At least 1.0 h", "About 1.0 h", "Unknown")
    earlier(study, setup=Setup("lab", (("model", "older"),)), cost=9)
    assert basis(study) == "3 earlier sessions, counting other versions of the agent"
    earlier(study, 2, own_task=False, cost=4)
    earlier(study, 1, cost=1)
    assert basis(study) == "3 earlier sessions, counting other tasks"
    assert figures(study)[2] == "About $30.00"
    earlier(study, 2, cost=1, usage_is_partial=True)
    assert figures(study)[2] == "At least $10.00"


def test_a_researcher_who_rates_in_a_blind_study_learns_nothing_of_it(study):
    blind = draft_study("blind")
    blind.sessions.add(*earlier(study))
    assert figures(study, enrol(blind, "ann")) == ("Unknown",) * 3
    assert figures(study, User.objects.create_user("bo"))[2] == "About $5.00"
