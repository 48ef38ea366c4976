"""Claude answers one question."""

import logging
from io import BytesIO
from threading import Event

from PIL import Image

from evaluations.agents.base import AgentError
from evaluations.agents.claude.exchange import Exchange
from evaluations.agents.claude.image_sizes import largest_view
from evaluations.agents.claude.images import Pictures
from evaluations.agents.claude.records import (
    Json,
    Preamble,
    image_block,
    refusal_in,
    text_block,
    written,
)
from evaluations.agents.claude.request import RequestWriter
from evaluations.agents.claude.settings import Settings
from evaluations.agents.claude.transport import Transport
from evaluations.agents.shared.question import Answer, Question
from evaluations.agents.shared.retrying import TooLargeError
from vmcontrol.scaling import View

logger = logging.getLogger(__name__)


class ClaudeAsker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._transport = Transport(settings)

    def ask(self, question: Question, cancel: Event) -> Answer:
        settings, store = self._settings, question.images
        exchange = Exchange(settings, self._transport, RequestWriter(), store, logger.info, cancel)
        content = [text_block(question.text)]
        if question.screen:
            native = Image.open(BytesIO(store.get(question.screen))).size
            view = View(native, largest_view(native, settings.traits))
            picture = Pictures(store, view, exchange.check_cancel).of(question.screen)
            content.insert(0, image_block(picture.name))
        fields: Json = {"model": settings.model, "system": [text_block(question.system)]}
        if settings.options.effort:
            fields["output_config"] = {"effort": settings.options.effort}
        preamble = Preamble(betas=[], fields=fields, screen_size=[], view_size=[])
        try:
            replies = exchange.turn(preamble, [{"role": "user", "content": content}])
        except TooLargeError as error:
            raise AgentError(str(error), usage=exchange.usage) from None
        if refusal := refusal_in(replies):
            raise AgentError(refusal, usage=exchange.usage)
        return Answer(written(replies, "text"), written(replies, "thinking"), exchange.usage)
