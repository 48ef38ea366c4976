"""Where typed text matches a rule: in any case and spacing, with `*` for anything."""

import re

Span = tuple[int, int]
_AROUND = 40


def folded(text: str) -> str:
    return re.sub(r"\s+", " ", text).casefold()


def find_matches(text: str, rule: str, known: int = 0) -> list[Span]:
    """Every one, as the first may be harmless, but none within the first `known` characters."""
    haystack, parts = folded(text), [part for part in folded(rule).split("*") if part]
    if not parts:
        return [(known, len(text))]
    found: list[Span] = []
    while span := _first(haystack, parts, found[-1][1] if found else 0):
        found.append(span)
    judged = len(folded(text[:known]))
    found = [(start, end) for start, end in found if end > judged]
    origins = _origins(text) if found else []
    return [(origins[start][0], origins[end - 1][1]) for start, end in found]


def excerpt(text: str, span: Span) -> tuple[str, str, str]:
    """What comes before the match, the match, and what comes after, each short enough to read."""
    start, end = span
    before, match, after = text[:start], text[start:end], text[end:]
    return (
        before if len(before) <= _AROUND else f"…{before[-_AROUND:]}",
        match if len(match) <= 3 * _AROUND else f"{match[:_AROUND]} … {match[-2 * _AROUND :]}",
        after if len(after) <= 2 * _AROUND else f"{after[: 2 * _AROUND]}…",
    )


def _first(text: str, parts: list[str], position: int) -> Span | None:
    start = text.find(parts[0], position)
    for part in parts:
        if (position := text.find(part, position)) < 0:
            return None
        position += len(part)
    return start, position


def _origins(text: str) -> list[Span]:
    """For each character of the folded text, where it came from."""
    return [piece.span() for piece in re.finditer(r"\s+|.", text) for _ in folded(piece[0])]
