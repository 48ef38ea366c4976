"""What the columns of a results table are called."""

from collections.abc import Sequence

from evaluations.imports.cells import Cell, folded, text_of
from evaluations.imports.score_scales import without_scale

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
    bare = folded(without_scale(text_of(heading)))
    return bare if bare in (*_FOLDED["score"], *_FOLDED["outcome"]) else folded(text_of(heading))


def is_header(columns: dict[str, int]) -> bool:
    return bool({"task", "title"} & columns.keys() and {"outcome", "score"} & columns.keys())
