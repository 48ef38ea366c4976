"""A session's ratings as a table, with a column for each rater."""

from dataclasses import dataclass

from evaluations.models import Rating, Ruling
from evaluations.protocol import events as ev
from evaluations.ratings import labels
from evaluations.ratings.rubric import Question, Rubric
from evaluations.store import traces
from evaluations.studies.adjudication import Dispute


@dataclass(frozen=True)
class Row:
    heading: str
    cells: list[str]
    split: bool
    step: int = 0
    """Where the replay shows it."""


class SideBySide:
    def __init__(self, dispute: Dispute, rubric: Rubric) -> None:
        self.answers = [_answer_row(question, dispute) for question in rubric]
        self.labels = _label_rows(dispute)
        rulings = dispute.session.rulings.select_related("researcher").reverse()
        self.rulings = [_ruling_cells(ruling, rubric) for ruling in rulings]


def _answer_row(question: Question, dispute: Dispute) -> Row:
    cells = [question.words_for(rating.answers.get(question.key)) for rating in dispute.ratings]
    split = question in dispute.between_raters or (question.compared and dispute.with_check)
    return Row(question.prompt, cells, split)


def _ruling_cells(ruling: Ruling, rubric: Rubric) -> tuple[str, str, str]:
    answers = (q.words_for(ruling.answers[q.key]) for q in rubric if q.key in ruling.answers)
    signed = f"{ruling.researcher}, {ruling.created_at:%Y-%m-%d %H:%M} UTC"
    return signed, " · ".join(answers), ruling.reason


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
