"""For each adapter, a fake model that spells a script's entries as that provider would."""

import json
import os
import time
from collections import deque
from contextlib import ExitStack, contextmanager, nullcontext

from evaluations.agents.registry import create_agent
from evaluations.agents.remote import RemoteAgent
from evaluations.agents.remote.branch_history import BranchHistory
from evaluations.agents.remote.wire import parse_step
from evaluations.agents.shared import retrying
from evaluations.protocol.plan import AgentConfig
from tests.support import fake_anthropic as claude
from tests.support.agents.in_memory import SIZE
from tests.support.fake_openai import FakeChat, FakeResponses, Hang, computer, function, message

KEYS = {
    "FAKE_CLAUDE_API_KEY": claude.FakeAnthropic.api_key,
    "FAKE_OPENAI_API_KEY": FakeResponses.api_key,
}


class Player:
    """`size` is the native screen's, in whose pixels the entries are."""

    variable = "FAKE_OPENAI_API_KEY"

    def __init__(self, spec, size):
        self.kind, _, self.model = spec.partition(":")
        self.size = size
        self.fake = self.fake_type()

    def config(self, **options):
        return AgentConfig(
            kind=self.kind,
            model=self.model,
            url=self.fake.url,
            key_variable=self.variable,
            options=options,
        )

    def create(self, **options):
        return create_agent(self.config(**options))

    def play(self, *entries):
        self.fake.queue(*(self.spell(**entry) for entry in entries))

    def hang(self):
        self.fake.queue(hang := Hang())
        return hang

    @property
    def heard(self):
        return json.dumps(self.fake.requests[-1], ensure_ascii=False)


class Claude(Player):
    fake_type, variable = claude.FakeAnthropic, "FAKE_CLAUDE_API_KEY"

    def say(self, text):
        return claude.Reply(claude.text(text))

    def spell(self, action, note="", **fields):
        if action == "done":
            return self.say(fields["text"])
        speech = {"ask": claude.ask, "fail": claude.fail}.get(action)
        return claude.Reply(speech(fields["text"]) if speech else claude.act(action, **fields))


class OpenAI(Player):
    fake_type = FakeResponses

    def say(self, text):
        return [message(text)]

    def spell(self, action, text="", coordinate=(0, 0), note=""):
        x, y = coordinate
        return {
            "done": self.say(text),
            "ask": [function("call_user", question=text)],
            "fail": [function("report_failure", reason=text)],
            "left_click": [computer({"type": "click", "button": "left", "x": x, "y": y})],
            "key": [computer({"type": "keypress", "keys": text.upper().split("+")})],
            "type": [computer({"type": "type", "text": text})],
        }[action]


class Chat(Player):
    fake_type = FakeChat

    def say(self, text):
        return text

    def point(self, coordinate):
        in_pixels = "2.5" in self.model or "1.5" in self.model
        space = [round(side / 28) * 28 for side in self.size] if in_pixels else [1000, 1000]
        return [n * to // of for n, to, of in zip(coordinate, space, self.size, strict=True)]


class Qwen(Chat):
    def spell(self, action, text="", coordinate=(0, 0), note="Next."):
        given = {
            "done": {"action": "terminate", "status": "success", "text": text},
            "fail": {"action": "terminate", "status": "failure", "text": text},
            "ask": {"action": "call_user", "question": text},
            "left_click": {"action": "left_click", "coordinate": self.point(coordinate)},
            "key": {"action": "key", "keys": text.split("+")},
            "type": {"action": "type", "text": text},
        }[action]
        return f"Action: {note}\n{qwen_call(tags='3.5' in self.model, **given)}"


def qwen_call(*, tags=False, **given):
    call = json.dumps({"name": "computer_use", "arguments": given})
    if tags:
        values = {name: v if isinstance(v, str) else json.dumps(v) for name, v in given.items()}
        inside = "".join(f"<parameter={name}>\n{v}\n</parameter>\n" for name, v in values.items())
        call = f"<function=computer_use>\n{inside}</function>"
    return f"<tool_call>\n{call}\n</tool_call>"


def quoted(text):
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"


class UiTars(Chat):
    def spell(self, action, text="", coordinate=(0, 0), note="Next."):
        x, y = self.point(coordinate)
        call = {
            "done": f"finished(content={quoted(text)})",
            "fail": f"give_up(content={quoted(text)})",
            "ask": f"call_user(content={quoted(text)})",
            "left_click": f"click(start_box='<|box_start|>({x},{y})<|box_end|>')",
            "key": f"hotkey(key={quoted(text.replace('+', ' '))})",
            "type": f"type(content={quoted(text)})",
        }[action]
        return f"Thought: {note}\nAction: {call}"


class Neutral(Chat):
    def spell(self, **entry):
        return json.dumps([entry])


class Mailbox(nullcontext):
    """The far end of a remote agent, without the database and HTTP between."""

    def __init__(self):
        super().__init__()
        self.requests, self.rejections, self._answers = [], [], deque()

    def queue(self, *answers):
        self._answers.extend(answers)

    def publish(self, observation):
        self.requests.append(observation.model_dump(mode="json"))
        self._answer = self._answers.popleft()

    def listening(self):
        return nullcontext(lambda seconds: time.sleep(seconds) or True)

    def wanted(self):
        return []

    def is_joined(self):
        return True

    def collect(self):
        return self._answer.started.set() if isinstance(self._answer, Hang) else self._answer

    def close(self):
        return self._answer.disconnected.set() if isinstance(self._answer, Hang) else self._answer


class Remote(Player):
    fake_type = Mailbox

    def create(self):
        return RemoteAgent(self.fake, BranchHistory())

    def spell(self, **entry):
        step = {"observation": 1, "actions": [entry], "usage": {"output_tokens": 5}}
        return parse_step(json.dumps(step).encode())


CLAUDE, OPENAI, QWEN = "anthropic:claude-sonnet-5-6", "openai:gpt-5.4", "qwen:Qwen3-VL-8B"
OPEN_MODELS = [
    QWEN,
    "qwen:Qwen2.5-VL-7B",
    "qwen:Qwen3.5-9B",
    "qwen:EvoCUA-8B",
    "uitars:UI-TARS-7B-DPO",
    "uitars:UI-TARS-1.5-7B",
]
NEUTRAL = "neutral:tuned/model"
PROVIDERS = [CLAUDE, OPENAI, QWEN]
MODELS = [CLAUDE, OPENAI, *OPEN_MODELS, NEUTRAL]


def player_for(spec, size):
    types = {"anthropic": Claude, "openai": OpenAI, "qwen": Qwen, "uitars": UiTars}
    return (types | {"neutral": Neutral, "remote": Remote})[spec.partition(":")[0]](spec, size)


@contextmanager
def casting(monkeypatch):
    """Gives a fake model for a spec. These are the only providers that a test can reach."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name, key in KEYS.items():
        monkeypatch.setenv(name, key)
    monkeypatch.setattr(retrying, "FIRST_BACKOFF_SECONDS", 0.001)
    with ExitStack() as fakes:

        def cast(spec, size=SIZE):
            player = player_for(spec, size)
            fakes.enter_context(player.fake)
            return player

        yield cast
