"""Finding where a person preferred one decision to another."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from evaluations.exports.demonstrations import in_place_of, repeats
from evaluations.exports.episodes import Episode
from evaluations.protocol import events as ev
from evaluations.protocol.authorship import Maker
from evaluations.protocol.branching import MOST_CORRECTION_DRIFT
from evaluations.protocol.turns import Decision, Message, Turn, corrects
from evaluations.store.screenshots import difference

MOST_DRIFT = 0.001
"""The share of pixels that a caret or a clock may change while no action runs."""
_NOT_SHOWN = "the rater showed nothing before the agent went on"

ReadImage = Callable[[str], bytes | None]


class Hint(NamedTuple):
    text: str
    made_by: Maker


@dataclass(frozen=True)
class Pair:
    index: int
    """How many of the episode's turns came before the rejected decision."""
    rejected: Decision
    rejected_session: str
    rejection: str
    chosen: Decision
    endorsement: str
    hints: list[Hint]
    drift: float


def pairs_in(episode: Episode, read: ReadImage) -> Iterator[Pair]:
    """A pair belongs to the session in which its chosen decision was made, so it is found once."""
    return (each for each in _candidates(episode, read) if isinstance(each, Pair))


def why_no_pair(episode: Episode, read: ReadImage) -> str:
    """Of a session that gave none. Empty unless a rater meant it to, by correcting a step."""
    if not _is_a_correction(episode):
        return ""
    reasons = (each for each in _candidates(episode, read) if isinstance(each, str))
    return f"A correction gave no pair: {next(reasons, _NOT_SHOWN)}."


def _candidates(episode: Episode, read: ReadImage) -> Iterator[Pair | str]:
    """Each is a pair, or says why it is none."""
    if not episode.involves_a_person:
        return
    turns = episode.turns
    accepted_from = _accepted_from(episode)
    for position, first in enumerate(turns):
        if not isinstance(first, Decision) or first.copied or not first.is_sound:
            continue
        is_accepted = position >= accepted_from and episode.pass_vouches_for(first)
        if not (endorsement := _endorsement(first, is_accepted)):
            continue
        for index, rejected, session, disturbed in _rivals(episode, position):
            chosen = first if first.step else in_place_of(rejected, turns[position:])
            # The person said in so many words that this is in that step's place.
            meant = not first.step and session is not episode and _is_a_correction(episode)
            most = 0 if disturbed else MOST_CORRECTION_DRIFT if meant else MOST_DRIFT
            hints = _hints(turns[index:position])
            if fault := _fault(chosen, rejected, read, meant=meant):
                yield fault
            elif hints and episode.session.off_brief:
                yield "the rater went outside the brief"
            elif (drift := _drift(chosen.before, rejected.before, read)) > most:
                yield "the screen after the rewind was too unlike the agent's, or is not exported"
            else:
                rejection = rejected.objection if session is episode else "rewound"
                assert rejection
                origin = session.about["session"]
                yield Pair(index, rejected, origin, rejection, chosen, endorsement, hints, drift)


def _is_a_correction(episode: Episode) -> bool:
    if not episode.session.branch_step:
        return False
    starts = (each for each in reversed(episode.events) if isinstance(each, ev.Branched))
    return next((each.correcting for each in starts), False)


def _endorsement(chosen: Decision, is_accepted: bool) -> str | None:
    if chosen.made_by == "person":
        return "took"
    if chosen.is_praised:
        return "labelled"
    if chosen.approved:
        return "approved"
    return "accepted" if is_accepted and not chosen.only_looks else None


def _accepted_from(episode: Episode) -> int:
    """From this turn on, nobody corrected work that a person accepted and the check passed."""
    turns = episode.turns
    accepted = any(
        isinstance(each, ev.WorkEnded) and each.reason == "accepted" and "rater:" in each.actor
        for each in episode.events
    )
    if not (accepted and episode.passed):
        return len(turns)
    corrections = (n for n in range(len(turns), 1, -1) if _objects(turns[n - 1], turns[n - 2]))
    return next(corrections, 0)


def _objects(turn: Turn, previous: Turn) -> bool:
    return corrects(turn, previous) or (isinstance(turn, Decision) and turn.objection is not None)


def _rivals(episode: Episode, position: int) -> Iterator[tuple[int, Decision, Episode, bool]]:
    """The rejected decisions that lead up to this turn, and whether input was given since each."""
    turns = episode.turns
    disturbed = False
    for index in range(position, 0, -1):
        turn = turns[index - 1]
        if turn.phase != turns[position].phase:
            return
        if turn.copied and not turns[index].copied and (parent := episode.parent()):
            for each in parent.turns:
                if isinstance(each, Decision) and each.step == episode.session.branch_step:
                    yield index, each, parent, disturbed
        if not isinstance(turn, Decision):
            continue
        disturbed |= turn.gave_input
        if turn.objection:
            yield index - 1, turn, episode, disturbed
        elif turn.is_praised or not turn.only_looks:
            return
        if disturbed and turn.before != turns[position].before:
            return


def _fault(chosen: Decision, rejected: Decision, read: ReadImage, *, meant: bool) -> str:
    """Doing the start of what was rejected is no preference, unless it was `meant` as one."""

    def ends_alike() -> bool:
        """The agent's step changed the screen, and the person's changed it in the same way."""
        if _drift(rejected.before, rejected.after, read) <= MOST_DRIFT:
            return False
        apart = _drift(chosen.before, rejected.before, read)
        return _drift(chosen.after, rejected.after, read) <= apart + MOST_DRIFT

    if not rejected.is_well_formed:
        return "the agent's step held no readable action"
    if rejected.is_praised:
        return "a rater labelled the agent's step right"
    if chosen.step:
        is_same = rejected.actions[: len(chosen.actions)] == chosen.actions
    else:
        is_same = repeats(chosen, rejected, whole=meant, ends_alike=ends_alike)
    return "the same was done again" if is_same else ""


def _hints(between: list[Turn]) -> list[Hint]:
    hints = []
    for turn in between:
        if isinstance(turn, Message):
            hints.append(Hint(turn.text, turn.made_by))
        elif isinstance(turn, Decision) and turn.refusal and turn.refusal.reason:
            hints.append(Hint(turn.refusal.reason, "person"))
    return hints


def _drift(one: str | None, other: str | None, read: ReadImage) -> float:
    """The share of pixels that differ, or 1 if that cannot be told."""
    if one and one == other:
        return 0
    contents = [content for name in (one, other) if name and (content := read(name))]
    if len(contents) < 2:
        return 1
    return difference(contents[0], contents[1], ignore_caret=False)[1]
