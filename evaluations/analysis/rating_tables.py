"""What people said, as tables and as data."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from statistics import median_low
from typing import Any
from weakref import WeakKeyDictionary

from evaluations.analysis import crossed
from evaluations.analysis.answers import Answered, Figure, Measure
from evaluations.analysis.crossed import Crossed
from evaluations.analysis.opinions import Asked, Choice, Opinion, Opinions
from evaluations.analysis.statistics import Estimate
from evaluations.analysis.tables import Cell, Table, named_rows
from evaluations.analysis.trial_groups import Results
from evaluations.analysis.trial_rows import TrialRow
from evaluations.ratings.labels import WORDS
from evaluations.text import counted

METHOD = "Each session weighs the same, and intervals allow for both raters and tasks."
PAIRING = "The first less the second, on the tasks that were rated for both."
NO_RATINGS = "No rater has rated these trials yet."
_WINS = {"first": 1, "second": 0, "tie": 0.5, "both_bad": 0.5}


class Said(Opinions):
    @cached_property
    def answered(self) -> list[Answered]:
        return [Answered(each) for each in self.asked if each.question.choices]

    @property
    def written(self) -> list[Asked]:
        return [each for each in self.asked if not each.question.choices]


_read: WeakKeyDictionary[Results, Said] = WeakKeyDictionary()


def said_of(results: Results) -> Said:
    """Read once, for all the tables of a report."""
    if results not in _read:
        _read[results] = Said(results.trials, results.sessions, results.scope.viewer)
    return _read[results]


def overview(said: Said) -> Table:
    rows = {
        agent: [
            figure_cell(each.figure(agent, each.headline))
            if agent in each.asked.by_agent
            else Cell()
            for each in said.answered
        ]
        for agent in said.by_agent
        if said.answered
    }
    headings = (f"{each.asked.name} {heading_of(each.headline)}" for each in said.answered)
    note = f"A scale’s mean, or the share of one answer. {METHOD}"
    return Table("ratings", "Ratings by agent", ("Agent", *headings), rows, note, NO_RATINGS)


def answers(said: Said) -> Table:
    rows = {
        row_of(each.asked, agent, figure.measure): (
            (each.asked.name, agent, figure.measure.name),
            [
                figure_cell(figure),
                Cell(f"{figure.ratings:,}", figure.trials),
                Cell(f"{figure.estimate.raters:,}"),
            ],
        )
        for each in said.answered
        for agent, figures in each.figures.items()
        for figure in figures
    }
    table = Table("answers", "Every answer", (), note=METHOD, when_empty=NO_RATINGS)
    columns = ("Mean or share", "Ratings", "The agent’s raters")
    return named_rows(table, ("Question", "Agent", "Answer"), columns, rows)


def differences(said: Said) -> Table:
    rows = {
        row_of(each.asked, " against ".join(pair), figure.measure): (
            (each.asked.name, *pair, figure.measure.name),
            [gap_cell(figure), Cell(f"{figure.ratings:,}", figure.trials)],
        )
        for each in said.answered
        for pair, figures in each.differences.items()
        for figure in figures
    }
    note = f"{PAIRING} Intervals allow for both raters and tasks."
    note += " Only the agents with most rated sessions are paired." * any(
        each.is_cut for each in said.answered
    )
    empty = "No two agents have been rated on the same task under the same conditions yet."
    table = Table("differences", "Paired differences in ratings", (), {}, note, empty)
    headings = ("Question", "The first", "The second", "Answer")
    return named_rows(table, headings, ("Difference", "Ratings"), rows)


def agreement(said: Said) -> Table:
    rows: dict[str, Sequence[Cell]] = {}
    for each in said.answered:
        if (found := each.alpha).units:
            cell = Cell()
            if found.value is not None:
                estimate = Estimate(found.value, found.units, found.interval)
                text = f"{found.value:.2f}"
                cell = Cell(text, each.overlapping, found.interval_words, estimate, (-1, 1))
            sessions = Cell(f"{found.units:,}", each.overlapping)
            rows[each.asked.name] = [cell, sessions, Cell(found.words)]
    return Table(
        "agreement",
        "Agreement between raters",
        ("Question", "Krippendorff’s alpha", "Sessions", "Reading"),
        rows,
        "Over the sessions with two answers or more. 1 is full agreement, and 0 is chance.",
        "No session has been rated by two raters yet.",
    )


def label_counts(said: Said) -> Table:
    """With a column only for what somebody gave."""
    found = {agent: _counts(opinions) for agent, opinions in said.by_agent.items()}
    columns = [
        column
        for column in (*WORDS.values(), "First mistakes", "Their median step", "Comments")
        if any(cells[column].trials for cells in found.values())
    ]
    return Table(
        "labels",
        "Labels, first mistakes and comments",
        ("Agent", "Ratings", *columns),
        {
            agent: [cells[column] for column in ("Ratings", *columns)]
            for agent, cells in found.items()
            if columns
        },
        "How many the raters gave. They are optional, so compare them with care.",
        "No rater has given a label, a first mistake or a comment yet.",
    )


def moments(said: Said) -> Table:
    found = [moment for each in said.moments() for moment in each]
    found.sort(key=lambda moment: moment.opinion.trial.agent.casefold())
    rows = {
        str(number): ((*_whose(opinion), words), [Cell(str(step), [opinion.trial])])
        for number, (opinion, words, step) in enumerate(found, 1)
    }
    empty = "No rater has given a label or a first mistake yet."
    table = Table("moments", "Every label and first mistake", (), when_empty=empty)
    return named_rows(table, (*_WHOSE, "Label"), ("Step",), rows)


def comments(said: Said) -> Table:
    found = (
        (asked.name, *_whose(opinion), str(opinion.answer_to(asked.question)))
        for asked in said.written
        for opinions in asked.by_agent.values()
        for opinion in opinions
    )
    rows = {str(number): (names, ()) for number, names in enumerate(found, 1)}
    table = Table("comments", "Every comment", (), when_empty="No rater has written one yet.")
    return named_rows(table, ("Question", *_WHOSE, "Comment"), (), rows)


def preferences(said: Said) -> Table:
    by_agents: dict[tuple[str, str], list[Choice]] = defaultdict(list)
    for choice in said.choices:
        by_agents[choice.first.agent, choice.second.agent].append(choice)
    rows: dict[str, Sequence[Cell]] = {}
    for agents, choices in sorted(by_agents.items()):
        pairs: dict[object, dict[int, float]] = defaultdict(dict)
        tasks = {}
        for each in choices:
            pairs[pair := (each.first.id, each.second.id)][each.rater] = _WINS[each.winner]
            tasks[pair] = each.first.task.identity
        share = crossed.crossed_mean([crossed.rated(tasks[p], pairs[p]) for p in tasks], (0, 1))
        outcomes = ([each for each in choices if each.winner == winner] for winner in _WINS)
        rows[" against ".join(agents)] = [
            _share_cell(share, _sides(choices), counted(share.count, "pair")),
            *(Cell(f"{len(each):,}", _sides(each)) for each in outcomes),
        ]
    return Table(
        "preferences",
        "Which agent raters preferred",
        ("Agents", "The first’s share", "The first", "The second", "A tie", "Both bad"),
        rows,
        "From blind comparisons. A tie, or both bad, is half a win. Each pair of sessions weighs "
        "the same, and intervals allow for both raters and tasks.",
        "No rater has compared two sessions yet.",
    )


TABLES: dict[str, Callable[[Said], Table]] = {
    "ratings": overview,
    "answers": answers,
    "differences": differences,
    "agreement": agreement,
    "labels": label_counts,
    "preferences": preferences,
    "moments": moments,
    "comments": comments,
}
LISTS = ("moments", "comments")
"""They have a row for each thing that was said, which can be thousands."""


def questions_data(said: Said) -> list[dict[str, Any]]:
    """The `questions` of `deskcraft report --json`."""
    answered = {each.asked.id: each for each in said.answered}
    return [
        asked.question.model_dump(include={"key", "prompt", "kind", "options"})
        | {"studies": asked.studies}
        | (_figures_data(answered[asked.id]) if asked.id in answered else _comments_data(asked))
        for asked in said.asked
    ]


def row_of(asked: Asked, agents: str, measure: Measure) -> str:
    return f"{asked.id}: {agents}: {measure.name}"


def heading_of(measure: Measure) -> str:
    return f"Mean, 1 to {measure.span[1]}" if measure.answer is None else f"“{measure.name}”"


def figure_cell(figure: Figure) -> Cell:
    found, sessions = figure.estimate, counted(figure.estimate.count, "session")
    if figure.measure.answer is not None:
        return _share_cell(found, figure.trials, sessions)
    detail = f"{sessions}; {_ends(found, '{:.1f}–{:.1f}')}"
    return Cell(f"{found.value:.2f}", figure.trials, detail, found, figure.measure.span)


def gap_cell(figure: Figure) -> Cell:
    found, reach = figure.estimate, figure.measure.span[1] - figure.measure.span[0]
    if figure.measure.answer is None:
        text, ends = f"{found.value:+z.2f}", _ends(found, "{:+z.1f} to {:+z.1f}")
    else:
        text, ends = f"{found.value * 100:+z.1f} points", _ends(found, "{:+z.0f} to {:+z.0f}", 100)
    detail = f"{counted(found.count, 'task')}; {ends}"
    return Cell(text, figure.trials, detail, found, (-reach, reach))


def _share_cell(share: Crossed, trials: Sequence[TrialRow], count: str) -> Cell:
    detail = f"{count}; {_ends(share, '{:.0f}–{:.0f}%', 100)}"
    return Cell(f"{share.value:.1%}", trials, detail, share)


def _ends(found: Crossed, style: str, factor: float = 1) -> str:
    if not found.interval:
        return f"{found.rests_on}, so no interval"
    return style.format(*(end * factor for end in found.interval))


def _counts(opinions: Sequence[Opinion]) -> dict[str, Cell]:
    given: dict[str, list[Opinion]] = {words: [] for words in WORDS.values()}
    for opinion in opinions:
        for label in opinion.labels:
            given[WORDS[label["label"]]].append(opinion)
    mistaken = [each for each in opinions if each.first_mistake]
    given |= {
        "Ratings": list(opinions),
        "First mistakes": mistaken,
        "Comments": [each for each in opinions if each.has_comment],
    }
    cells = {name: Cell(f"{len(each):,}", _trials(each)) for name, each in given.items()}
    steps = [each.first_mistake or 0 for each in mistaken]
    middle = Cell(f"{median_low(steps):,}", _trials(mistaken)) if steps else Cell()
    return cells | {"Their median step": middle}


def _trials(opinions: Iterable[Opinion]) -> list[TrialRow]:
    return list({each.trial.id: each.trial for each in opinions}.values())


def _sides(choices: Iterable[Choice]) -> list[TrialRow]:
    return list({side.id: side for each in choices for side in (each.first, each.second)}.values())


_WHOSE = ("Agent", "Task", "Session", "Rater")


def _whose(opinion: Opinion) -> tuple[str, ...]:
    """A table can end up in a paper, so a rater has their pseudonym."""
    trial, rater = opinion.trial, f"rater:{opinion.pseudonym}" if opinion.pseudonym else ""
    return trial.agent, trial.task.identity[1], str(trial.id), rater


def _figures_data(answered: Answered) -> dict[str, Any]:
    def data(figure: Figure) -> dict[str, Any]:
        return {"answer": figure.measure.answer, "ratings": figure.ratings, **vars(figure.estimate)}

    agreed = answered.alpha
    return {
        "agents": [
            {
                "name": agent,
                "mean": data(figures[0]) if answered.mean else None,
                "shares": [data(each) for each in figures if each.measure.answer is not None],
            }
            for agent, figures in answered.figures.items()
        ],
        "differences": [
            {"first": one, "second": other, **data(figure)}
            for (one, other), figures in answered.differences.items()
            for figure in figures
        ],
        "alpha": {"value": agreed.value, "count": agreed.units, "interval": agreed.interval},
    }


def _comments_data(asked: Asked) -> dict[str, Any]:
    def data(opinion: Opinion) -> dict[str, Any]:
        _, task, session, rater = _whose(opinion)
        said = {"text": opinion.answer_to(asked.question), "first_mistake": opinion.first_mistake}
        return {"session": session, "task": task, "rater": rater or None, **said}

    agents = asked.by_agent.items()
    return {"agents": [{"name": name, "comments": [*map(data, each)]} for name, each in agents]}
