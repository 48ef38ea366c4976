import pytest

from evaluations.models import Session
from evaluations.sessions import budget
from tests.support.sessions.recorded import record
from tests.support.studies import draft_study

EXACT = {"tokens": 1200, "cost": 0.003}
UNKNOWN = {"tokens": 0, "cost": None, "unmeasured": ["tokens"]}
UNPRICED = {"tokens": 1200, "cost": None}


@pytest.mark.parametrize(
    ("rows", "tokens", "cost"),
    [
        ([], "0", "$0.00"),
        ([EXACT], "1,200", "$0.0030"),
        ([UNKNOWN], "unknown", "unknown"),
        ([UNPRICED], "1,200", "unknown"),
        ([EXACT, UNKNOWN], "≥ 1,200", "≥ $0.0030"),
        ([EXACT, UNPRICED], "2,400", "≥ $0.0030"),
        ([EXACT | {"usage_is_partial": True}], "≥ 1,200", "≥ $0.0030"),
    ],
)
def test_what_a_study_has_spent_is_exact_a_lower_bound_or_unknown(db, rows, tokens, cost):
    study = draft_study()
    for row in rows:
        Session.objects.filter(id=record(None).id).update(study=study, **row)
    spent = budget.spent(study)
    assert [spent.tokens_text.split(), spent.cost_text.split()] == [tokens.split(), cost.split()]
