"""One step of an open model's work. It depends on the prompt alone."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from threading import Event
from typing import TypedDict, cast

from pydantic import JsonValue

from evaluations.agents.base import Decision, Prompt
from evaluations.agents.chat import prompts
from evaluations.agents.chat.client import Client, Completion, user_message
from evaluations.agents.chat.dialect import Dialect, InputState, Step, fit
from evaluations.agents.shared import history_text
from evaluations.agents.shared.data_urls import ScreenUrls
from evaluations.agents.shared.json_request import Json
from evaluations.agents.shared.retrying import Attempts, TooLargeError
from evaluations.protocol.calls import Ask, Call, EndTurn, Invalid
from evaluations.protocol.events import StepTaken
from vmcontrol.errors import InvalidActionError
from vmcontrol.scaling import View

_REPEATED_CHARACTERS = 8000


class Record(TypedDict):
    format: int
    screen: str
    dialogue: list[str]
    setbacks: str
    """Of the step before."""
    pointer: list[int]
    """Before this step. Empty until the model has moved it."""
    held: list[str]
    """After this step."""
    raw: str
    reply: str
    """As the model is shown it later."""
    unreadable: int
    """How many replies in a row, up to this one."""


class ChatAgent:
    def __init__(self, dialect: Dialect, client: Client) -> None:
        self._dialect = dialect
        self._client = client
        self._options = client.options
        self._screens = ScreenUrls(partial(fit, patch=dialect.patch, most=self._options.max_pixels))

    def decide(self, prompt: Prompt, cancel: Event) -> Decision:
        attempts = Attempts(
            self._options.retries, cancel, prompt.notify, quotes_agent=bool(prompt.steps)
        )
        records = [cast(Record, step.record) for step in prompt.steps]
        records.append(_next_record(prompt, records[-1] if records else None))
        view = self._dialect.view(prompt.screen_size, self._options.max_pixels)
        shown = min(self._options.screenshots, len(records))
        while True:
            try:
                messages = self._messages(prompt, records, shown, view, attempts)
                completion = self._client.complete(messages, attempts)
                break
            except TooLargeError as error:
                if shown > 1:
                    shown //= 2
                    prompt.notify(f"{error} Asking again with fewer screenshots.")
                elif error.in_bytes:
                    raise
                else:
                    return Decision(message=str(error), halt="context_full", usage=attempts.usage)
        if not prompt.steps and self._dialect.was_shrunk(view, completion.prompt_tokens):
            prompt.notify(prompts.SHRUNK.format(completion.prompt_tokens, *view.size))
        record = records[-1]
        record["raw"], record["reply"] = completion.raw, completion.text[:_REPEATED_CHARACTERS]
        return replace(
            self._read(completion, record, view, len(records)),
            reasoning=completion.reasoning,
            usage=attempts.usage,
            record=cast(JsonValue, record),
            images=(prompt.screen,),
            exchange=attempts.exchange,
        )

    def _messages(
        self, prompt: Prompt, records: Sequence[Record], shown: int, view: View, attempts: Attempts
    ) -> list[Json]:
        """The latest turns in full, after a recap of the rest."""
        earlier, recent = records[:-shown], records[-shown:]
        frames = (record["screen"] for record in recent)
        urls = self._screens.urls(frames, prompt.images, attempts.check_cancel)
        system = prompts.system(
            self._dialect.grammar(prompt.may_ask),
            None if self._dialect.on_grid else view.size,
            prompt.briefing,
            may_ask=prompt.may_ask,
        )
        messages: list[Json] = [{"role": "system", "content": system}]
        for record in recent:
            texts = [record["setbacks"], *record["dialogue"]]
            if earlier and record is recent[0]:
                said = [line for old in earlier for line in old["dialogue"]]
                mishaps = [later["setbacks"] for later in records[1:]]
                texts.insert(0, history_text.recap(said, prompt.steps[: len(earlier)], mishaps))
            if record is recent[-1] and record["held"]:
                texts.append(prompts.HELD.format(", ".join(record["held"])))
            messages.append(user_message("\n\n".join(filter(None, texts)), urls[record["screen"]]))
            if record is not recent[-1]:
                messages.append({"role": "assistant", "content": record["reply"] or "(nothing)"})
        return messages

    def _read(self, completion: Completion, record: Record, view: View, number: int) -> Decision:
        if completion.refusal:
            return Decision(message=completion.refusal, halt="refused")
        pointer = record["pointer"]
        inputs = InputState((pointer[0], pointer[1]) if pointer else None, tuple(record["held"]))
        try:
            if completion.finish_reason == "length":
                raise InvalidActionError(prompts.OVERLONG_REPLY)
            step = self._dialect.read(completion.text, view, inputs)
            record["held"], record["unreadable"] = list(inputs.held), 0
        except InvalidActionError as error:
            record["unreadable"] += 1
            if record["unreadable"] > self._options.parse_retries:
                cause = f"Unreadable replies in a row: {record['unreadable']}. The last: {error}"
                return Decision(message=cause, halt="unparseable")
            step = Step(record["reply"], [Invalid(error=prompts.NOTHING_DONE.format(error))])
        calls = [Call(id=f"step-{number}-{n}", action=a) for n, a in enumerate(step.actions, 1)]
        first = step.actions[0]
        repeated = isinstance(first, Ask | EndTurn) and first.text == step.words
        later = [
            n for n, action in enumerate(step.actions) if n and not isinstance(action, EndTurn)
        ]
        return Decision(
            calls=tuple(calls),
            uncounted=later if self._dialect.reply_is_one_action else (),
            message="" if repeated else step.words,
        )


def held_before(steps: Sequence[StepTaken]) -> tuple[str, ...]:
    """The keys that the model was told it held, at the last of these steps."""
    match [step.record for step in steps[-2:]]:
        case [{"held": list(held)}, {"setbacks": ""}]:
            return tuple(map(str, held))
    return ()


def _next_record(prompt: Prompt, last: Record | None) -> Record:
    pointer = last["pointer"] if last else []
    for result in prompt.results:
        if result.status == "ok" and (point := getattr(result.call.action, "coordinate", None)):
            pointer = list(point)
    setbacks = history_text.setbacks(prompt.results)
    return Record(
        format=1,
        screen=prompt.screen,
        dialogue=history_text.dialogue(prompt),
        setbacks=setbacks,
        pointer=pointer,
        # A step that did not complete lets go of everything.
        held=last["held"] if last and not setbacks else [],
        raw="",
        reply="",
        unreadable=last["unreadable"] if last else 0,
    )
