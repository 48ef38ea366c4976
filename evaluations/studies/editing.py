"""Creating and changing a study, for the pages, the API and the commands alike."""

import math
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager

from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator, MaxValueValidator, MinValueValidator, slug_re
from django.db import IntegrityError, transaction

from evaluations.catalog import library
from evaluations.fleet import routing
from evaluations.guardrails.choice import parse_policy
from evaluations.models import StoredAgent, Study, Task
from evaluations.protocol.agent_kinds import READY_MADE
from evaluations.protocol.plan import Limits
from evaluations.ratings.rubric import RubricField
from evaluations.studies import design, enrolment, languages
from evaluations.text import storable

MOST_CHARACTERS = 20_000
_MOST_LISTED = 20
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
    *("task_interactive", "blind", "allows_take_over", "allows_stop", "allows_rewind"),
    *("pilot", "rater_share", "instructions", "rubric", "policy", "limits"),
)


def save_study(study: Study, consent: str, copy_of: Study | None = None) -> None:
    """Store a new draft, or the changes to a study. Raises `ValidationError`, by column.

    Of a launched study, only the consent and the `design.ADJUSTABLE` columns are stored.
    """
    clean_study(study, consent, copy_of)
    with transaction.atomic():
        if study.pk:
            study.save(update_fields=_editable(enrolment.locked(study)))
        else:
            try:
                study.save()
            except IntegrityError:
                raise ValidationError({"name": "Another study has just taken it."}) from None
        enrolment.revise_consent(study, consent)


def clean_study(
    study: Study, consent: str, copy_of: Study | None = None, *, needs_free_name: bool = True
) -> None:
    """Check the values, and put them in their stored form. Raises `ValidationError`, by column.

    A draft may be incomplete: its preview says what a launch still needs. It may also keep what
    is no longer stored, as may a copy.
    """
    stored = Study.objects.filter(pk=study.pk).first() or Study()
    errors: dict[str, list[str]] = {}
    for column in _editable(stored):
        with _noting(errors, column):
            setattr(study, column, _cleaned(study, column, copy_of or stored))
    if "task_packs" in errors:
        errors.pop("task_keys", None)  # It only follows from that.
    with _noting(errors, "consent"):
        _cleaned_text(consent)
    checked = set(_editable(stored)) - errors.keys()
    try:
        unchecked = {field.name for field in Study._meta.fields} - checked
        study.full_clean(exclude=unchecked, validate_unique=needs_free_name)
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
    tasks = Task.objects.filter(pack__in=library.latest_packs())
    if name == "language":
        languages.describe(tasks)
    values = tasks.exclude(**{name: ""}).order_by(name).values_list(name, flat=True).distinct()
    return {each: languages.name_of(each) if name == "language" else each for each in values}


def chosen(study: Study, column: str) -> list[str]:
    """What the study has in one of `CHOSEN`. It may keep a value that is no longer on offer."""
    value = getattr(study, column)
    return [value] if isinstance(value, str) else value


def name_of_task(task: Task | None) -> str:
    return f"{task.pack.name}/{task.key}" if task else ""


def find_task(name: str, kept: Task | None = None) -> Task | None:
    """`PACK/KEY` in the pack's latest version, or else `kept`. Raises `ValidationError`."""
    if not name:
        return None
    pack, _, key = storable(name).partition("/")
    if task := design.tasks_of_packs([pack]).filter(key=key).first():
        return task
    if name == name_of_task(kept):
        return kept
    raise ValidationError(f"There is no task {name[:300]}. Name it as PACK/KEY.")


def plain_text(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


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
        if new and (unknown := sorted(set(new) - (offered := choices(column)).keys())):
            listed = ", ".join(filter(None, list(offered)[:_MOST_LISTED])) or "there are none"
            more = ", …" if len(offered) > _MOST_LISTED else "."
            raise ValueError(f"“{unknown[0][:200]}” is not one of the choices: {listed}{more}")
    elif column in RANGES:
        least, most = RANGES[column]
        MinValueValidator(least)(value)
        MaxValueValidator(most)(value)
    match column:
        case "name" if not slug_re.match(value.strip() or "-"):
            raise ValueError("Use only the letters a to z, digits, hyphens and underscores.")
        case "name" | "instructions":
            return _cleaned_text(value)
        case "task_keys":
            return _cleaned_keys(value, study.task_packs, stored.task_keys)
        case "rubric":
            return RubricField().clean(value)
        case "policy":
            return parse_policy(value).model_dump(mode="json")
        case "limits":
            return Limits.model_validate(value).model_dump(mode="json", exclude_unset=True)
        case "practice_task" if value and value.pk != stored.practice_task_id:
            ready = Task.objects.filter(pack__in=library.latest_packs(), status=Task.Status.READY)
            if not ready.filter(pk=value.pk).exists():
                raise ValueError(f"The task {value} is not ready, or its pack has a later version.")
        case "budget_cost" | "budget_hours" | "rater_share" if not math.isfinite(value or 0):
            raise ValueError("Enter a number.")
    return value


def _cleaned_text(text: str) -> str:
    if storable(text) != text:
        raise ValueError("It holds a character that cannot be stored.")
    MaxLengthValidator(MOST_CHARACTERS)(text := plain_text(text))
    return text


def split_keys(lines: list[str], known: Container[str]) -> list[str]:
    """A line is one key, or several with commas or spaces between them."""
    found = ([line] if line in known else line.replace(",", " ").split() for line in lines)
    return list(dict.fromkeys(key for keys in found for key in keys))


def _cleaned_keys(lines: list[str], pack_names: list[str], kept: list[str]) -> list[str]:
    known = design.names_of(design.tasks_of_packs([*map(storable, pack_names)])).union(kept)
    keys = split_keys(lines, known)
    if unknown := [key for key in keys if key not in known]:
        raise ValueError(f"The chosen packs have no task {', '.join(unknown[:5])[:500]}.")
    return keys


def _unlabelled(values: Iterable[str]) -> dict[str, str]:
    return {value: value for value in values}
