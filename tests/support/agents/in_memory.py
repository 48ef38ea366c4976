"""Runs the real protocol in memory, on a desktop where every action works."""

import json
from datetime import UTC, datetime
from threading import Event, Thread

from evaluations.agents.base import Prompt
from evaluations.protocol import action_approval, moves
from evaluations.protocol import events as ev
from evaluations.protocol.commands import Command, apply_command
from evaluations.protocol.fold import advance, fold
from evaluations.protocol.plan import AgentConfig, Phase, Plan
from evaluations.protocol.turns import turns_of
from evaluations.users.base import Cue, Line
from tests.support.agents.claude_driver import Store, frame
from tests.support.fake_anthropic import HttpError
from tests.support.fake_openai import Status

SIZE = (280, 168)
TASK = "Move the photos to Pictures."
NOW = datetime(2026, 1, 1, tzinfo=UTC)


def cancel_on(hang, cancel):
    Thread(target=lambda: hang.started.wait(60) and cancel.set(), daemon=True).start()


class Table:
    def __init__(self, agent, /, size=SIZE, briefing="", **plan):
        self.agent, self.size, self.briefing = agent, size, briefing
        self.store, self.cancel = Store(), Event()
        self.done, self.notices = [], []
        fields = {"pack": "p", "task": "t", "task_hash": "h", "interactive": True, "user": "rater"}
        fields |= {"phases": [Phase(instruction=TASK)], "agent": AgentConfig(kind="any")}
        self.events = [ev.SessionStarted(plan=Plan(**fields | plan), seq=1, at=NOW)]
        self.state = fold(self.events)
        self.append(ev.DesktopReady())

    def append(self, *events):
        """Through JSON with its keys in another order, as a database may give it back."""
        for event in events:
            stamped = event.model_copy(update={"seq": self.state.seq + 1, "at": NOW})
            stored = json.dumps(json.loads(stamped.model_dump_json()), sort_keys=True)
            self.events.append(ev.parse_event(json.loads(stored)))
            self.state = advance(self.state, self.events[-1])

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def send(self, kind, text=""):
        command = Command(kind=kind, actor="rater:a", text=text, seen_seq=self.state.seq)
        self.append(*apply_command(self.state, command))

    @property
    def cue(self):
        return Cue.of(self.state, self.of(Line))

    def decide(self):
        state = self.state
        prompt = Prompt(
            steps=self.of(ev.StepTaken),
            results=state.results,
            messages=state.messages,
            screen=state.screen,
            screen_size=self.size,
            may_ask=state.may_ask,
            images=self.store,
            notify=self.notices.append,
            briefing=self.briefing,
            turns=lambda: turns_of(self.events, state.plan, with_screens=False),
        )
        return self.agent.decide(prompt, self.cancel)

    def as_step(self, number, decision):
        return decision.event(number)

    def run(self, until=()):
        """Up to a move of that type, a wait for the user, or the end of the work."""
        while not isinstance(move := moves.next_move(self.state, NOW), until):
            match move:
                case moves.Record():
                    self.append(*move.events)
                case moves.Observe():
                    image = self.store.put(frame(len(self.done), self.size), "webp")
                    self.append(ev.ScreenObserved(image=image))
                case moves.Decide():
                    self.append(self.as_step(self.state.steps + 1, self.decide()))
                case moves.Screen():
                    self.append(action_approval.screen(self.state, move.action, None))
                case moves.Act(intent=intent):
                    self.done.append(move.action)
                    ended = ev.ActionFinished(step=intent.step, index=intent.index, status="ok")
                    self.append(intent, ended)
                case _:
                    break
        return self


CLICK = {"action": "left_click", "coordinate": [70, 42]}
DONE = {"action": "done", "text": "They are moved."}


def error(provider, status, message="Oh dear.", **fields):
    return (HttpError if provider.kind == "anthropic" else Status)(status, message, **fields)
