"""Decisions in their agent's own format, from the requests and replies that were kept."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from io import BytesIO

from PIL import Image

from evaluations.agents import registry
from evaluations.agents.base import Exchange
from evaluations.exports.chat_messages import Chat, UnknownShapeError
from evaluations.exports.episodes import Episode, Row
from evaluations.exports.partial_export import LeftOutError, PartialExport
from evaluations.exports.preference_pairs import MOST_DRIFT, Pair, pairs_in
from evaluations.protocol import events as ev
from evaluations.protocol.turns import Decision, Message
from evaluations.store.exchanges import ExchangeReader
from evaluations.store.hashed_files import IMAGES
from evaluations.store.screenshots import difference
from evaluations.text import storable

LIMITS = (
    "Prompts are the requests that the agent's model was sent, with their images at the size "
    "that it saw. Points are in that model's own coordinates.",
    "A person's action is written as the agent would have written it, with no reasoning. Its "
    "prompt is the request of the step whose place it took.",
    "An image that answered a tool call is in a user's message after the tool's.",
)

_NOT_KEPT = "No request and reply were kept for the agent's step."
_LOST = "The kept request, or an image in it, is missing or damaged."
_UNKNOWN = "The kept request or reply is in a shape that Deskcraft cannot turn into messages."
_NO_REQUEST = "A person acted on a screen for which the agent had made no request."
_UNSPELLED = "A person's action has no spelling in the agent's format."
_SECRETS = "The session had secrets, which its images may show."


class NativeRows:
    """The columns that hold one episode's prompts and answers. Raises `LeftOutError`."""

    def __init__(self, episode: Episode, draft: PartialExport) -> None:
        self._episode = episode
        self._draft = draft
        self._steps = [each for each in episode.events if isinstance(each, ev.StepTaken)]
        self._exchanges = ExchangeReader(self._steps)

    def example(self, index: int, decision: Decision) -> Row:
        holder, step = (self, decision) if decision.step else self._replaced(index, decision)
        with _reading():
            chat = holder._chat(step)
            completion = self._answer(chat, decision, holder._steps_to(step))
            return holder._prompt(chat) | {"completion": completion}

    def pair(self, pair: Pair) -> Row:
        holder = self._holder(pair)
        with _reading():
            chat, steps = holder._chat(pair.rejected), holder._steps_to(pair.rejected)
            answers: Row = {
                "chosen": self._answer(chat, pair.chosen, steps),
                "rejected": holder._answer(chat, pair.rejected, steps),
                "rejected_without_reasoning": None,
            }
            with suppress(LeftOutError):
                bare = self._spelled(chat, pair.rejected, steps)
                answers["rejected_without_reasoning"] = bare
            return holder._prompt(chat) | answers

    @cached_property
    def _parent(self) -> "NativeRows | None":
        parent = self._episode.parent()
        return NativeRows(parent, self._draft) if parent else None

    @cached_property
    def _pairs(self) -> list[Pair]:
        return list(pairs_in(self._episode, self._draft.image))

    def _holder(self, pair: Pair) -> "NativeRows":
        """Of the rejected step."""
        is_own = pair.rejected_session == self._episode.about["session"]
        if not (holder := self if is_own else self._parent):
            raise LeftOutError(_NOT_KEPT)
        return holder

    def _replaced(self, index: int, gesture: Decision) -> tuple["NativeRows", Decision]:
        """The step whose place a person's gesture took: on its screen, with nothing said since."""
        if not self._episode.shows_screens:
            raise LeftOutError(_SECRETS)
        turns = self._episode.turns
        for pair in self._pairs:
            is_hinted = any(isinstance(each, Message) for each in turns[pair.index : index])
            if pair.chosen.seq == gesture.seq and not is_hinted:
                return self._holder(pair), pair.rejected
        step = turns[index - 1] if index else None
        if isinstance(step, Decision) and step.step and not (step.gave_input or step.copied):
            one, other = (self._draft.image(each.before) for each in (step, gesture))
            if one and other and difference(one, other, ignore_caret=False)[1] <= MOST_DRIFT:
                return self, step
        raise LeftOutError(_NO_REQUEST)

    def _steps_to(self, step: Decision) -> list[ev.StepTaken]:
        return self._steps[: step.step]

    def _exchange(self, step: Decision) -> Exchange:
        if not (step.step and (name := self._steps[step.step - 1].exchange)):
            raise LeftOutError(_NOT_KEPT)
        try:
            return self._exchanges.read(name)
        except (FileNotFoundError, ValueError):
            raise LeftOutError(_LOST) from None

    def _chat(self, step: Decision) -> Chat:
        if not self._episode.shows_screens:
            raise LeftOutError(_SECRETS)
        return Chat(self._exchange(step).request)

    def _answer(self, chat: Chat, decision: Decision, steps: list[ev.StepTaken]) -> list[str]:
        if not decision.step:
            return self._spelled(chat, decision, steps)
        return _cells(self._chat(decision).answer(self._exchange(decision).reply))

    def _spelled(self, chat: Chat, decision: Decision, steps: list[ev.StepTaken]) -> list[str]:
        config, size = self._episode.plan.agent, self._episode.screen_size
        actions = decision.typed_actions
        if config.is_remote:
            spelled = (each for each in self._episode.events if isinstance(each, ev.ActionsSpelled))
            reply = next((each.reply for each in spelled if [*each.actions] == actions), None)
        else:
            reply = registry.spell(config, actions, steps, size)
        if not reply:
            raise LeftOutError(_UNSPELLED)
        return _cells(chat.answer(reply, is_own=False))

    def _prompt(self, chat: Chat) -> Row:
        images = [self._picture(name) for name in chat.images]
        return {"prompt": _cells(chat.prompt), "tools": _cells(chat.tools), "images": images}

    def _picture(self, name: str) -> Row:
        # Such as an address on the web, or a name from another session.
        if not (name in self._exchanges.images and IMAGES.is_name(name)):
            raise UnknownShapeError
        content = self._draft.image(name)
        try:
            # Its header at least, since one bad image stops a whole training run.
            Image.open(BytesIO(content or b""))
        except (OSError, Image.DecompressionBombError):
            raise LeftOutError(_LOST) from None
        return {"bytes": content, "path": name}


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except UnknownShapeError:
        raise LeftOutError(_UNKNOWN) from None


def _cells(values: list[Row]) -> list[str]:
    return [storable(json.dumps(each, ensure_ascii=False)) for each in values]
