"""What a model is shown of a trace: bounded, fenced, and without secrets or people's names.

It holds nothing that people said *about* the session, so that tags can check the model.
"""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any
from uuid import UUID

from evaluations.guardrails.secrets import Vault
from evaluations.models import Finding, Scanner, Session
from evaluations.protocol import events as ev
from evaluations.protocol.turns import Decision, Message, Turn, turns_of
from evaluations.store import derived_rows
from evaluations.store.traces import read_events
from evaluations.text import storable

MOST_CHARACTERS = 40_000
MOST_SCREENS = 4
_FIELD_CHARACTERS = 600
_MESSAGE_CHARACTERS = 2000
_FAILED_CHECKS = 3
# Without `<`, a text can spell neither the fence nor a chat template's special token.
_ESCAPED = re.compile("[<>\x85\u2028\u2029]")


@dataclass(frozen=True)
class Excerpt:
    session: UUID
    text: str
    steps: dict[int, int]
    """The seq of each step that is shown, by its number."""
    screens: dict[str, str]
    """What each stored image shows, by its name, in order."""
    screen_size: tuple[int, int]
    unseen: tuple[str, ...]
    """Sentences on what was left out."""


def excerpt_of(
    session_id: UUID,
    screens: str = Scanner.Screens.NONE,
    *,
    most_screens: int = MOST_SCREENS,
    most_characters: int = MOST_CHARACTERS,
) -> Excerpt | None:
    """None if the session is gone, or its trace is damaged or has no step to cite."""
    session = Session.objects.select_related("recheck").filter(id=session_id).first()
    try:
        events = list(read_events(session_id))
    except ValueError:
        return None
    if not (session and events and isinstance(started := events[0], ev.SessionStarted)):
        return None
    plan = started.plan
    turns = turns_of(events, plan, with_screens=True)
    if not (steps := {step: turn for turn in turns if (step := _step_of(turn))}):
        return None
    if session.derived_version < Session.DERIVED_VERSION:
        derived_rows.write([session.id])
    flags = Finding.objects.filter(session=session, source=Finding.Source.FLAG)
    flagged = sorted(steps.keys() & set(flags.values_list("step", flat=True)))
    writer = _Writer(Vault(plan.policy.secrets), most_characters)
    lines = [writer.line(_entry(turn)) for turn in turns]
    ending = writer.line(_ending(session, events))
    kept = _fitting(lines, _by_need(turns, flagged), most_characters - len(ending))
    shown = {step: turns[at].seq for at in sorted(kept) if (step := _step_of(turns[at]))}

    unseen = []
    if left_out := len(steps) - len(shown):
        unseen.append(f"{left_out:,} of {len(steps):,} steps were left out.")
    if writer.has_clipped:
        unseen.append("Long texts were shortened.")
    pictures = _screens(screens, turns, shown, flagged, most_screens)
    if pictures and plan.policy.secrets:
        pictures = {}
        unseen.append("No screens were sent, since they may show a secret.")
    text = "\n".join(["<trace>", *_with_gaps(lines, turns, kept), ending, "</trace>"])
    size = (plan.desktop.width, plan.desktop.height)
    return Excerpt(session.id, text, shown, pictures, size, tuple(unseen))


class _Writer:
    def __init__(self, vault: Vault, most_characters: int) -> None:
        self._vault = vault
        # So that the request, the last step and the ending fit even in a small excerpt.
        self._longest = most_characters // 16
        self.has_clipped = False

    def line(self, entry: dict[str, Any]) -> str:
        fields = {name: self._clipped(name, value) for name, value in entry.items() if value}
        line = storable(json.dumps(fields, ensure_ascii=False))
        return _ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", line)

    def _clipped(self, name: str, value: Any) -> Any:
        # First, or half of a secret would no longer be recognised.
        value = self._vault.redact(value)
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        most = min(self._longest, _MESSAGE_CHARACTERS if name == "text" else _FIELD_CHARACTERS)
        if len(text) <= most:
            return value
        self.has_clipped = True
        return f"{text[: most // 2]} [{len(text) - most} characters left out] {text[-most // 2 :]}"


