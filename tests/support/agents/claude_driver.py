"""Plays the runner's part for one agent."""

import asyncio
import json
import random
from functools import cache
from hashlib import sha256
from io import BytesIO
from threading import Event

import pytest
from PIL import Image

from evaluations.agents.base import Prompt
from evaluations.agents.claude import create
from evaluations.protocol.calls import CallResult, Invalid, Usage
from evaluations.protocol.events import StepTaken
from evaluations.protocol.plan import AgentConfig

CURRENT, NOVEMBER, JANUARY = "claude-opus-5-6", "claude-sonnet-4-6", "claude-haiku-4-5"
TASK = "Move the photos to Pictures."


def webp(image):
    file = BytesIO()
    image.save(file, "WEBP", lossless=True, quality=0, method=0)
    return file.getvalue()


def decode(content):
    return Image.open(BytesIO(content)).convert("RGB")


@cache
def _base_frame(size, kilobytes):
    image = Image.new("RGB", size, "white")
    rows = kilobytes * 1000 // (3 * size[0])
    noise = random.Random(0).randbytes(3 * size[0] * rows)
    image.paste(Image.frombytes("RGB", (size[0], rows), noise))
    return webp(image)


def frame(number, size=(1920, 1080), kilobytes=0):
    """A lossless WebP file of about that weight. A trailing chunk makes it unlike any other."""
    content = _base_frame(size, kilobytes)[8:] + b"NUMB\4\0\0\0" + number.to_bytes(4, "little")
    return b"RIFF" + len(content).to_bytes(4, "little") + content


def billed(fake, cut_off=0):
    return Usage(
        cut_off=cut_off,
        input_tokens=fake.billed["input_tokens"],
        cache_write_tokens=fake.billed["cache_creation_input_tokens"],
        cache_read_tokens=fake.billed["cache_read_input_tokens"],
        output_tokens=fake.billed["output_tokens"],
    )


def _outside_any_loop():
    """Django refuses to be used inside one."""
    with pytest.raises(RuntimeError):
        asyncio.get_running_loop()


class Store(dict):
    def put(self, content, extension):
        _outside_any_loop()
        name = f"{sha256(content).hexdigest()}.{extension}"
        self[name] = content
        return name

    def get(self, name):
        _outside_any_loop()
        return self[name]


class Driver:
    def __init__(self, model=CURRENT, size=(1920, 1080), *, kilobytes=0, may_ask=True, **options):
        self.config = AgentConfig(kind="anthropic", model=model, options=options)
        self.agent = create(self.config)
        self.size, self.kilobytes, self.may_ask = size, kilobytes, may_ask
        self.store, self.cancel = Store(), Event()
        self.steps, self.results, self.messages, self.notices = [], [], [TASK], []
        self.frames = 0
        self.change_screen()

    def change_screen(self, content=None):
        self.frames += 1
        content = content or frame(self.frames, self.size, self.kilobytes)
        self.screen = self.store.put(content, "webp")

    def notify(self, text):
        _outside_any_loop()
        self.notices.append(text)

    @property
    def prompt(self):
        return Prompt(
            steps=tuple(self.steps),
            results=tuple(self.results),
            messages=tuple(self.messages),
            screen=self.screen,
            screen_size=self.size,
            may_ask=self.may_ask,
            images=self.store,
            notify=self.notify,
        )

    def decide(self):
        """Take a step, and keep it as a trace would: as JSON."""
        decision = self.agent.decide(self.prompt, self.cancel)
        step = decision.event(len(self.steps) + 1)
        self.steps.append(StepTaken.model_validate(json.loads(step.model_dump_json())))
        self.results, self.messages = [], []
        return decision

    def finish(self, status="ok", text="", **fields):
        """Give the next call of the latest step its result."""
        call = self.steps[-1].calls[len(self.results)]
        image = None if status == "skipped" else self.screen
        self.results.append(CallResult(call=call, status=status, text=text, image=image, **fields))

    def step(self):
        """Decide, and carry the calls out. Only looking leaves the screen as it was."""
        decision = self.decide()
        for call in decision.calls:
            if any(result.status != "ok" for result in self.results):
                self.finish("skipped", "An earlier action in this step did not complete.")
            elif isinstance(call.action, Invalid):
                self.finish("failed", call.action.error)
            else:
                if call.action.action not in ("screenshot", "zoom", "done", "fail"):
                    self.change_screen()
                self.finish(text="The blue one." if call.action.action == "ask" else "")
        return decision
