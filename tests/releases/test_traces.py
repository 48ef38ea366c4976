"""Traces as releases stored them. Add to these files; never change one."""

import json

import pytest

from evaluations.protocol.events import parse_event
from evaluations.protocol.fold import fold
from tests.support.releases import holds, stored

# Outcome, score, steps, actions, questions, interruptions and phases delivered.
RESULTS = {"0.1/rater-and-claude.jsonl": ("passed", 1, 6, 7, 1, 1, 3)}


@pytest.mark.parametrize("name", RESULTS)
def test_a_stored_trace_folds_to_the_same_result(name):
    state = fold(map(parse_event, stored(name)))
    counts = state.steps, state.actions, state.questions, state.interruptions, state.phase
    assert (state.end.outcome, state.end.score, *counts) == RESULTS[name]


@pytest.mark.parametrize("name", RESULTS)
def test_no_stored_field_is_lost(name):
    for body in stored(name):
        now = json.dumps(parse_event(body).model_dump(), default=lambda time: time.isoformat())
        assert holds(json.loads(now), body), body["seq"]
