"""Creating and changing a study, for the admin and the API alike."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator, MaxValueValidator, MinValueValidator
from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet

from evaluations.catalog import library
from evaluations.fleet import routing
from evaluations.guardrails.choice import parse_policy
from evaluations.models import StoredAgent, Study, Task
from evaluations.protocol.agent_kinds import READY_MADE
from evaluations.protocol.plan import Limits
from evaluations.ratings.rubric import RubricField
from evaluations.studies import design, enrolment
from evaluations.text import storable

MOST_CHARACTERS = 20_000
RANGES = {
    "repeat_count": (1, 100),
    "reviews_per_session": (0, 20),
    "comparisons_per_pair": (0, 20),
}
CHOSEN = (
    "task_packs",
    *design.FILTERS,
    "agents",
    "user_kinds",
    "user_model",
    "rule_set",
    "desktop",
)
"""The columns whose values come from `choices`."""
_DESIGN = (
    *(*CHOSEN, *RANGES, *design.ADJUSTABLE, "task_keys", "practice_task", "seed", "gui_only"),
    *("rater_share", "blind", "allows_take_over", "allows_stop", "allows_rewind"),
    *("instructions", "rubric", "policy", "limits"),
)


def save_study(study: Study, consent: str) -> None:
    """Store a new draft, or the changes to a study. Raises `ValidationError`, by column.

    Of a launched study, only the consent and the `design.ADJUSTABLE` columns are stored.
    """
    clean_study(study, consent)
    with transaction.atomic():
        if study.pk:
            study.save(update_fields=_editable(enrolment.locked(study)))
        else:
            try:
                study.save()
            except IntegrityError:
                raise ValidationError({"name": "Another study has just taken it."}) from None
        enrolment.revise_consent(study, consent)


def clean_study(study: Study, consent: str) -> None:
    """Check the values, and put them in their stored form. Raises `ValidationError`, by column.

    A draft may be incomplete: its preview says what a launch still needs.
    """
    stored = Study.objects.filter(pk=study.pk).first() or Study()
    errors: dict[str, list[str]] = {}
    for column in _editable(stored):
        with _noting(errors, column):
            setattr(study, column, _cleaned(study, column, stored))
    with _noting(errors, "consent"):
        _cleaned_text(consent)
    checked = set(_editable(stored)) - errors.keys()
    try:
        study.full_clean(exclude={field.name for field in Study._meta.fields} - checked)
    except ValidationError as error:
        errors |= error.message_dict
    if errors:
        raise ValidationError(errors)


def choices(column: str) -> dict[str, str]:
    """The values that one of `CHOSEN` can take now, with their labels."""
    agents = StoredAgent.objects.all()
    match column:
        case "task_packs":
            return _unlabelled(library.latest_packs().values_list("name", flat=True))
        case "agents":
            return _unlabelled([*(each.name for each in agents if each.can_act), *READY_MADE])
        case "user_kinds":
            return design.USER_KINDS
        case "user_model":
            return {"": "None", **_unlabelled(each.name for each in agents if each.can_play_user)}
        case "rule_set":
            return {"collaborative": "Collaborative", "benchmark": "Benchmark"}
        case "desktop":
            return {"": "The default", **routing.choices()}
    name = design.FILTERS[column]
    tasks = Task.objects.filter(pack__in=library.latest_packs()).exclude(**{name: ""})
    return _unlabelled(tasks.order_by(name).values_list(name, flat=True).distinct())


def chosen(study: Study, column: str) -> list[str]:
    """What the study has in one of `CHOSEN`. It may keep a value that is no longer on offer."""
    value = getattr(study, column)
    return [value] if isinstance(value, str) else value


def practice_tasks(study: Study) -> QuerySet[Task]:
    ready = Q(pack__in=library.latest_packs(), status=Task.Status.READY)
    return Task.objects.filter(ready | Q(pk=study.practice_task_id))


def _editable(stored: Study) -> tuple[str, ...]:
    if stored.state != Study.State.DRAFT:
        return design.ADJUSTABLE
    return _DESIGN if stored.pk else ("name", *_DESIGN)


@contextmanager
def _noting(errors: dict[str, list[str]], column: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        errors[column] = error.messages
    except ValueError as error:
        errors[column] = [str(error)]


def _cleaned(study: Study, column: str, stored: Study) -> object:
    value = getattr(study, column)
    if column in CHOSEN:
        new = [each for each in chosen(study, column) if each not in chosen(stored, column)]
        if new and (unknown := sorted(set(new) - choices(column).keys())):
            raise ValueError(
                f"Select a valid choice. {unknown[0]} is not one of the available choices."
            )
    elif column in RANGES:
        least, most = RANGES[column]
        MinValueValidator(least)(value)
        MaxValueValidator(most)(value)
    match column:
        case "name" | "instructions":
            return _cleaned_text(value)
        case "task_keys":
            return _cleaned_keys(value, study.task_packs)
        case "rubric":
            return RubricField().clean(value)
        case "policy":
            return parse_policy(value).model_dump(mode="json")
        case "limits":
            return Limits.model_validate(value).model_dump(mode="json", exclude_unset=True)
        case "practice_task" if value and not practice_tasks(stored).filter(pk=value.pk).exists():
            raise ValueError(f"The task {value} is not ready, or its pack has a later version.")
        case "budget_cost" | "budget_hours" | "rater_share" if not math.isfinite(value or 0):
            raise ValueError("Enter a number.")
    return value


def _cleaned_text(text: str) -> str:
    if storable(text) != text:
        raise ValueError("It holds a character that cannot be stored.")
    MaxLengthValidator(MOST_CHARACTERS)(text := text.strip())
    return text


def _cleaned_keys(lines: list[str], pack_names: list[str]) -> list[str]:
    """A line is one key, or several with commas or spaces between them."""
    packs = library.latest_packs().filter(name__in=[storable(name) for name in pack_names])
    known = set(Task.objects.filter(pack__in=packs).values_list("key", flat=True))
    keys = [
        key
        for line in lines
        for key in ([line] if line in known else line.replace(",", " ").split())
    ]
    if unknown := [key for key in keys if key not in known]:
        raise ValueError(f"The chosen packs have no task {', '.join(unknown[:5])}.")
    return keys


def _unlabelled(values: Iterable[str]) -> dict[str, str]:
    return {value: value for value in values}
