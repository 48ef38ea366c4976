"""Preferences, in TRL's conversational shape with an explicit prompt and images."""

from collections.abc import Iterator

import pyarrow as pa

from evaluations.exports import native
from evaluations.exports.episodes import Episode, Row
from evaluations.exports.formats import BASIS, parquet_tables
from evaluations.exports.formats.parquet_tables import COUNT, FLAG, MESSAGES, NUMBER, OBJECTS, TEXT
from evaluations.exports.partial_export import PartialExport
from evaluations.exports.preference_pairs import Pair, pairs_in, why_no_pair
from evaluations.exports.prompts import LIMITS, Prompter, message

_ABOUT: parquet_tables.Columns = {
    "chosen_made_by": (TEXT, "`person`, `script` or `model`"),
    "rejected_made_by": (TEXT, "Likewise"),
    "endorsement": (
        TEXT,
        "A person `took` it, `labelled` it right or `approved` it; or they `accepted` the work "
        "with no further correction, and it passed",
    ),
    "rejection": (TEXT, "A person `refused` it, `labelled` it a fault or `rewound` from it"),
    "hinted": (FLAG, "The user said something between the two, which the prompt does not hold"),
    "hints": (pa.list_(pa.struct({"text": TEXT, "made_by": TEXT})), "What they said"),
    "screen_drift": (NUMBER, "The share of pixels in which the two decisions' screens differ"),
    "chosen_seq": (COUNT, "Its event in the trace of `session`"),
    "rejected_session": (TEXT, "This session, or its parent"),
    "rejected_seq": (COUNT, "Its event in that trace"),
    "basis": (TEXT, f"Of the chosen decision. {BASIS}"),
}
_LIMITS = (
    "A pair needs a step that a person refused, labelled a fault or rewound from, and then one "
    "on the same screen that a person took or endorsed.",
    "A `hinted` choice may rest on something that only the hint said.",
)


def _pairs(episode: Episode, draft: PartialExport) -> list[Pair]:
    pairs = list(pairs_in(episode, draft.image))
    if not pairs and (reason := why_no_pair(episode, draft.image)):
        draft.tally.left_out[reason] += 1
    return pairs


def _about(pair: Pair, episode: Episode, draft: PartialExport) -> Row:
    draft.check_basis(basis := episode.basis_of(pair.chosen))
    return {
        "chosen_made_by": pair.chosen.made_by,
        "rejected_made_by": pair.rejected.made_by,
        "endorsement": pair.endorsement,
        "rejection": pair.rejection,
        "hinted": bool(pair.hints),
        "hints": [hint._asdict() for hint in pair.hints],
        "screen_drift": pair.drift,
        "chosen_seq": pair.chosen.seq,
        "rejected_session": pair.rejected_session,
        "rejected_seq": pair.rejected.seq,
        "basis": basis,
    }


def _rows(episode: Episode, draft: PartialExport) -> Iterator[Row]:
    prompter = None
    for pair in _pairs(episode, draft):
        with draft.row():
            about = _about(pair, episode, draft)
            if screen := parquet_tables.picture(pair.chosen.before, draft):
                prompter = prompter or Prompter(episode)
                yield prompter.before(pair.index) | {
                    "images": [screen],
                    "chosen": [message("assistant", pair.chosen.text)],
                    "rejected": [message("assistant", pair.rejected.text)],
                    **about,
                }


def _native_rows(episode: Episode, draft: PartialExport) -> Iterator[Row]:
    rows = None
    for pair in _pairs(episode, draft):
        with draft.row():
            rows = rows or native.NativeRows(episode, draft)
            yield _about(pair, episode, draft) | rows.pair(pair)


FORMAT = parquet_tables.table_format(
    "pair",
    {
        **parquet_tables.PROMPT,
        "chosen": (MESSAGES, "A JSON list of actions, as in a script file"),
        "rejected": (MESSAGES, "Likewise"),
        **_ABOUT,
    },
    _rows,
    (*_LIMITS, *LIMITS),
)
NATIVE = parquet_tables.table_format(
    "pair",
    {
        **parquet_tables.NATIVE_PROMPT,
        "chosen": (OBJECTS, "The model's reply, or a person's action as the model would write it"),
        "rejected": (OBJECTS, "The model's reply to `prompt`"),
        "rejected_without_reasoning": (
            OBJECTS,
            "Its actions alone, written as a person's are. Null if they cannot be",
        ),
        **_ABOUT,
    },
    _native_rows,
    (
        *_LIMITS,
        *native.LIMITS,
        "Against a person's action, `rejected` also differs by having reasoning, which a model "
        "may learn to drop. `rejected_without_reasoning` differs only in the action.",
    ),
)
