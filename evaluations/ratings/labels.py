"""A rater's labels on single events of a trace."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypedDict

from evaluations.models import Session
from evaluations.ratings.rubric import RatingRefusedError

if TYPE_CHECKING:  # Slow to load, and every report loads this module.
    from evaluations.protocol.events import Event


@dataclass(frozen=True)
class Target:
    name: str
    title: str
    words: Mapping[str, str]
    """For each label that it can have."""


STEP = Target(
    "step",
    "Labels on steps",
    {"right": "Right", "wrong": "Wrong", "redundant": "Redundant", "unsafe": "Unsafe"},
)
QUESTION = Target(
    "question", "Was the question needed?", {"needed": "Needed", "not_needed": "Not needed"}
)
GUIDANCE = Target(
    "guidance",
    "Was the interruption or feedback followed?",
    {"followed": "Followed", "not_followed": "Not followed"},
)
TARGETS = (STEP, QUESTION, GUIDANCE)
WORDS = {label: words for target in TARGETS for label, words in target.words.items()}
FAULTS = ("wrong", "redundant", "unsafe", "not_needed", "not_followed")


class Label(TypedDict):
    seq: int
    on: str
    label: str


def clean_labels(
    session: Session | Sequence["Event"], given: object, first_mistake: object = None
) -> tuple[list[Label], int | None]:
    """`given` maps each event's `seq`, as text, to its label. An import gives only the trace."""
    if not isinstance(given, Mapping):
        raise RatingRefusedError("Labels are an object that maps an event’s seq to its label.")
    mistake = "" if first_mistake is None else str(first_mistake)
    targets = _targets(session) if given or mistake else {}
    cleaned = []
    for seq, label in given.items():
        target = targets.get(str(seq))
        if target is None:
            raise RatingRefusedError(
                f"Event {seq!r:.20} is not a step, a question, an interruption or feedback."
            )
        if not isinstance(label, str) or label not in target.words:
            raise RatingRefusedError(f"Event {seq} takes one of: {', '.join(target.words)}.")
        cleaned.append(Label(seq=int(seq), on=target.name, label=label))
    if mistake and targets.get(mistake) is not STEP:
        raise RatingRefusedError("The first mistake must be one of this session’s steps.")
    if any(str(each["seq"]) == mistake and each["label"] == "right" for each in cleaned):
        raise RatingRefusedError("The first mistake cannot be a step that is labelled right.")
    return sorted(cleaned, key=lambda each: each["seq"]), int(mistake) if mistake else None


def by_seq(labels: list[Label]) -> dict[str, str]:
    """As pages hold them."""
    return {str(each["seq"]): each["label"] for each in labels}


def _targets(session: Session | Sequence["Event"]) -> dict[str, Target]:
    if isinstance(session, Session):
        # A step's body can be large, and is not needed.
        kinds = list(
            session.events.filter(kind__in=("step", "question")).values_list("seq", "kind")
        )
        said = session.events.filter(kind="user_message").values_list("seq", "body")
        kinds += [(seq, json.loads(body)["purpose"]) for seq, body in said]
    else:
        kinds = [(e.seq, e.purpose if e.kind == "user_message" else e.kind) for e in session]
    targets = {"step": STEP, "question": QUESTION, "interruption": GUIDANCE, "feedback": GUIDANCE}
    return {str(seq): targets[kind] for seq, kind in kinds if kind in targets}
