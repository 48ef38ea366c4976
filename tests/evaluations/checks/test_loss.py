import math

from evaluations.checks.blame import loss


def test_passing_a_cap_is_the_agents_failure_however_late_unless_another_had_the_desktop():
    assert loss("capped", 3600, "its cap").blame == "agent"
    assert loss("capped", math.inf, "its cap").blame == "unknown"
