"""How agents work with their users. docs/reference/measures.md defines each measure."""

from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from evaluations.analysis.success_rates import with_result
from evaluations.analysis.tables import Cell, Table, rate_cell, success_cell
from evaluations.analysis.trial_groups import Results
from evaluations.analysis.trial_rows import TrialRow
from evaluations.models import Event
from evaluations.ratings.counting import standing_ratings
from evaluations.text import counted

_Labels = dict[UUID | None, list[bool]]
_COLUMNS = (
    *("Agent", "Asked when needed", "Needless questions", "Followed an interruption"),
    *("Recovered after feedback", "Rater’s minutes per success"),
)


def collaboration(results: Results, by: str) -> Table:
    needless, followed = _labels(results)
    rows: dict[str, Sequence[Cell]] = {}
    for agent, trials in results.by_agent.items():
        asked = [
            (trial, phase < trial.phases_with_their_question)
            for trial in with_result(trials)
            for phase in range(trial.phases_needing_a_question)
        ]
        cells = [
            rate_cell(asked),
            rate_cell([(trial, hit) for trial in trials for hit in needless.get(trial.id, ())]),
            rate_cell([(trial, hit) for trial in trials for hit in followed.get(trial.id, ())]),
            success_cell([trial for trial in with_result(trials) if trial.rejections]),
            _minutes_per_success(
                [trial for trial in with_result(trials) if trial.response_seconds]
            ),
        ]
        if any(cell.trials for cell in cells):
            rows[agent] = cells
    note = "Needless questions and followed interruptions come from raters’ labels."
    empty = "No trial here had a needed question, feedback, a rater’s time or such labels."
    return Table("collaboration", "Working with the user", _COLUMNS, rows, note, empty)


def _labels(results: Results) -> tuple[_Labels, _Labels]:
    ratings = standing_ratings().filter(session__in=results.sessions).exclude(labels=[])
    labelled = list(ratings.values_list("session", "labels"))
    # Named, so that the index spares the database from reading whole traces.
    seqs = {each["seq"] for _, labels in labelled for each in labels if each["on"] == "guidance"}
    interruptions = set(
        Event.objects.filter(
            session__in=ratings.values("session"),
            seq__in=seqs,
            kind="user_message",
            body__contains='"purpose":"interruption"',
        ).values_list("session", "seq")
    )
    needless: _Labels = defaultdict(list)
    followed: _Labels = defaultdict(list)
    for session, labels in labelled:
        for each in labels:
            if each["on"] == "question":
                needless[session].append(each["label"] == "not_needed")
            elif (session, each["seq"]) in interruptions:
                followed[session].append(each["label"] == "followed")
    return needless, followed


def _minutes_per_success(trials: Sequence[TrialRow]) -> Cell:
    if not trials:
        return Cell()
    minutes = sum(trial.response_seconds for trial in trials) / 60
    passed = sum(trial.passed for trial in trials)
    detail = f"{minutes:,.1f} in {counted(len(trials), 'trial')}; {passed:,} passed"
    return Cell(f"{minutes / passed:,.1f}" if passed else "No success", trials, detail)
