"""Stored sessions with known findings."""

from benchmarks.scripted_traces import Script
from tests.support.sessions.recorded import record, working


def looping(rater=None):
    """Steps 2 to 4 are a loop, and step 5 says done. Its derived rows are still due."""
    first, second = (each.image for each in working(1) if each.kind == "screen_observed")
    script = Script(first).click(9, 9, second)
    for _ in range(3):
        script.click(500, 300)
    return record(rater, script.claim("done").end("done", 0)[1:], phases=script.plan.phases)


def places(session):
    return set(session.findings.values_list("source", "name", "step"))
