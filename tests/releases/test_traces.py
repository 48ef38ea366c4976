"""Traces as releases stored them. Add to these files; never change one."""

import json

import pytest

from evaluations.protocol.events import parse_event
from evaluations.protocol.fold import fold
from tests.support.releases import exported_lines, holds

# Of each session: outcome, score, steps, actions, questions, interruptions and phases delivered.
RESULTS = {"0.3": [("passed", 1, 4, 2, 1, 0, 1), ("failed", 0, 1, 0, 0, 0, 1)]}


@pytest.mark.parametrize("release", RESULTS)
def test_a_stored_trace_folds_to_the_same_result(release):
    for line, result in zip(exported_lines(release), RESULTS[release], strict=True):
        state = fold(map(parse_event, line["events"]))
        counts = state.steps, state.actions, state.questions, state.interruptions, state.phase
        assert (state.end.outcome, state.end.score, *counts) == result


@pytest.mark.parametrize("release", RESULTS)
def test_no_stored_field_is_lost(release):
    for body in (body for line in exported_lines(release) for body in line["events"]):
        now = json.dumps(parse_event(body).model_dump(), default=lambda time: time.isoformat())
        assert holds(json.loads(now), body), body["seq"]
