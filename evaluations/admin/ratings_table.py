"""A session's ratings as a table, with a column for each rater."""

from dataclasses import dataclass

from evaluations.models import Rating
from evaluations.protocol import events as ev
from evaluations.ratings import labels
from evaluations.ratings.rubric import Rubric
from evaluations.store import traces
from evaluations.studies.adjudication import Dispute


@dataclass(frozen=True)
class Row:
    heading: str
    cells: list[str]
    split: bool
    step: int = 0
    """Where the replay shows it."""


@dataclass(frozen=True)
class Table:
    answers: list[Row]
    labels: list[Row]
    rulings: list[tuple[str, str, str]]
    """Each one's author and time, answers and reason."""


def side_by_side(dispute: Dispute, rubric: Rubric) -> Table:
    answers = [
        Row(
            question.prompt,
            [question.words_for(rating.answers.get(question.key)) for rating in dispute.ratings],
            question in dispute.between_raters or (question.compared and dispute.with_check),
        )
        for question in rubric
    ]
    rulings = [
        (
            f"{ruling.researcher}, {ruling.created_at:%Y-%m-%d %H:%M} UTC",
            " · ".join(
                q.words_for(ruling.answers[q.key]) for q in rubric if q.key in ruling.answers
            ),
            ruling.reason,
        )
        for ruling in dispute.session.rulings.select_related("researcher").reverse()
    ]
    return Table(answers, _label_rows(dispute), rulings)


def _label_rows(dispute: Dispute) -> list[Row]:
    columns = [_labels_of(rating) for rating in dispute.ratings]
    rows, step = [], 0
    for event in traces.read_events(dispute.session.id):
        if isinstance(event, ev.StepTaken):
            step = event.number
        cells = [column.get(event.seq, "") for column in columns]
        if any(cells):
            rows.append(Row(_heading(event, step), cells, len(set(cells) - {""}) > 1, step))
    return rows


def _labels_of(rating: Rating) -> dict[int, str]:
    words = {each["seq"]: labels.WORDS[each["label"]] for each in rating.labels}
    if seq := rating.first_mistake:
        words[seq] = f"{words[seq]}, first mistake" if seq in words else "First mistake"
    return words


def _heading(event: ev.Event, step: int) -> str:
    if isinstance(event, ev.UserSpoke):
        return f"{event.purpose.capitalize()} after step {step}"
    return f"Question at step {step}" if isinstance(event, ev.QuestionAsked) else f"Step {step}"
