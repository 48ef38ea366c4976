"""One step of a model that is sent what an export would hold for that step."""

from base64 import b64encode
from dataclasses import replace
from io import BytesIO
from itertools import takewhile
from threading import Event

from PIL import Image

from evaluations.agents.base import Decision, Prompt
from evaluations.agents.chat.client import Client, Completion
from evaluations.agents.chat.prompts import NOTHING_DONE, OVERLONG_REPLY
from evaluations.agents.neutral import replies
from evaluations.agents.neutral.prompts import NeutralPrompts, Part
from evaluations.agents.shared.json_request import Json
from evaluations.agents.shared.retrying import Attempts, TooLargeError
from evaluations.protocol.calls import Call, Invalid
from evaluations.protocol.events import StepTaken
from vmcontrol.errors import InvalidActionError

_SHOWN_CHARACTERS = 8000


class NeutralAgent:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._options = client.options

    def decide(self, prompt: Prompt, cancel: Event) -> Decision:
        attempts = Attempts(
            self._options.retries, cancel, prompt.notify, quotes_agent=bool(prompt.steps)
        )
        try:
            completion = self._client.complete(_messages(prompt), attempts)
        except TooLargeError as error:
            if error.in_bytes:
                raise
            # A shorter prompt would not be the one that the model was trained on.
            return Decision(message=str(error), halt="context_full", usage=attempts.usage)
        decision = self._read(completion, prompt)
        return replace(
            decision,
            reasoning=completion.reasoning,
            usage=attempts.usage,
            exchange=attempts.exchange,
        )

    def _read(self, completion: Completion, prompt: Prompt) -> Decision:
        if completion.refusal:
            return Decision(message=completion.refusal, halt="refused")
        step = f"step-{len(prompt.steps) + 1}"
        try:
            if completion.finish_reason == "length":
                raise InvalidActionError(OVERLONG_REPLY)
            entries = replies.read(completion.text)
        except InvalidActionError as error:
            in_a_row = 1 + len([*takewhile(_was_unreadable, reversed(prompt.steps))])
            if in_a_row > self._options.parse_retries:
                cause = f"Unreadable replies in a row: {in_a_row}. The last: {error}"
                return Decision(message=cause, halt="unparseable")
            call = Call(id=f"{step}-1", action=Invalid(error=NOTHING_DONE.format(error)))
            return Decision(calls=(call,), message=completion.text[:_SHOWN_CHARACTERS])
        calls = (Call(id=f"{step}-{n}", action=each) for n, (each, _) in enumerate(entries, 1))
        return Decision(calls=tuple(calls), message=" ".join(note for _, note in entries if note))


def _was_unreadable(step: StepTaken) -> bool:
    return any(isinstance(call.action, Invalid) for call in step.calls)


def _messages(prompt: Prompt) -> list[Json]:
    turns = prompt.turns()
    messages = NeutralPrompts(turns, prompt.screen_size, prompt.briefing).before(len(turns))
    return [
        {"role": parts[0].role, "content": [_content(part, prompt) for part in parts]}
        for parts in messages
    ]


def _content(part: Part, prompt: Prompt) -> Json:
    if part.text is not None:
        # An export has a question mark for half a surrogate pair, as no tokenizer takes one.
        return {"type": "text", "text": part.text.encode(errors="replace").decode()}
    # The exported pixels: no mark, no scaling and no lossy format. Many servers cannot read WebP.
    file = BytesIO()
    screen = Image.open(BytesIO(prompt.images.get(prompt.unmarked_screen or prompt.screen)))
    screen.convert("RGB").save(file, "PNG", compress_level=3)
    url = f"data:image/png;base64,{b64encode(file.getvalue()).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}
