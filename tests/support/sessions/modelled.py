"""Steps that a real adapter takes on a `Stage`, against its fake model."""

from threading import Event

from evaluations.agents.base import Prompt
from evaluations.guardrails.secrets import Vault
from evaluations.protocol.turns import turns_of
from evaluations.store.exchanges import ExchangeWriter
from evaluations.store.hashed_files import IMAGES
from tests.support.sessions.played import SIZE, Stage, click


def take(stage, model, *entries):
    """A step for each entry, or with none a step for the answer that is queued."""
    model.play(*entries)
    agent, writer = model.create(), ExchangeWriter(stage.of_kind("step"), Vault([]))
    for _ in entries or [None]:
        state, steps = stage.settle().state, stage.of_kind("step")
        prompt = Prompt(
            *(steps, state.results, state.messages, state.screen, SIZE, True, IMAGES, print),
            turns=lambda: turns_of(stage.events, stage.state.plan, with_screens=False),
        )
        stage.append(writer.step(state.steps + 1, agent.decide(prompt, Event())))
    return stage.settle()


def corrected(model):
    """The model clicks twice. A person goes back to the second click, and clicks elsewhere."""
    clicks = ({"action": "left_click", "coordinate": [x, 45], "note": "I aim."} for x in (20, 40))
    parent = take(Stage(agent=model.config()), model, *clicks)
    parent.end(0).rate({1: "right"})
    parent.rewind(2, shade=1).drive(click(120), click(7)).end(0)
    return parent
