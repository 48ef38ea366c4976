"""Plays sessions through the pure protocol, with a clock that the test moves."""

from datetime import UTC, datetime, timedelta
from threading import Event

from evaluations.protocol import action_approval, moves
from evaluations.protocol import events as ev
from evaluations.protocol.calls import Ask, Call, Code, EndTurn
from evaluations.protocol.commands import Command, apply_command
from evaluations.protocol.fold import advance, fold
from evaluations.protocol.plan import AgentConfig, Limits, Phase, Plan, Prices, Trigger
from evaluations.protocol.policy import Policy, Target
from evaluations.protocol.rules import EDITION
from evaluations.users.base import Cue
from evaluations.users.script import ScriptUser
from vmcontrol.actions import Click, KeyChange

CLICK = Click(action="left_click", coordinate=(1, 1))
ASK = Ask(text="Which one?")
DONE = EndTurn(action="done")
FAIL = EndTurn(action="fail")
PLAIN = Code(source="pyautogui.click(1, 1)")
OTHER = Code(source="import os")
SHIFT_DOWN = KeyChange(action="key_down", text="shift")
PRICES = Prices(input=2, output=10, cache_read=0.5)


def make_plan(
    *triggers, rules="collaborative", edition=EDITION, policy=None, user="rater", **limits
):
    """A trigger is a type's name, or a number for `step_count`."""
    phases = [
        Phase(
            instruction=f"phase {number}",
            trigger=Trigger(type="step_count", value=trigger)
            if isinstance(trigger, int)
            else Trigger(type=trigger),
        )
        for number, trigger in enumerate(triggers or ["agent_done"], 1)
    ]
    return Plan(
        pack="pack",
        task="task",
        task_hash="0",
        interactive=len(phases) > 1,
        phases=phases,
        agent=AgentConfig(kind="noop", prices=PRICES),
        user=user,
        user_model=AgentConfig(kind="openai", model="m", prices=PRICES)
        if user == "model"
        else None,
        policy=policy or Policy(),
        rules=rules,
        rules_edition=edition,
        limits=Limits(**limits),
    )


class Table:
    def __init__(self, plan):
        self.now = datetime(2026, 1, 1, tzinfo=UTC)
        self.events = [ev.SessionStarted(plan=plan, seq=1, at=self.now)]
        self.state = fold(self.events)
        self.target = Target(program="editor")
        self.frozen_screen = None
        self.parts = []
        """What snippets will ask for. A status ends one."""

    def append(self, *events):
        for event in events:
            self.events.append(event.model_copy(update={"seq": self.state.seq + 1, "at": self.now}))
            self.state = advance(self.state, self.events[-1])

    def wait(self, seconds):
        self.now += timedelta(seconds=seconds)

    @property
    def move(self):
        return moves.next_move(self.state, self.now)

    def tick(self):
        """Perform one move that needs neither agent nor user; False if there is none."""
        match move := self.move:
            case moves.Record():
                self.append(*move.events)
            case moves.Prepare():
                self.append(ev.DesktopReady())
            case moves.Observe():
                self.append(
                    ev.ScreenObserved(image=self.frozen_screen or f"screen-{self.state.seq}")
                )
            case moves.Act():
                self.append(move.intent)
                if not isinstance(move.action, Code):
                    self.finish_action("ok")
            case moves.RunSnippet():
                self.snippet_gives(self.parts.pop(0) if self.parts else "ok")
            case moves.Release():
                keys, buttons = self.state.held.keys, self.state.held.buttons
                self.append(
                    *([ev.KeysReleased(keys=keys)] if keys else []),
                    *(ev.ButtonReleased(coordinate=(0, 0), button=each) for each in buttons),
                )
            case moves.Screen():
                looks = action_approval.needs_target(self.state.plan.policy, move.action)
                self.append(
                    action_approval.screen(self.state, move.action, self.target if looks else None)
                )
            case moves.Throttle():
                self.now = move.until
                self.append(ev.Throttled())
            case moves.Check():
                self.append(ev.CheckStarted(), ev.CheckFinished(score=1))
            case _:
                return False
        return True

    def finish_action(self, status):
        self.append(ev.ActionFinished(**self.state.next_place, status=status))

    def snippet_gives(self, part):
        if isinstance(part, str):
            self.finish_action(part)
        else:
            place = self.state.next_place | {"part": self.state.snippet.parts + 1}
            self.append(ev.SnippetAsked(**place, action=part))

    def settle(self):
        while self.tick():
            pass
        return self

    def decide(self, *actions, **fields):
        assert self.settle().move == moves.Decide()
        calls = [
            each if isinstance(each, Call) else Call(id=str(index), action=each)
            for index, each in enumerate(actions)
        ]
        self.append(ev.StepTaken(number=self.state.steps + 1, calls=calls, **fields))
        return self

    def step(self, *actions, **fields):
        return self.decide(*actions, **fields).settle()

    def command(self, kind, text="", **fields):
        command = Command(kind=kind, actor="rater:x", text=text, **fields)
        self.append(*apply_command(self.state, command))
        return self

    def answer(self, kind, text=""):
        return self.command(kind, text, seen_seq=self.state.seq).settle()

    def script_replies(self):
        assert self.move == moves.AwaitUser()
        reply = ScriptUser().respond(Cue.of(self.state), Event())
        self.append(*apply_command(self.state, reply.command))
        return self.settle()

    def of_kind(self, kind):
        return [event for event in self.events if event.kind == kind]

    @property
    def last_said(self):
        return self.of_kind("user_message")[-1]

    @property
    def statuses(self):
        return [result.status for result in self.state.results]
