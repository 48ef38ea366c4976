"""What people said of sessions, as tables for a spreadsheet."""

import io
import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import IO
from uuid import UUID

from evaluations.analysis import rating_tables
from evaluations.analysis.compare import task_tables
from evaluations.analysis.human_comparison import with_people
from evaluations.analysis.table_text import as_csv
from evaluations.analysis.trial_groups import Results
from evaluations.exports.episodes import Episode, Row, labels_in
from evaluations.exports.formats import ABOUT, Format
from evaluations.exports.judgements import RATING_FIELDS
from evaluations.exports.partial_export import PartialExport
from evaluations.exports.record import ScannerAnswer
from evaluations.ratings.rubric import rubric_of
from evaluations.text import write_csv

_SESSION = (*ABOUT, "split")
_SUMMARY = "summary"
_SUMMARIES = ("ratings", "answers", "differences", "agreement", "labels", "preferences")
_COLUMNS = {
    "ratings": (*_SESSION, "rater", "made_by", "at", "role", "seconds", "first_mistake"),
    "labels": (*_SESSION, "rater", "made_by", "seq", "label"),
    "rulings": (*_SESSION, "researcher", "made_by", "at", "reason"),
    "findings": (
        *(*_SESSION, "source", "name", "step", "last_step", "seq"),
        *("note", "made_by", "author", "at"),
    ),
    "scanner_answers": (*_SESSION, *ScannerAnswer.model_fields),
    "comparisons": (
        *("study", "pack", "task", "split", "rater", "made_by", "at"),
        *("left", "left_agent", "right", "right_agent", "choice", "comment", "seconds"),
    ),
}


def _write(episodes: Iterable[Episode], draft: PartialExport) -> None:
    with ExitStack() as stack:
        tables = {
            name: _Table(
                columns, stack.enter_context(tempfile.TemporaryFile("w+", dir=draft.folder))
            )
            for name, columns in _COLUMNS.items()
        }
        seen_once: set[tuple[str, ...]] = set()
        exported = set()
        for episode in episodes:
            exported.add(episode.session.id)
            shared = episode.cells | {"split": episode.split, "made_by": "person"}
            for name, row, answers in _rows(episode, seen_once):
                tables[name].add(shared | row, answers)
            draft.tally.count(episode, len(episode.judged.ratings))
        for name, table in tables.items():
            with draft.open(f"{name}.csv") as file:
                table.write(file, draft)
            if table.count:
                draft.tally.tables[name]["train"] = f"{name}.csv"
        if not draft.tally.tables:
            draft.tally.tables["ratings"]["train"] = "ratings.csv"
    _summarise(exported, draft)


def _summarise(exported: set[UUID], draft: PartialExport) -> None:
    """The results page's tables, over the sessions that the files beside them hold."""
    trials = (trial for trial in draft.trials if trial.id in exported)
    said = rating_tables.Said(trials, draft.selection.matching())
    tables = [rating_tables.TABLES[key](said) for key in _SUMMARIES]
    # Trials that were picked by how they went are no fair sample.
    if not draft.selection.picks_sessions:
        results = Results.over(draft.trials)
        tables += [build(results, "agent") for build in (*task_tables.TABLES.values(), with_people)]
    for table in tables:
        if table.rows:
            draft.put(f"{_SUMMARY}/{table.key}.csv", as_csv(table).encode("utf-8-sig"))


def _rows(episode: Episode, seen_once: set[tuple[str, ...]]) -> Iterator[tuple[str, Row, Row]]:
    judged = episode.judged
    asked = rubric_of(episode.session.study) if judged.ratings or judged.rulings else ()
    blank = dict.fromkeys(question.key for question in asked)
    for rating in judged.ratings:
        answers = {key: value for key, value in rating.items() if key not in RATING_FIELDS}
        yield "ratings", {key: rating[key] for key in RATING_FIELDS}, blank | answers
    for seq, label in labels_in(judged):
        yield "labels", {"seq": seq, **label._asdict()}, {}
    for ruling in judged.rulings:
        yield "rulings", ruling, blank | ruling["answers"]
    for finding in judged.findings:
        yield "findings", finding, {}
    for answer in judged.scanner_answers:
        yield "scanner_answers", answer | {"steps": " ".join(map(str, answer["steps"]))}, {}
    for comparison in judged.comparisons:
        # It comes with each of its two sessions.
        identity = tuple(comparison[name] for name in ("rater", "at", "left", "right"))
        seen_once ^= {identity}
        if identity in seen_once:
            yield "comparisons", comparison, {}


class _Table:
    """Rubrics differ by study, so the header is known only after the last row."""

    def __init__(self, columns: tuple[str, ...], spool: IO[str]) -> None:
        self.count = 0
        self._own = columns
        self._header = dict.fromkeys(columns)
        self._spool = spool

    def add(self, row: Row, answers: Row) -> None:
        cells = {name: row[name] for name in self._own}
        for key, answer in answers.items():
            cells[f"answer.{key}" if key in self._own else key] = answer
        self._header |= dict.fromkeys(cells)
        self._spool.write(json.dumps(cells) + "\n")
        self.count += 1

    def write(self, file: IO[bytes], draft: PartialExport) -> None:
        self._spool.seek(0)
        # Excel takes a file for UTF-8 only by its mark.
        with io.TextIOWrapper(file, "utf-8-sig", newline="") as text:
            write_csv(text, [self._header])
            for line in self._spool:
                write_csv(text, [map(json.loads(line).get, self._header)])
                draft.pulse()


FORMAT = Format(
    write=_write,
    names=(*(f"{name}.csv" for name in _COLUMNS), _SUMMARY),
    unit="rating",
    reading="""python
import pandas

ratings = pandas.read_csv("PATH/TO/THIS/FOLDER/ratings.csv")
""",
    fields={
        "ratings.csv": "A row for each rating, with a column for each question of the rubric",
        "labels.csv": "A row for each label. `seq` is the event's number in the trace",
        "rulings.csv": "A researcher's answers on a disputed session. The latest counts",
        "comparisons.csv": "A row for each blind `choice` between the sessions `left` and `right`",
        "findings.csv": "A row for each flag, tag or scanner's finding, with its `step` and `note`",
        "scanner_answers.csv": "A row for each scanner's `yes`, `no` or `failed` call",
        "summary/": "The results' tables of these ratings by agent, with their 95% intervals, "
        "of the trials by task, and of any estimate of success with people",
        "rater": "A pseudonym",
        "made_by": "`person`, but `system` for a flag and `model` for what a scanner says",
        "role": "`user` for the rater who worked with the agent, or `reviewer`",
        "split": "The task's. `load_dataset` calls each whole table `train`",
        **ABOUT,
    },
    limits=(
        "A session that nobody has rated has no row in `ratings.csv`.",
        "A cell that a spreadsheet would run as a formula starts with an added apostrophe.",
    ),
)
