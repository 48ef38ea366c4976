"""One step of Claude's work. It depends on the prompt alone, so any worker can take it."""

from threading import Event
from typing import cast

from pydantic import JsonValue

from evaluations.agents.base import Decision, Prompt
from evaluations.agents.claude import compaction, messages
from evaluations.agents.claude.calls import read_calls
from evaluations.agents.claude.client import Client, StepRequests
from evaluations.agents.claude.images import Pictures
from evaluations.agents.claude.records import (
    Json,
    Record,
    conversation,
    image_names,
    refusal_in,
    tool_uses,
    written,
)
from evaluations.agents.claude.results import Report, make_reports
from evaluations.agents.claude.session_start import make_preamble, view_of
from evaluations.agents.claude.settings import Settings
from evaluations.agents.shared import history_text
from evaluations.agents.shared.retrying import TooLargeError
from evaluations.protocol.calls import Call
from evaluations.protocol.events import Halt


class ClaudeAgent:
    def __init__(self, settings: Settings) -> None:
        self._client = Client(settings)

    def decide(self, prompt: Prompt, cancel: Event) -> Decision:
        requests = StepRequests(
            self._client, prompt.images, prompt.notify, cancel, quotes_agent=bool(prompt.steps)
        )
        return _Step(self._client.settings, prompt, requests).take()


class _Step:
    def __init__(self, settings: Settings, prompt: Prompt, requests: StepRequests) -> None:
        self._settings = settings
        self._prompt = prompt
        self._requests = requests
        self._records = [cast(Record, step.record) for step in prompt.steps]
        pinned = [record["preamble"] for record in self._records if "preamble" in record]
        self._pinned = pinned[-1] if pinned else None
        if self._pinned and view_of(self._pinned).native == prompt.screen_size:
            self._preamble = self._pinned
        else:
            self._preamble = make_preamble(
                settings, prompt.screen_size, may_ask=prompt.may_ask, briefing=prompt.briefing
            )
        self._view = view_of(self._preamble)
        self._pictures = Pictures(prompt.images, self._view, requests.check_cancel)

    def take(self) -> Decision:
        record = self._continued()
        if self._records and self._must_restart(record):
            record = self._restarted()
        while True:
            if "restart" in record and (refusal := refusal_in(record["restart"]["replies"])):
                return self._decision(record, [], refusal, "refused")
            try:
                sent = conversation([*self._records, record])
                record["replies"] = self._requests.turn(self._preamble, sent)
                return self._read(record)
            except TooLargeError as error:
                if self._records and "restart" not in record:
                    record = self._restarted()
                elif error.in_bytes:
                    raise
                else:
                    return self._decision(record, [], str(error), "context_full")

    def _must_restart(self, record: Record) -> bool:
        if self._preamble is not self._pinned:
            return True
        request = self._requests.write(self._preamble, conversation([*self._records, record]))
        return compaction.is_full(
            request, self._records, record["sent"], self._view, self._settings
        )

    def _continued(self) -> Record:
        seen = self._records[-1]["screen"] if self._records else None
        reports = self._reports(self._pictures)
        return self._record(messages.next_message(self._prompt, reports, self._pictures, seen))

    def _restarted(self) -> Record:
        self._prompt.notify("The model is summing up its work, to go on in a fresh conversation.")
        results = messages.result_blocks(self._reports(None))
        preamble = self._pinned or self._preamble
        restart = compaction.take_notes(self._requests, preamble, self._records, results)
        reports = self._reports(self._pictures)
        sent = messages.opening_message(self._prompt, reports, self._pictures, restart["notes"])
        record = self._record(sent)
        record["restart"] = restart
        return record

    def _reports(self, pictures: Pictures | None) -> list[Report]:
        uses = tool_uses(self._records[-1]["replies"]) if self._records else []
        return make_reports(self._prompt.results, uses, self._view, pictures)

    def _record(self, sent: list[Json]) -> Record:
        dialogue = history_text.dialogue(self._prompt)
        record = Record(
            format=1, sent=sent, screen=self._prompt.screen, dialogue=dialogue, replies=[]
        )
        if self._preamble is not self._pinned:
            record["preamble"] = self._preamble
        return record

    def _read(self, record: Record) -> Decision:
        replies = record["replies"]
        if refusal := refusal_in(replies):
            return self._decision(record, [], refusal, "refused")
        # With no tool call, the text is the claim that the work is done, and the call carries it.
        message = written(replies, "text") if tool_uses(replies) else ""
        return self._decision(record, read_calls(replies, self._preamble), message)

    def _decision(
        self, record: Record, calls: list[Call], message: str, halt: Halt | None = None
    ) -> Decision:
        return Decision(
            calls=tuple(calls),
            message=message,
            reasoning=written(record["replies"], "thinking"),
            halt=halt,
            usage=self._requests.usage,
            record=cast(JsonValue, record),
            images=tuple(dict.fromkeys(image_names(record["sent"]))),
            # Without a reply, the latest request may be the one for notes.
            exchange=self._requests.exchange if record["replies"] else None,
        )
