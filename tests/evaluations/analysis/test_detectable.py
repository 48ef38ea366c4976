import pytest

from benchmarks.with_people import DESIGNS, Design, power
from evaluations.analysis.detectable import detectable_in, earlier_spread
from evaluations.analysis.power import ASSUMED, detectable_difference
from evaluations.analysis.trial_groups import Results, Scope
from evaluations.studies.preview import preview
from tests.support.sessions.result_rows import ran
from tests.support.studies import draft_study


@pytest.mark.django_db
def test_raters_detect_less_with_their_share_of_the_tasks():
    study = draft_study(tasks=8, user_kinds=["rater", "script"], rater_share=0.25)
    raters, script = detectable_in(preview(study))
    assert (raters.user_kind, raters.tasks, raters.difference) == ("rater", 2, None)
    # Student's quantiles for 7 degrees of freedom, from a table.
    assert script.difference == pytest.approx((2.365 + 0.896) * (0.35 / 8) ** 0.5, abs=1e-3)
    assert "35% of tasks (assumed)" in script.assumptions


@pytest.mark.django_db
def test_earlier_sessions_replace_the_assumption_if_they_are_of_these_tasks():
    for number in range(20):
        for agent, passed in (("alpha", number < 10), ("beta", 0 < number < 11), ("noop", False)):
            ran(f"t{number}", passed, agent)
    results = Results(Scope())
    spread = earlier_spread(results)
    assert spread.earlier_tasks == 20
    assert spread.difference == pytest.approx((20 * 0.1 + 10 * 0.35) / 30)
    assert detectable_difference(100, 1, spread) < detectable_difference(100, 1)
    assert earlier_spread(results, {("made", "t1")}) == ASSUMED


def is_as_assumed(design):
    return design == Design(design.tasks, design.repeats)


@pytest.mark.slow
@pytest.mark.parametrize("design", [d for d in DESIGNS if d.earlier_tasks or is_as_assumed(d)])
def test_four_studies_in_five_detect_the_difference(design):
    assert 0.76 <= power(design)[1] <= 0.85
