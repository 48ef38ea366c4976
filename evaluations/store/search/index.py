"""Writing a session's words to the index."""

from collections import Counter
from collections.abc import Iterator, Sequence
from uuid import UUID

from evaluations.guardrails.secrets import Vault
from evaluations.models import SearchChunk
from evaluations.protocol.events import Event, SessionStarted, StepTaken
from evaluations.store.search.passages import passages_of
from evaluations.store.search.words import LONGEST_QUERY, words_of

BETWEEN_PASSAGES = " ¶ "
"""It counts as a word that no query can hold, so no phrase runs from one passage into the next."""

# PostgreSQL keeps 255 places of a word, none beyond 16,383, and 1 MiB in all.
_MOST_REPEATS = 255
_MOST_WORDS = 4000


def chunks_of(session_id: UUID, events: Sequence[Event]) -> list[SearchChunk]:
    """Not yet stored. Most sessions fit in one."""
    groups: list[list[tuple[int, int, str]]] = []
    counts: Counter[str] = Counter()
    size = 0
    for seq, step, passage in _passages(events):
        for words in _pieces(passage):
            counts.update(words)
            size += len(words) + 1
            repeats = max(map(counts.__getitem__, words))
            if not groups or size > _MOST_WORDS or repeats > _MOST_REPEATS:
                groups.append([])
                counts, size = Counter(words), len(words) + 1
            groups[-1].append((seq, step, " ".join(words)))
    return [
        SearchChunk(
            session_id=session_id,
            places=[(seq, step) for seq, step, _ in group],
            words=BETWEEN_PASSAGES.join(words for *_, words in group),
        )
        for group in groups
    ]


def _passages(events: Sequence[Event]) -> Iterator[tuple[int, int, list[str]]]:
    """Several events of a step can repeat one text, which counts once."""
    started = events[0]
    assert isinstance(started, SessionStarted)
    vault, step, seen = Vault(started.plan.policy.secrets), 0, set()
    for event in events:
        if isinstance(event, StepTaken):
            step = event.number
        for _, text in passages_of(event, vault):
            if (step, text) not in seen and (words := words_of(text)):
                seen.add((step, text))
                yield event.seq, step, words


def _pieces(words: list[str]) -> Iterator[list[str]]:
    """A passage that fills a chunk is cut, with an overlap in which any phrase fits."""
    start = 0
    while len(words) - start > _MOST_REPEATS:
        counts: Counter[str] = Counter()
        end = start
        while end < min(len(words), start + _MOST_WORDS) and counts[words[end]] < _MOST_REPEATS:
            counts[words[end]] += 1
            end += 1
        if end == len(words):
            break
        yield words[start:end]
        start = end - LONGEST_QUERY
    yield words[start:]
