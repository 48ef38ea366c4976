"""Good decisions, in TRL's conversational prompt-completion shape with images."""

from collections.abc import Iterator

from evaluations.exports import native
from evaluations.exports.episodes import Episode, Row
from evaluations.exports.formats import BASIS, parquet_tables
from evaluations.exports.formats.parquet_tables import COUNT, MESSAGES, OBJECTS, TEXT
from evaluations.exports.partial_export import PartialExport
from evaluations.exports.prompts import LIMITS, Prompter, message
from evaluations.protocol.turns import Decision

_ABOUT: parquet_tables.Columns = {
    "made_by": (TEXT, "Who made it: `person`, `script` or `model`"),
    "basis": (TEXT, BASIS),
    "reasoning": (TEXT, "The agent's. It is not in the completion"),
    "seq": (COUNT, "The decision's event in the trace"),
}
_LIMITS = (
    "An example is a decision with a screen that was labelled right, that a person took in the "
    "agent's place, or that led to a pass with no correction after it in its turn or phase.",
    "None is refused, cut short, rewound from or labelled a fault. A session that passed may "
    "still hold detours that nobody labelled.",
)


def _examples(episode: Episode) -> Iterator[tuple[int, Decision, Row]]:
    if episode.passed or episode.involves_a_person:
        for index, turn in enumerate(episode.turns):
            if isinstance(turn, Decision) and (basis := episode.basis_of(turn)):
                about = {"made_by": turn.made_by, "basis": basis, "reasoning": turn.reasoning}
                yield index, turn, about | {"seq": turn.seq}


def _rows(episode: Episode, draft: PartialExport) -> Iterator[Row]:
    prompter = None
    for index, turn, about in _examples(episode):
        with draft.row():
            draft.check_basis(about["basis"])
            if screen := parquet_tables.picture(turn.before, draft):
                prompter = prompter or Prompter(episode)
                answer = {"images": [screen], "completion": [message("assistant", turn.text)]}
                yield prompter.before(index) | answer | about


def _native_rows(episode: Episode, draft: PartialExport) -> Iterator[Row]:
    rows = None
    for index, turn, about in _examples(episode):
        with draft.row():
            draft.check_basis(about["basis"])
            rows = rows or native.NativeRows(episode, draft)
            yield rows.example(index, turn) | about


FORMAT = parquet_tables.table_format(
    "example",
    {
        **parquet_tables.PROMPT,
        "completion": (MESSAGES, "The decision: a JSON list of actions, as in a script file"),
        **_ABOUT,
    },
    _rows,
    (*_LIMITS, *LIMITS),
)
NATIVE = parquet_tables.table_format(
    "example",
    {
        **parquet_tables.NATIVE_PROMPT,
        "completion": (OBJECTS, "The model's reply, with its reasoning and its tool calls"),
        **_ABOUT,
        "reasoning": (TEXT, "The agent's, on its own"),
    },
    _native_rows,
    (*_LIMITS, *native.LIMITS),
)
