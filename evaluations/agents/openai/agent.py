"""One step of an OpenAI model's work. It depends on the prompt alone."""

from collections.abc import Sequence
from functools import partial
from threading import Event
from typing import cast

from pydantic import JsonValue

from evaluations.agents.base import Decision, Prompt
from evaluations.agents.openai import conversation
from evaluations.agents.openai.calls import read_calls, uncounted
from evaluations.agents.openai.client import Client, fit
from evaluations.agents.openai.conversation import Record
from evaluations.agents.openai.replies import Reply, is_call
from evaluations.agents.shared.retrying import Attempts, TooLargeError
from vmcontrol.scaling import View

# Also for a gateway that counts no tokens.
_STEPS_PER_CONVERSATION = 200
# A conversation that begins near the threshold would otherwise be cleared at every step.
_LEAST_GROWTH_TOKENS = 15_000


class OpenAIAgent:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._options = client.options

    def decide(self, prompt: Prompt, cancel: Event) -> Decision:
        attempts = Attempts(
            self._options.retries, cancel, prompt.notify, quotes_agent=bool(prompt.steps)
        )
        records = [cast(Record, step.record) for step in prompt.steps]
        if records and not self._is_full(conversation.current(records)):
            record = conversation.go_on(prompt, records[-1])
        else:
            record = conversation.begin(prompt, records)
        while True:
            if records and "opening" in record:
                prompt.notify("The conversation is full. The model goes on in a fresh one.")
            try:
                reply = self._respond(conversation.current([*records, record]), prompt, attempts)
                return _decision(reply, record, prompt, attempts)
            except TooLargeError as error:
                if "opening" not in record:
                    record = conversation.begin(prompt, records)
                elif error.in_bytes:
                    raise
                else:
                    return Decision(message=str(error), halt="context_full", usage=attempts.usage)

    def _is_full(self, records: Sequence[Record]) -> bool:
        first, last = records[0].get("tokens", 0), records[-1].get("tokens", 0)
        threshold = max(self._options.compact_at, first + _LEAST_GROWTH_TOKENS)
        return last > threshold or len(records) >= _STEPS_PER_CONVERSATION

    def _respond(self, records: Sequence[Record], prompt: Prompt, attempts: Attempts) -> Reply:
        urls = partial(
            self._client.screens.urls, store=prompt.images, check_cancel=attempts.check_cancel
        )
        fields = records[0]["opening"] | {
            "input": conversation.input_of(records, self._options.screenshots, urls),
            "include": ["reasoning.encrypted_content"],
            "parallel_tool_calls": False,
            "store": self._options.store,
        }
        if self._options.summary:
            fields["reasoning"] = {"summary": "auto"}
        return self._client.respond(fields, attempts)


def _decision(reply: Reply, record: Record, prompt: Prompt, attempts: Attempts) -> Decision:
    record["tokens"] = reply.tokens.tokens
    if reply.status == "completed":
        record["output"] = list(reply.output)
        # The API refuses reasoning that is sent back with nothing after it.
        while record["output"] and record["output"][-1]["type"] == "reasoning":
            record["output"].pop()
    view = View(prompt.screen_size, fit(prompt.screen_size))
    # With no tool call, the final text is the claim that the work is done, and the call carries it.
    message = reply.text
    if not any(map(is_call, reply.output)):
        message = message.removesuffix(reply.final_text).strip()
    return Decision(
        calls=() if reply.refusal else tuple(read_calls(reply, view)),
        uncounted=() if reply.refusal else uncounted(reply, view),
        message=f"The model refused. {reply.refusal}" if reply.refusal else message,
        reasoning=reply.reasoning,
        halt="refused" if reply.refusal else None,
        usage=attempts.usage,
        record=cast(JsonValue, record),
        images=(record["seen"],),
        exchange=attempts.exchange,
    )
