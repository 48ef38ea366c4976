"""A row for each message and decision."""

from collections.abc import Iterator

import pyarrow as pa

from evaluations.exports.episodes import Episode, Row
from evaluations.exports.formats import BASIS, CORRECTED, labels_on, parquet_tables, verdicts_on
from evaluations.exports.formats.parquet_tables import COUNT, FLAG, IMAGE, LABELS, TEXT
from evaluations.exports.partial_export import PartialExport
from evaluations.protocol.turns import Decision, Message, Turn

_COLUMNS: parquet_tables.Columns = {
    "seq": (COUNT, "The event's number in the trace"),
    "at": (pa.timestamp("us", tz="UTC"), "Its time"),
    "kind": (TEXT, "`message`, the agent's `step`, a person's `gesture`, or the `end`"),
    "actor": (TEXT, "`agent`, `script`, `model:` and a name, or `rater:` and a pseudonym"),
    "made_by": (TEXT, "`person`, `script` or `model`; `system` for the end"),
    "phase": (COUNT, "The task's phase, from 1"),
    "purpose": (TEXT, "Of a message: `instruction`, `answer`, `interruption` or `feedback`"),
    "text": (TEXT, "What the user or the agent said"),
    "step": (COUNT, "A step's number"),
    "reasoning": (TEXT, "The agent's"),
    "actions": (TEXT, "A JSON list, as in a script file"),
    "statuses": (pa.list_(TEXT), "What became of each action"),
    "objection": (TEXT, "How a person turned it down: `refused`, `labelled` or `rewound`"),
    "corrected": (FLAG, CORRECTED),
    "basis": (TEXT, BASIS),
    "labels": (LABELS, "Raters' labels on it"),
    "image": (IMAGE, "The screen at that moment, before a decision's actions"),
}


def _rows(episode: Episode, draft: PartialExport) -> Iterator[Row]:
    turns = [turn for turn in episode.turns if not turn.copied]
    bases = draft.selection.bases
    for turn in turns:
        if bases and not (isinstance(turn, Decision) and episode.basis_of(turn) in bases):
            continue
        screen = turn.before or (turn.after if isinstance(turn, Message) else None)
        yield {
            "seq": turn.seq,
            "at": turn.at,
            "actor": turn.actor,
            "made_by": turn.made_by,
            "phase": turn.phase,
            "labels": labels_on(turn),
            "image": parquet_tables.picture(screen, draft),
            **_particulars(turn, episode),
        }
    if bases:
        return
    end, last = episode.events[-1], turns[-1] if turns else None
    left_alone = last and not (isinstance(last, Decision) and last.gave_input)
    screen = last.after or (last.before if left_alone else None) if last else None
    yield {
        "seq": end.seq,
        "at": end.at,
        "kind": "end",
        "actor": "system",
        "made_by": "system",
        "labels": [],
        "image": parquet_tables.picture(screen, draft),
    }


def _particulars(turn: Turn, episode: Episode) -> Row:
    if isinstance(turn, Message):
        return {"kind": "message", "purpose": turn.purpose, "text": turn.text}
    assert isinstance(turn, Decision)
    return {
        "kind": "step" if turn.step else "gesture",
        "text": turn.message,
        "step": turn.step,
        "reasoning": turn.reasoning,
        "actions": turn.text,
        "statuses": [each.status for each in turn.results],
        **verdicts_on(turn, episode),
    }


FORMAT = parquet_tables.table_format(
    "row",
    _COLUMNS,
    _rows,
    (
        "A branch has rows only from where it began. The earlier ones are its `parent`'s. A "
        "filter by basis leaves only the decisions that have it.",
    ),
)
