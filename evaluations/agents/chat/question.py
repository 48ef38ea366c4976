"""A model behind a chat completions server answers one question."""

import logging
from functools import partial
from threading import Event

from evaluations.agents.base import AgentError
from evaluations.agents.chat.client import Client, Completion, user_message
from evaluations.agents.chat.dialect import fit
from evaluations.agents.shared.data_urls import Screens
from evaluations.agents.shared.question import Answer, Question
from evaluations.agents.shared.retrying import Attempts, BadRequestError, TooLargeError

logger = logging.getLogger(__name__)


class ChatAsker:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._screens = Screens(partial(fit, patch=1, most=client.options.max_pixels))
        self._takes_schemas = True

    def ask(self, question: Question, cancel: Event) -> Answer:
        attempts = Attempts(self._client.options.retries, cancel, logger.info)
        try:
            completion = self._complete(question, attempts)
        except TooLargeError as error:
            raise AgentError(str(error), usage=attempts.usage) from None
        if completion.refusal:
            raise AgentError(f"The model refused. {completion.refusal}", usage=attempts.usage)
        return Answer(completion.text, completion.reasoning, attempts.usage)

    def _complete(self, question: Question, attempts: Attempts) -> Completion:
        frames = [question.screen] if question.screen else []
        urls = self._screens.urls(frames, question.images, attempts.check_cancel)
        messages = [
            {"role": "system", "content": question.system},
            user_message(question.text, urls.get(question.screen or "")),
        ]
        if question.schema and self._takes_schemas:
            schema = {"name": "reply", "schema": question.schema}
            form = {"type": "json_schema", "json_schema": schema}
            try:
                return self._client.complete(messages, attempts, response_format=form)
            except BadRequestError:
                self._takes_schemas = False
        return self._client.complete(messages, attempts)
