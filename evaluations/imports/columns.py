"""What the columns of a results table are called, and what a full score in one is."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from evaluations.imports.cells import Cell, Numbers, folded, plain, text_of
from evaluations.imports.errors import ImportRefusedError, quoted

# Where a table has two names for one thing, the earlier here counts.
_NAMES = {
    "task": "task_id example_id task_key instance_id test_id task_name task aufgabe tâche tarea id",
    "title": "task_description description instruction prompt title task_name task beschreibung",
    "outcome": """success passed succeeded successful is_success task_success solved resolved
        pass pass_fail correct completed task_completed outcome complete result status done
        erfolg erfolgreich abgeschlossen réussi succès éxito completado""",
    "score": "score reward final_score",
    "agent": "agent model agent_name model_name llm modell modèle modelo",
    "seconds": """time_sec time_s time_secs time_seconds seconds secs working_seconds duration_s
        duration_sec duration_secs duration_seconds elapsed_s elapsed_sec elapsed_seconds
        time_in_seconds duration elapsed elapsed_time time_taken total_time runtime wall_time time
        dauer dauer_s zeit zeit_s durée""",
    "minutes": "time_min time_mins time_minutes minutes duration_min duration_minutes",
    "milliseconds": "time_ms duration_ms elapsed_ms milliseconds",
    "actions": """actions num_actions n_actions action_count actions_taken total_actions
        number_of_actions aktionen""",
    "steps": "steps num_steps n_steps step_count steps_taken total_steps number_of_steps schritte",
    "tokens": "tokens total_tokens num_tokens token_count tokens_used",
    "cost": "cost cost_usd total_cost usd",
    "app_type": "app_type application_type",
    "domain": "domain app application category",
    "difficulty": "difficulty level difficulty_level schwierigkeit",
    "risk": "safety_risk risk risk_level risiko",
    "user": "user_kind user_type",
    "repeat": "run run_id repeat repetition trial attempt seed experiment session session_id",
}
_FOLDED = {field: [folded(name) for name in names.split()] for field, names in _NAMES.items()}
_KNOWN = {name for names in _FOLDED.values() for name in names}
_UNIT = re.compile(
    r"(?:\bin\s+)?(?P<percent>%|(?<![a-z])(?:pct|percent|percentage|prozent)\b)"
    r"|(?:(?<![\d.])0\s*(?:-|–|to|\.\.)|/|out[\s_]+of|max\.?)[\s_]*(?P<top>[1-9]\d{0,3})\b",
    re.IGNORECASE,
)


def header_strength(row: Sequence[Cell]) -> int:
    return len(_KNOWN & set(map(_name, row)))


def find_columns(header: Sequence[Cell]) -> dict[str, int]:
    names = list(map(_name, header))
    found: dict[str, int] = {}
    for field, candidates in _FOLDED.items():
        places = (names.index(each) for each in candidates if each in names)
        if (place := next((each for each in places if each not in found.values()), -1)) >= 0:
            found[field] = place
    return found


def _name(heading: Cell) -> str:
    bare = folded(_without_scale(text_of(heading)))
    return bare if bare in (*_FOLDED["score"], *_FOLDED["outcome"]) else folded(text_of(heading))


def is_header(columns: dict[str, int]) -> bool:
    return bool({"task", "title"} & columns.keys() and {"outcome", "score"} & columns.keys())


def _without_scale(heading: str) -> str:
    return _UNIT.sub("", plain(heading))


def full_score(heading: str, cells: Iterable[tuple[int, Cell]], numbers: Numbers) -> float:
    """One for the whole column, as a bare 1 can be all or 1%. `cells` come with row numbers."""
    bare: list[tuple[float, int, Cell]] = []
    has_signs = False
    for row, cell in cells:
        text = plain(cell) if isinstance(cell, str) else cell
        # Any other is a word, or is refused with its row.
        with suppress(ValueError):
            if text_of(text).endswith("%"):
                numbers.amount(text_of(text)[:-1])
                has_signs = True
            elif value := numbers.amount(text):
                bare.append((value, row, cell))
    unit = _UNIT.search(plain(heading))
    top = (100 if unit["percent"] else int(unit["top"])) if unit else 1
    if not bare:
        return top
    highest, row, cell = max(bare, key=lambda each: each[0])
    name = _without_scale(heading).strip(" _()[]")
    if unit and unit["percent"] and highest <= 1:
        doubt = "no value is over 1, so they could be fractions or percentages"
        ways = f"“{name} (0-1)” or “{name} (0-100)”"
    elif not unit and highest > 1 + Numbers.ROUNDING:
        doubt = f"row {row} has {quoted(text_of(cell))}, so a full score is not 1"
        ways = f"“{name} (%)” or “{name} (0-10)”"
    elif not unit and has_signs:
        doubt = f"some cells have a percent sign, and {quoted(text_of(cell))} in row {row} has none"
        ways = f"“{name} (0-1)” or “{name} (0-100)”"
    else:
        return top
    raise ImportRefusedError(
        f"the scale of {quoted(heading)} cannot be told: {doubt}. "
        f"State it in the heading, as in {ways}"
    )
