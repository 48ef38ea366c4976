"""A secret that a rater types in pieces, with clicks or other keys between them.

Each run of typing is judged alone, since it is stored before the next is known. A piece's
placeholder says which characters it stands for, so a rewind can type it again.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from evaluations.guardrails.secrets import PLACEHOLDER, Vault, piece_placeholder
from evaluations.protocol.events import Event, InputLost, RaterActed, SnippetAsked, StepTaken
from vmcontrol.actions import MAX_TYPED_CHARACTERS, SetClipboard, Type

# Hiding shorter matches within ordinary text would spell the secret out by their context.
_SHORTEST_AT_AN_END = 3
_SHORTEST_WITHIN = 5


class _Run(NamedTuple):
    """The longest text, from some place in a line, that a secret holds. Or else one character."""

    text: str
    name: str = ""
    start: int = 0


def hide_pieces(events: Iterable[Event], vault: Vault) -> Iterator[Event]:
    """Of events whose whole secrets are redacted. Typing that has grown too long is split."""
    for event in events:
        if not (vault.known and isinstance(event, RaterActed) and isinstance(event.action, Type)):
            yield event
            continue
        texts = [""]
        for part in _parts(event.action.text, vault.known):
            if len(texts[-1]) + len(part) > MAX_TYPED_CHARACTERS:
                texts.append("")
            texts[-1] += part
        yield from (event.model_copy(update={"action": Type(text=text)}) for text in texts)


def may_type_a_secret(event: Event) -> bool:
    """Of an event as it is stored, with placeholders."""
    if isinstance(event, InputLost):
        return event.may_have_run
    given: list[object] = [event.action] if isinstance(event, RaterActed | SnippetAsked) else []
    if isinstance(event, StepTaken):
        given = [call.action for call in event.calls]
    return any(
        isinstance(each, Type | SetClipboard) and PLACEHOLDER.search(each.text) for each in given
    )


def _parts(text: str, secrets: dict[str, str]) -> Iterator[str]:
    position = 0
    for found in re.finditer(rf"{PLACEHOLDER.pattern}|[\t\n]", text):
        yield from _hidden(text[position : found.start()], secrets)
        yield found[0]
        position = found.end()
    yield from _hidden(text[position:], secrets)


def _hidden(line: str, secrets: dict[str, str]) -> Iterator[str]:
    runs = list(_runs(line, secrets))
    telling = min(_SHORTEST_AT_AN_END, len(line))
    matched = sum(len(run.text) for run in runs if run.name and len(run.text) >= telling)
    # Such as a piece alone, or the secret with a slip in it.
    is_mostly_secret = matched * 2 > len(line)
    for index, run in enumerate(runs):
        length = len(run.text)
        begins = index == len(runs) - 1 and run.start == 0
        finishes = index == 0 and secrets.get(run.name, "").endswith(run.text)
        shortest = _SHORTEST_AT_AN_END if begins or finishes else _SHORTEST_WITHIN
        is_hidden = run.name and (is_mostly_secret or length >= shortest)
        yield piece_placeholder(run.name, run.start, length) if is_hidden else run.text


def _runs(line: str, secrets: dict[str, str]) -> Iterator[_Run]:
    position = 0
    while position < len(line):
        run, end = _Run(line[position]), position + 1
        for name, value in secrets.items():
            while end <= len(line) and (start := value.find(line[position:end])) >= 0:
                run, end = _Run(line[position:end], name, start), end + 1
        yield run
        position += len(run.text)
