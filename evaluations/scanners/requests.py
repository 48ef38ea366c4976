"""One request to a scanner's model, and what it is expected to use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import UUID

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
_MOST_KNOWN_TAGS = 100


@dataclass(frozen=True)
class Request:
    question: Question
    excerpts: Sequence[Excerpt]
    expected: Usage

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
    )
    pictured = len(screens) * tokens_for(excerpt.screen_size)
    return Request(question, [excerpt], _expected(question, pictured, _ANSWER_TOKENS))


def for_tags(sessions: Sequence[UUID], *, small: bool = False) -> Request | None:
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
    )
    return Request(question, excerpts, _expected(question, 0, _TAGS_TOKENS))


def _expected(question: Question, pictured: int, output: int) -> Usage:
    written = len((question.system + question.text).encode()) // _BYTES_PER_TOKEN
    return Usage(input_tokens=written + pictured, output_tokens=output)
