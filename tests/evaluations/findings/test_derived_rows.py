from benchmarks.planted import plant
from evaluations.models import Finding


def test_each_planted_failure_is_flagged_at_its_step_and_nothing_else_is(db):
    planted = plant(40)
    found = set(Finding.objects.values_list("session", "name", "step"))
    assert {way for way, _ in planted.failures.values()} == {"loop", "false_done", "gave_up"}
    assert {(session, *how) for session, how in planted.failures.items()} <= found
    assert {session for session, _, _ in found} == set(planted.failures)
