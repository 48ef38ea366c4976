"""Where in each session a search found its words."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from evaluations import models
from evaluations.guardrails.secrets import Vault
from evaluations.protocol.events import Event, SessionStarted, parse_event
from evaluations.store.search.index import BETWEEN_PASSAGES
from evaluations.store.search.passages import passages_of
from evaluations.store.search.words import Term, spans_of
from evaluations.text import storable

_BEFORE, _LENGTH = 50, 180


class Hit(NamedTuple):
    """The first of the passages that hold the most terms."""

    seq: int
    step: int
    """0 before the first."""
    kind: str
    snippet: list[tuple[str, bool]]
    """Its pieces, each with whether it was searched for."""
    others: int
    """How many more passages hold a term."""


def hits_in(ids: Collection[UUID], terms: list[Term]) -> dict[UUID, Hit]:
    """In two queries. The caller has made sure that the reader may search these sessions."""
    if not (ids and terms):
        return {}
    found: dict[UUID, list[tuple[int, int, int]]] = defaultdict(list)
    chunks = models.SearchChunk.objects.filter(session__in=ids)
    for session, places, words in chunks.values_list("session", "places", "words"):
        present = [term for term in terms if term.occurs_in(words)]
        for (seq, step), passage in zip(places, words.split(BETWEEN_PASSAGES), strict=True):
            if held := sum(term.occurs_in(passage) for term in present):
                found[session].append((-held, seq, step))
    best = {session: min(places)[1:] for session, places in found.items()}
    events = _events((session, seq) for session, (seq, _) in best.items())
    hits = {}
    for session, (seq, step) in best.items():
        # It may have been deleted or imported again since the first query.
        started, event = events.get((session, 1)), events.get((session, seq))
        if not (event and isinstance(started, SessionStarted)):
            continue
        passages = passages_of(event, Vault(started.plan.policy.secrets))
        if marked := [(kind, text, at) for kind, text in passages if (at := spans_of(terms, text))]:
            kind, text, spans = max(marked, key=lambda each: _distinct(*each[1:]))
            hits[session] = Hit(seq, step, kind, _snippet(text, spans), len(found[session]) - 1)
    return hits


def _events(places: Iterable[tuple[UUID, int]]) -> dict[tuple[UUID, int], Event]:
    """With the first of each session."""
    by_seq = defaultdict(list)
    for session, seq in places:
        by_seq[1].append(session)
        by_seq[seq].append(session)
    wanted = Q(pk__in=[])
    for seq, sessions in by_seq.items():
        wanted |= Q(seq=seq, session__in=sessions)
    rows = models.Event.objects.filter(wanted).values_list("session", "seq", "body")
    return {(session, seq): parse_event(json.loads(body)) for session, seq, body in rows}


def _distinct(text: str, spans: list[tuple[int, int]]) -> int:
    return len({text[start:end].casefold() for start, end in spans})


def _snippet(text: str, spans: list[tuple[int, int]]) -> list[tuple[str, bool]]:
    first = spans[0][0]
    begin = max(0, first - _BEFORE)
    if begin and (space := text.find(" ", begin, first)) >= 0:
        begin = space + 1
    limit = min(len(text), begin + _LENGTH)
    pieces, position = [("…" * (begin > 0), False)], begin
    for start, end in spans:
        if start < limit:
            pieces += [(text[position:start], False), (text[start : min(end, limit)], True)]
            position = min(end, limit)
    pieces.append((text[position:limit] + "…" * (limit < len(text)), False))
    return [(re.sub(r"\s+", " ", storable(piece)), is_hit) for piece, is_hit in pieces if piece]
