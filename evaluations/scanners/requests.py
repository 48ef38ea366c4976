"""One request to a scanner's model, and what it is expected to use and could use at most."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from evaluations.agents.registry import longest_answer
from evaluations.agents.shared.question import Question
from evaluations.models import Scanner, Tag
from evaluations.protocol.calls import Usage
from evaluations.protocol.plan import AgentConfig
from evaluations.scanners import prompts
from evaluations.scanners.excerpts import MOST_CHARACTERS, MOST_SCREENS, Excerpt, excerpt_of
from evaluations.scanners.replies import AnswerReply, TagsReply
from evaluations.scanners.screens import HeldScreens, tokens_for

SAMPLE_CHARACTERS = 120_000
"""What the traces of a request for tags share."""
SHRINKAGE = 4
"""A request that the model finds too long is cut by so much, and sent once more."""
_BYTES_PER_TOKEN = 3
_ANSWER_TOKENS, _TAGS_TOKENS = 300, 2000
_FRAMING_TOKENS = 500
"""For what a server adds: its chat template, and its words about the schema."""
_SCREEN_MARGIN = 4
_MOST_KNOWN_TAGS = 100


@dataclass(frozen=True)
class Request:
    question: Question
    excerpts: Sequence[Excerpt]
    screen_tokens: int
    usual_reply: int
    longest_reply: int

    @property
    def expected(self) -> Usage:
        read = self._bytes // _BYTES_PER_TOKEN + self.screen_tokens
        return Usage(input_tokens=read, output_tokens=min(self.usual_reply, self.longest_reply))

    @property
    def ceiling(self) -> Usage:
        """No token is shorter than a byte, and the server ends a reply at the limit it is sent."""
        added = len(json.dumps(self.question.schema)) + _FRAMING_TOKENS
        read = self._bytes + added + self.screen_tokens * _SCREEN_MARGIN
        return Usage(input_tokens=read, output_tokens=self.longest_reply)

    @property
    def _bytes(self) -> int:
        return len((self.question.system + self.question.text).encode())

    @property
    def sessions(self) -> list[UUID]:
        return [each.session for each in self.excerpts]

    def repeated(self, problem: str) -> "Request":
        text = self.question.text + prompts.again(problem)
        return replace(self, question=replace(self.question, text=text))


def about_trace(
    scanner: Scanner, config: AgentConfig, session: UUID, *, small: bool = False, dry: bool = False
) -> Request | None:
    """None if there is nothing to ask about. A `dry` one reads no image, and cannot be sent."""
    # A server may take only so many images, and the stored model says how many.
    allowed = config.options.get("screenshots")
    most = min(MOST_SCREENS, allowed) if isinstance(allowed, int) else MOST_SCREENS
    excerpt = excerpt_of(
        session,
        scanner.screens,
        most_screens=1 if small else most,
        most_characters=MOST_CHARACTERS // (SHRINKAGE if small else 1),
    )
    if not excerpt:
        return None
    held = HeldScreens()
    loaded = [(name if dry else held.load(name), words) for name, words in excerpt.screens.items()]
    screens = [(name, words) for name, words in loaded if name]
    notes = {
        "Storage has lost some of its screens.": len(screens) < len(loaded),
        "It was cut further, to fit the model.": small,
    }
    excerpt = replace(excerpt, unseen=(*excerpt.unseen, *filter(notes.get, notes)))
    question = Question(
        prompts.answering(scanner.question),
        prompts.one_trace(excerpt, (words for _, words in screens)),
        [name for name, _ in screens],
        held,
        AnswerReply.model_json_schema(),
        pays_once=True,
    )
    pictured = len(screens) * tokens_for(excerpt.screen_size)
    return Request(question, [excerpt], pictured, _ANSWER_TOKENS, longest_answer(config))


def for_tags(
    config: AgentConfig, sessions: Sequence[UUID], *, small: bool = False
) -> Request | None:
    each = min(MOST_CHARACTERS, SAMPLE_CHARACTERS // max(1, len(sessions)))
    most = each // (SHRINKAGE if small else 1)
    if not (excerpts := [e for s in sessions if (e := excerpt_of(s, most_characters=most))]):
        return None
    known = list(Tag.objects.values_list("name", flat=True)[:_MOST_KNOWN_TAGS])
    question = Question(
        prompts.proposing(known),
        prompts.many_traces(excerpts),
        [],
        HeldScreens(),
        TagsReply.model_json_schema(),
        pays_once=True,
    )
    return Request(question, excerpts, 0, _TAGS_TOKENS, longest_answer(config))