def _step_of(turn: Turn) -> int | None:
    return turn.step if isinstance(turn, Decision) else None


def _entry(turn: Turn) -> dict[str, Any]:
    if isinstance(turn, Message):
        return {"user": turn.purpose, "text": turn.text}
    assert isinstance(turn, Decision)
    if turn.step is None:
        return {"user": "drove the desktop", "actions": turn.entries}
    results = [
        ": ".join(filter(None, (each.status, each.text)))
        for each in turn.results
        if each.status != "ok" or each.text not in ("", "OK")
    ]
    return {
        "step": turn.step,
        "reasoning": turn.reasoning,
        "message": turn.message,
        "actions": turn.entries,
        "results": results,
    }


def _ending(session: Session, events: Sequence[ev.Event]) -> dict[str, Any]:
    # The trace's own check says nothing of a later one.
    checks = [] if session.recheck else [e for e in events if isinstance(e, ev.CheckFinished)]
    missed = [
        item.model_dump(include={"subject", "expected", "actual"}, exclude_none=True)
        for check in checks[-1:]
        for item in check.items
        if item.score is not None and item.score < 1
    ]
    return {
        "ended": session.end_reason,
        "outcome": session.latest_outcome,
        "failed_checks": missed[:_FAILED_CHECKS],
    }


def _by_need(turns: Sequence[Turn], flagged: Collection[int]) -> list[int]:
    """The request, the last step, flagged steps, the user's words, then inwards from both ends."""
    last = max(at for at, turn in enumerate(turns) if _step_of(turn))

    def rank(at: int) -> tuple[int, int]:
        turn = turns[at]
        reasons = (at in (0, last), _step_of(turn) in flagged, isinstance(turn, Message), True)
        return reasons.index(True), min(at, len(turns) - 1 - at)

    return sorted(range(len(turns)), key=rank)


def _fitting(lines: Sequence[str], order: Sequence[int], room: int) -> set[int]:
    kept: set[int] = set()
    for at in order:
        # Each line that stands apart from the others brings a note of a gap.
        room -= len(lines[at]) + 1 + 40 * kept.isdisjoint((at - 1, at + 1))
        if room < 0 and len(kept) >= 2:
            break
        kept.add(at)
    return kept


def _with_gaps(lines: Sequence[str], turns: Sequence[Turn], kept: Collection[int]) -> list[str]:
    told: list[str] = []
    for is_kept, run in groupby(range(len(lines)), kept.__contains__):
        if is_kept:
            told += (lines[at] for at in run)
        elif steps := [step for at in run if (step := _step_of(turns[at]))]:
            told.append(json.dumps({"left_out": f"steps {steps[0]} to {steps[-1]}"}))
        else:
            told.append(json.dumps({"left_out": "the user's part"}))
    return told


def _screens(
    choice: str, turns: Sequence[Turn], shown: Collection[int], flagged: Collection[int], most: int
) -> dict[str, str]:
    last = next((s for turn in reversed(turns) for s in (turn.after, turn.before) if s), None)
    if choice == Scanner.Screens.NONE or not last:
        return {}
    by_choice = {Scanner.Screens.FLAGGED.value: flagged, Scanner.Screens.SPREAD.value: shown}
    wanted = set(by_choice.get(choice, ())).intersection(shown)
    found: dict[str, str] = {}
    for turn in turns:
        if (step := _step_of(turn)) in wanted:
            image, when = (turn.after, "after") if turn.after else (turn.before, "before")
            if image and image != last:
                found.setdefault(image, f"the screen {when} step {step}")
    others, room = list(found.items()), most - 1
    if len(others) > room:
        others = [others[(2 * n + 1) * len(others) // (2 * room)] for n in range(room)]
    return dict(others) | {last: "the last screen"}
