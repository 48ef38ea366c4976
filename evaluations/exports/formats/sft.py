"""Good decisions, in TRL's conversational prompt-completion shape with images."""

from collections.abc import Iterator

from evaluations.exports.episodes import Episode, Row
from evaluations.exports.formats import BASIS, parquet_tables
from evaluations.exports.formats.parquet_tables import COUNT, MESSAGES, TEXT
from evaluations.exports.partial_export import PartialExport
from evaluations.exports.prompts import LIMITS, Prompter, message
from evaluations.protocol.turns import Decision

_COLUMNS: parquet_tables.Columns = {
    **parquet_tables.PROMPT,
    "completion": (MESSAGES, "The decision: a JSON list of actions, as in a script file"),
    "made_by": (TEXT, "Who made it: `person`, `script` or `model`"),
    "basis": (TEXT, BASIS),
    "reasoning": (TEXT, "The agent's. It is not in the completion"),
    "seq": (COUNT, "The decision's event in the trace"),
}


def _rows(episode: Episode, draft: PartialExport) -> Iterator[Row]:
    if not (episode.passed or episode.involves_a_person):
        return
    prompter = Prompter(episode)
    for index, turn in enumerate(episode.turns):
        if not isinstance(turn, Decision) or not (basis := episode.basis_of(turn)):
            continue
        if screen := parquet_tables.picture(turn.before, draft):
            yield prompter.before(index) | {
                "images": [screen],
                "completion": [message("assistant", turn.text)],
                "made_by": turn.made_by,
                "basis": basis,
                "reasoning": turn.reasoning,
                "seq": turn.seq,
            }


FORMAT = parquet_tables.table_format(
    "example",
    _COLUMNS,
    _rows,
    (
        "An example is a decision with a screen that was labelled right, that a person took in the "
        "agent's place, or that led to a pass with no correction after it in its turn or phase.",
        "None is refused, cut short, rewound from or labelled a fault. A session that passed may "
        "still hold detours that nobody labelled.",
        *LIMITS,
    ),
)
