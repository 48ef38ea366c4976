"""The results page's section on ratings, and the ratings behind one of its numbers."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import urlencode
from uuid import UUID

from django.urls import reverse

from evaluations.analysis import rating_tables
from evaluations.analysis.answers import Answered, Figure
from evaluations.analysis.opinions import FIRST_MISTAKE, Opinion
from evaluations.analysis.rating_tables import Said, figure_cell, gap_cell, heading_of, row_of
from evaluations.analysis.tables import Cell, Table
from evaluations.analysis.trial_rows import TrialRow
from evaluations.ratings.labels import FAULTS, WORDS
from evaluations.ratings.rubric import Question

EXAMPLES = 3
TITLES = {
    "answers": "Every answer",
    "differences": "Paired differences",
    "agreement": "Agreement",
    "labels": "Counts of labels",
    "moments": "Every label and first mistake",
    "comments": "Every comment",
}
_OUTCOMES = {
    "first": ("Preferred to", "Lost to"),
    "second": ("Lost to", "Preferred to"),
    "tie": ("Tied with", "Tied with"),
    "both_bad": ("Bad, and so was", "Bad, and so was"),
}


class Linked(NamedTuple):
    cell: Cell
    url: str
    """Of the sessions behind it, if there are any."""


class Segment(NamedTuple):
    """An answer's part of a bar, in hundredths of its width."""

    name: str
    shade: str
    start: float
    width: float
    share: Linked


def section(said: Said, query: str) -> dict[str, Any]:
    counts = rating_tables.label_counts(said)
    return {
        "said": said,
        "kept_back": said.kept_back,
        "rater_count": len({each.rater for each in said.all}),
        "session_count": len({each.trial.id for each in said.all}),
        "names_studies": len({each.trial.study for each in said.all}) > 1,
        "questions": [_question(each, query) for each in said.answered],
        "remarks": _remarks(said, counts, query),
        "titles": TITLES,
    }


def of_sessions(said: Said, trials: Iterable[TrialRow], *, compared: bool) -> list[dict[str, Any]]:
    """Each with its ratings, or with its comparisons."""
    rows: dict[UUID | None, dict[str, Any]] = {
        trial.id: {"trial": trial, "ratings": [], "choices": []} for trial in trials
    }
    opinions = [each for each in reversed(said.all) if each.trial.id in rows and not compared]
    for opinion, moments in zip(opinions, said.moments(opinions), strict=True):
        marked = [(each, _is_fault(each.words)) for each in moments]
        rows[opinion.trial.id]["ratings"].append((opinion, marked))
    for choice in said.choices if compared else ():
        sides = (choice.first, choice.second)
        for own, other, words in zip(sides, sides[::-1], _OUTCOMES[choice.winner], strict=True):
            if own.id in rows:
                rows[own.id]["choices"].append((choice, words, other))
    return list(rows.values())


def _question(answered: Answered, query: str) -> dict[str, Any]:
    asked, shades = answered.asked, _shades(answered.asked.question)

    def linked(agent: str, figure: Figure) -> Linked:
        return _link(figure_cell(figure), "answers", row_of(asked, agent, figure.measure), 1, query)

    def gap(pair: tuple[str, str], figure: Figure) -> Linked:
        row = row_of(asked, " against ".join(pair), figure.measure)
        return _link(gap_cell(figure), "differences", row, 1, query)

    agents: list[dict[str, Any]] = []
    for agent, figures in answered.figures.items():
        segments, start = [], 0.0
        for figure, shade in zip(figures[-len(shades) :], shades, strict=True):
            width = 100 * figure.estimate.value
            segments.append(
                Segment(figure.measure.name, shade, start, width, linked(agent, figure))
            )
            start += width
        headline = next(each for each in figures if each.measure == answered.headline)
        agents.append(
            {
                "name": agent,
                "segments": segments,
                "headline": linked(agent, headline),
                "ratings": len(asked.by_agent[agent]),
                "raters": headline.estimate.raters,
            }
        )
    return {
        "asked": asked,
        "legend": list(zip(answered.shares, shades, strict=True)),
        "heading": heading_of(answered.headline),
        "agents": agents,
        "shares": [
            (share.name, [(each["name"], each["segments"][place].share) for each in agents])
            for place, share in enumerate(answered.shares)
        ],
        "compared": [heading_of(each) for each in answered.compared],
        "pairs": [
            (pair, [(heading_of(each.measure), gap(pair, each)) for each in figures])
            for pair, figures in answered.differences.items()
        ],
        "is_cut": answered.is_cut,
        "alpha": answered.alpha,
        "alpha_url": _url("agreement", asked.name, 2, query),
    }


def _shades(question: Question) -> list[str]:
    """Ordered answers run between two colours. A scale rises, and a choice begins with success."""
    last = len(question.values) - 1
    if not (question.order or question.kind == "yes_no"):
        return [f"kind-{place}" for place in range(last + 1)]
    shades = [f"level-{round(10 * place / last)}" for place in range(last + 1)]
    return shades if question.kind == "scale" else shades[::-1]


def _remarks(said: Said, counts: Table, query: str) -> list[dict[str, Any]]:
    """For each agent, its counts of labels and the latest few of each kind of remark."""

    def latest(opinions: Iterable[Opinion]) -> list[Opinion]:
        return list(islice(opinions, EXAMPLES))

    def has_fault(opinion: Opinion) -> bool:
        return any(each["label"] in FAULTS for each in opinion.labels)

    faulted = [each for all_ in said.by_agent.values() for each in latest(filter(has_fault, all_))]
    faults = defaultdict(list)
    for opinion, moments in zip(faulted, said.moments(faulted), strict=True):
        labelled = [m for m in moments if m.words != FIRST_MISTAKE and _is_fault(m.words)]
        faults[opinion.trial.agent].append(labelled[0])
    found = []
    for agent, cells in counts.rows.items():
        links = {
            name: _link(cell, "labels", agent, column, query)
            for column, (name, cell) in enumerate(zip(counts.columns[1:], cells, strict=True), 1)
            if cell.trials
        }
        found.append(
            {
                "agent": agent,
                "labels": [(w, _is_fault(w), links[w]) for w in WORDS.values() if w in links],
                "faults": faults[agent],
                "mistakes": latest(each for each in said.by_agent[agent] if each.first_mistake),
                "all_mistakes": links.get("First mistakes"),
                "median": links.get("Their median step"),
                "written": [
                    (asked, [(o, o.answer_to(asked.question)) for o in latest(given)])
                    for asked in said.written
                    if (given := asked.by_agent.get(agent))
                ],
                "all_comments": links.get("Comments"),
            }
        )
    return found


def _is_fault(words: str) -> bool:
    return words in (FIRST_MISTAKE, *map(WORDS.get, FAULTS))


def _link(cell: Cell, key: str, row: str, column: int, query: str) -> Linked:
    return Linked(cell, _url(key, row, column, query) if cell.trials else "")


def _url(key: str, row: str, column: int, query: str) -> str:
    address = reverse("results-behind", args=[key, column])
    return f"{address}?{query}&{urlencode({'row': row})}"
