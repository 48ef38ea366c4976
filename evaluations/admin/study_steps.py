"""The design's form in a few short steps, with what few studies need folded away."""

from typing import Any, NamedTuple

from django import forms

from evaluations.admin import guardrail_fields
from evaluations.studies.design import FILTERS

CLAIMS = ("claim_minutes", "claims_per_rater")
BUDGETS = ("budget_tokens", "budget_cost", "budget_hours")
BUDGET_TITLE = "Budget for the whole study"
BUDGET_NOTE = "Once one is spent, running sessions are cancelled and the study pauses."


class Fold(NamedTuple):
    title: str
    fields: tuple[str, ...]
    note: str = ""


class Step(NamedTuple):
    key: str
    title: str
    fields: tuple[str, ...]
    folds: tuple[Fold, ...]
    note: str = ""

    @property
    def all_fields(self) -> list[str]:
        return [*self.fields, *(name for fold in self.folds for name in fold.fields)]


STEPS = (
    Step(
        "tasks",
        "Tasks",
        ("name", "task_packs", *FILTERS, "task_interactive"),
        (Fold("Paste keys", ("task_keys",)),),
    ),
    Step(
        "agents",
        "Agents",
        ("agents", "user_kinds", "user_model", "repeat_count", "rater_share"),
        (Fold("Rules, desktop and seed", ("rule_set", "desktop", "seed", "gui_only")),),
    ),
    Step(
        "raters",
        "Raters",
        ("instructions", "consent", "reviews_per_session", "comparisons_per_pair", "blind"),
        (
            Fold("Rubric", ("rubric",)),
            Fold("Practice and claims", ("practice_task", *CLAIMS)),
            Fold(
                "What raters may do",
                ("allows_take_over", "allows_stop", "allows_rewind"),
                "Where raters may not stop a session, they cannot skip it either once the agent "
                "has begun. They can still report a broken task.",
            ),
        ),
    ),
    Step(
        "limits",
        "Limits",
        (),
        (
            Fold(BUDGET_TITLE, BUDGETS, BUDGET_NOTE),
            *(
                Fold(title, part["fields"], part["description"])
                for title, part in guardrail_fields.FIELDSETS
            ),
            Fold("Pilot", ("pilot",)),
        ),
        "All of this is optional. Each task brings its own risk, and the rules bring their limits.",
    ),
)
FIELDS = [name for step in STEPS for name in step.all_fields]


def laid_out(form: forms.BaseForm, blank: forms.BaseForm) -> list[dict[str, Any]]:
    """For the template. A fold counts its fields that are not as in `blank`, a new study's form."""

    def bound(names: Any) -> list[forms.BoundField]:
        return [form[name] for name in names if name in form.fields]

    def is_set(field: forms.BoundField) -> bool:
        return _words(field) != _words(blank[field.name])

    return [
        step._asdict()
        | {
            "fields": bound(step.fields),
            "faults": [field for field in bound(step.all_fields) if field.errors],
            "folds": [
                fold._asdict()
                | {
                    "fields": (fields := bound(fold.fields)),
                    "set": sum(map(is_set, fields)),
                    "is_open": any(field.errors for field in fields),
                }
                for fold in step.folds
            ],
        }
        for step in STEPS
    ]


def _words(field: forms.BoundField) -> list[str]:
    """Alike for a value that is stored and for the same one when it is sent."""
    value = field.value()
    return str("" if value in (None, [], ()) else value).split()
