"""Gets a usable reply out of the API: retries, stop reasons and the tokens that they cost."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from io import BytesIO
from threading import Event

import anthropic
from PIL import Image

from evaluations.agents.base import AgentError, CutShortError, Exchange, ImageStore
from evaluations.agents.claude.images import Pictures
from evaluations.agents.claude.models import largest_view
from evaluations.agents.claude.records import (
    Json,
    Preamble,
    assistant_content,
    image_block,
    refusal_in,
    text_block,
    tool_uses,
    written,
)
from evaluations.agents.claude.replies import BrokenStreamError, ReplyReader
from evaluations.agents.claude.request import Request, RequestWriter
from evaluations.agents.claude.settings import FIRST_MAX_TOKENS, Settings
from evaluations.agents.claude.transport import Transport, diagnose
from evaluations.agents.shared.failures import may_have_arrived
from evaluations.agents.shared.question import Answer, Question
from evaluations.agents.shared.retrying import Attempts, Failure, TooLargeError
from evaluations.protocol.calls import CUT_OFF
from vmcontrol.scaling import View

logger = logging.getLogger(__name__)

_LAST_MAX_TOKENS = 64_000
_REPLIES_PER_TURN = 6
_ENDS_A_TURN = ("tool_use", "end_turn", "stop_sequence", "pause_turn", "refusal", "max_tokens")


class Client:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.transport = Transport(settings)
        self.writer = RequestWriter()

    def ask(self, question: Question, cancel: Event) -> Answer:
        settings, store = self.settings, question.images
        requests = StepRequests(self, store, logger.info, cancel, pays_once=question.pays_once)
        content = []
        for screen in question.screens:
            native = Image.open(BytesIO(store.get(screen))).size
            view = View(native, largest_view(native, settings.traits))
            content.append(
                image_block(Pictures(store, view, requests.check_cancel).of(screen).name)
            )
        content.append(text_block(question.text))
        fields: Json = {"model": settings.model, "system": [text_block(question.system)]}
        if settings.options.effort:
            fields["output_config"] = {"effort": settings.options.effort}
        preamble = Preamble(betas=[], fields=fields, screen_size=[], view_size=[])
        replies = requests.turn(preamble, [{"role": "user", "content": content}])
        if refusal := refusal_in(replies):
            raise AgentError(refusal, usage=requests.usage)
        return Answer(written(replies, "text"), written(replies, "thinking"), requests.usage)


class StepRequests(Attempts):
    """All the requests of one step."""

    def __init__(
        self,
        client: Client,
        images: ImageStore,
        notify: Callable[[str], None],
        cancel: Event,
        *,
        quotes_agent: bool = False,
        pays_once: bool = False,
    ) -> None:
        retries = client.settings.options.retries
        super().__init__(retries, cancel, notify, quotes_agent=quotes_agent, pays_once=pays_once)
        self._client = client
        self._images = images

    def write(self, preamble: Preamble, messages: Sequence[Json], **fields: object) -> Request:
        fields = {"max_tokens": FIRST_MAX_TOKENS} | fields
        return self._client.writer.write(
            preamble, messages, fields, self._images, self.check_cancel
        )

    def turn(self, preamble: Preamble, messages: Sequence[Json], **fields: object) -> list[Json]:
        """The replies that make up the model's next turn."""
        paused: list[Json] = []
        max_tokens = FIRST_MAX_TOKENS
        for _ in range(_REPLIES_PER_TURN):
            begun = assistant_content(paused)
            sent = [*messages, {"role": "assistant", "content": begun}] if begun else messages
            request = self.write(preamble, sent, max_tokens=max_tokens, **fields)
            reply = self.persist(partial(self._attempt, request))
            match reason := reply["stop_reason"]:
                case "max_tokens" if max_tokens < _LAST_MAX_TOKENS and not self.pays_once:
                    max_tokens = _LAST_MAX_TOKENS
                    self.notify("The reply ran out of room. Asking again with more.")
                case "pause_turn" if not tool_uses([reply]):
                    paused.append(reply)
                case "model_context_window_exceeded":
                    raise TooLargeError(
                        "The model's context filled up during its reply.", self.usage
                    )
                case _ if reason in _ENDS_A_TURN:
                    self.exchange = Exchange(request=request.body, reply=reply)
                    return [*paused, reply]
                case _:
                    self.notify(f"A reply that stopped with {reason} was discarded.")
        cause = f"{_REPLIES_PER_TURN} replies in a row were unfinished. The last ended in {reason}."
        # The API has answered each time, so it may be the model that never comes to an end.
        raise AgentError(cause, "unknown", self.usage)

    def _attempt(self, request: Request) -> Json | Failure:
        """The SDK's exceptions end here, as they hold the request and so the key."""
        reader = ReplyReader()
        try:
            self._client.transport.send(request, reader, self.cancel)
            return reader.finish()
        except CutShortError:
            raise CutShortError(self.usage + reader.usage + CUT_OFF) from None
        except (anthropic.APIError, BrokenStreamError) as error:
            was_declined = isinstance(error, anthropic.APIStatusError) and not reader.has_begun
            if not was_declined and may_have_arrived(error.__cause__):
                self.usage += CUT_OFF
            return diagnose(error, self._client.settings.endpoint)
        finally:
            self.usage += reader.usage
