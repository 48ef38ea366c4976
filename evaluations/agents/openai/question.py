"""An OpenAI model answers one question."""

import logging
from threading import Event

from evaluations.agents.base import AgentError
from evaluations.agents.openai.client import Client, fit
from evaluations.agents.shared.data_urls import Screens
from evaluations.agents.shared.question import Answer, Question
from evaluations.agents.shared.retrying import Attempts, TooLargeError

logger = logging.getLogger(__name__)


class OpenAIAsker:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._screens = Screens(fit)

    def ask(self, question: Question, cancel: Event) -> Answer:
        attempts = Attempts(self._client.options.retries, cancel, logger.info)
        frames = [question.screen] if question.screen else []
        urls = self._screens.urls(frames, question.images, attempts.check_cancel).values()
        content = [{"type": "input_image", "image_url": url, "detail": "high"} for url in urls]
        content.append({"type": "input_text", "text": question.text})
        fields = {
            "instructions": question.system,
            "input": [{"role": "user", "content": content}],
            "store": False,
        }
        try:
            reply = self._client.respond(fields, attempts)
        except TooLargeError as error:
            raise AgentError(str(error), usage=attempts.usage) from None
        if reply.refusal:
            raise AgentError(f"The model refused. {reply.refusal}", usage=attempts.usage)
        return Answer(reply.final_text, reply.reasoning, attempts.usage)
