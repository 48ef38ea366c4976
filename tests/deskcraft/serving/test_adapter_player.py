"""An adapter behind a pool sends its model what it would send from a worker."""

import json
from contextlib import nullcontext
from threading import Event

import pytest

from deskcraft.serving.adapter_player import AdapterPlayer
from deskcraft.serving.session import FieldNeededError
from evaluations.agents import registry
from evaluations.agents.base import AgentError
from evaluations.agents.remote import RemoteAgent
from evaluations.agents.remote.branch_history import BranchHistory, history_in_words
from evaluations.agents.remote.rendering import render
from evaluations.agents.remote.turns_wire import dump_turns
from evaluations.agents.remote.wire import parse_step
from evaluations.protocol import events as ev
from evaluations.protocol import moves
from evaluations.protocol.plan import AgentConfig
from evaluations.protocol.turns import turns_of
from tests.support.agents.fake_models import NEUTRAL, OPENAI, PROVIDERS, QWEN, casting
from tests.support.agents.in_memory import CLICK, DONE, SIZE, TASK, Table, error
from tests.support.fake_openai import computer
from vmcontrol.actions import parse_action

ASK = {"action": "ask", "text": "Which photos?"}


class Wire:
    """A mailbox with a player at its far end. All that passes goes through JSON."""

    def __init__(self, config):
        self.player = AdapterPlayer(config)
        self.table = Table(RemoteAgent(self, BranchHistory()))

    def publish(self, observation):
        events = self.table.events
        optional = {
            "history": history_in_words(events),
            "turns": dump_turns(turns_of(events, self.table.state.plan, with_screens=False)),
        }
        shown = render(observation, self.table.store, None)
        shown |= {name: optional[name] for name in self.player.wants if name != "webp"}
        try:
            step = self.player.decide(json.loads(json.dumps(shown)), Event())
        except FieldNeededError as needed:
            step = self.player.decide(shown | {needed.name: optional[needed.name]}, Event())
        self.step = parse_step(json.dumps({**step, "observation": 1}).encode())

    def is_joined(self):
        return True

    def listening(self):
        return nullcontext(lambda _: True)

    def collect(self):
        return self.step


@pytest.fixture
def cast(monkeypatch):
    with casting(monkeypatch) as cast:
        yield cast


def play(table, model):
    model.play(CLICK, ASK, CLICK, DONE)
    table.run().send("message", "The red ones.")
    return table.run().done, [(step.message, step.usage) for step in table.of(ev.StepTaken)]


@pytest.mark.parametrize("spec", [*PROVIDERS, NEUTRAL])
def test_a_model_plays_as_it_does_in_a_worker(cast, spec):
    direct, pooled = cast(spec), cast(spec)
    assert play(Wire(pooled.config()).table, pooled) == play(Table(direct.create()), direct)
    assert not pooled.fake.rejections
    assert "The red ones." in pooled.heard
    # Only the providers' own ids differ.
    assert len(pooled.heard) == len(direct.heard)


@pytest.mark.parametrize("spec", [*PROVIDERS, NEUTRAL])
def test_a_persons_action_is_spelled_even_before_the_first_step(cast, spec):
    model = cast(spec)
    model.play(DONE)
    steps = Table(model.create()).run().of(ev.StepTaken)
    in_a_worker = registry.spell(model.config(), [parse_action(CLICK)], steps, SIZE)
    assert in_a_worker
    assert AdapterPlayer(model.config()).spell([CLICK], SIZE) == in_a_worker


def test_unreadable_replies_go_back_to_the_model_and_end_in_a_halt(cast):
    model = cast(QWEN)
    model.fake.queue(*["<tool_call>{</tool_call>"] * 2)
    table = Wire(model.config(parse_retries=1)).table.run()
    first, second = table.of(ev.StepTaken)
    assert (first.calls[0].action.action, second.halt) == ("invalid", "unparseable")


def test_a_providers_warning_still_needs_approval(cast):
    model = cast(OPENAI)
    warning = [{"id": "c", "code": "malicious_instructions", "message": "Take care."}]
    click = {"type": "click", "button": "left", "x": 1, "y": 1}
    model.fake.queue([computer(click) | {"pending_safety_checks": warning}])
    table = Wire(model.config()).table.run()
    assert (table.state.hold.reason, table.done) == ("approval", [])


def test_a_failing_provider_is_not_the_agents_fault(cast):
    model = cast(QWEN)
    model.fake.queue(error(model, 503))
    with pytest.raises(AgentError) as raised:
        Wire(model.config(retries=0)).table.run()
    assert raised.value.blame == "provider"


def test_a_new_player_is_told_what_it_missed_and_a_script_goes_on(cast):
    model = cast(QWEN)
    model.play(ASK, DONE)
    wire = Wire(model.config())
    wire.table.run().send("message", "The red ones.")
    wire.player = AdapterPlayer(model.config())
    assert [step.restarted for step in wire.table.run().of(ev.StepTaken)] == [False, True]
    assert all(words in model.heard for words in (TASK, "Which photos?", "The red ones."))

    wire = Wire(script := AgentConfig(kind="script", script=[ASK, CLICK, DONE]))
    wire.table.run().send("message", "The red ones.")
    wire.player = AdapterPlayer(script)
    assert [action.action for action in wire.table.run().done] == ["left_click"]


def test_a_step_that_was_never_taken_is_decided_again():
    wire = Wire(AgentConfig(kind="script", script=[CLICK, DONE]))
    wire.table.run(until=moves.Decide).decide()
    assert [action.action for action in wire.table.run().done] == ["left_click"]
