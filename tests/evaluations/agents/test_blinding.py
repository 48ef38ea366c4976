"""A blind rater learns nothing from the way in which a provider's adapter fails."""

import json

import pytest

from evaluations.agents.base import AgentError
from evaluations.protocol import events as ev
from evaluations.visibility.access import Viewer
from evaluations.visibility.projection import project_event
from tests.support import fake_anthropic as claude
from tests.support import fake_openai as openai
from tests.support.agents.fake_models import CLAUDE, OPENAI
from tests.support.agents.in_memory import CLICK, Table, error

MISHAPS = {
    "anthropic": [
        claude.Reply(claude.act("left_click", coordinate=[9999, 1])),
        claude.Reply(),
        claude.Reply(stop_reason="refusal"),
    ],
    "openai": [
        [openai.computer({"type": "click", "button": "left", "x": 9999, "y": 1})],
        [],
        [openai.message("") | {"content": [{"type": "refusal", "refusal": "By our policy."}]}],
    ],
}


def seen_blind(table):
    """But for the model's thinking, which is its own words."""
    viewer = Viewer(researcher=False, drives=True, has_rated=False, blind=True)
    notices = [ev.AgentNotice(text=text) for text in table.notices]
    shown = [project_event(e, viewer.knowing(table.state.plan)) for e in table.events + notices]
    return [event | {"reasoning": ""} for event in shown]


def test_the_same_mishaps_look_the_same_from_claude_and_from_openai(cast):
    seen, stored = [], []
    for model in (cast(CLAUDE), cast(OPENAI)):
        model.fake.queue(error(model, 503, f"{model.model} is overloaded."), *MISHAPS[model.kind])
        table = Table(model.create(), agent=model.config()).run()
        assert (table.state.work_end, table.state.steps) == ("refused", 3)
        seen.append(seen_blind(table))
        stored.append(table.notices)
    assert seen[0] == seen[1]
    assert stored[0] != stored[1]


@pytest.mark.parametrize("spec", [CLAUDE, OPENAI])
@pytest.mark.parametrize("status", [400, 401, 403, 404, 429])
def test_an_error_that_ends_the_session_names_no_model_host_or_key(cast, spec, status):
    model = cast(spec)
    model.play(CLICK)
    model.fake.queue(error(model, status, f"{model.model} says no."))
    table = Table(model.create(retries=0), agent=model.config())
    with pytest.raises(AgentError, match=model.model) as caught:
        table.run()
    why = {"blame": caught.value.blame, "cause": str(caught.value)}
    table.append(ev.SessionEnded(outcome="error", end_reason="agent_error", **why))
    shown = json.dumps(seen_blind(table))
    for telling in (model.model, model.variable, "127.0.0.1", "says no", "toolu_", "call_"):
        assert telling not in shown
