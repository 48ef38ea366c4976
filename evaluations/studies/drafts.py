"""New studies from a document, from another study, or from a few of its tasks.

Each is safe to repeat: a study that already has the name and the same design is the answer.
Each raises `DesignError`, or `StudyRefusedError` for a study that cannot run.
"""

import random
from collections import Counter
from itertools import count
from typing import NamedTuple

from django.core.exceptions import ValidationError

from evaluations.models import Study
from evaluations.studies import deleting, design, document, editing, launch
from evaluations.studies.design import StudyRefusedError
from evaluations.studies.document import Design, DesignError
from evaluations.studies.preview import preview

PILOT_TASKS = 3
_LONGEST_STEM = 85


class Made(NamedTuple):
    study: Study
    is_new: bool


def create_study(wanted: Design, copy_of: Study | None = None) -> Made:
    """As a draft."""
    study = document.study_of(wanted, copy_of)
    try:
        editing.save_study(study, wanted.consent, copy_of)
    except ValidationError as error:
        if twin := twin_of(study, wanted.consent):
            return Made(twin, is_new=False)
        raise DesignError.of(error) from None
    return Made(study, is_new=True)


def twin_of(study: Study, consent: str) -> Study | None:
    """The stored study of its name. Raises `DesignError` if that one is designed otherwise."""
    if not (holder := Study.objects.filter(name=study.name).first()):
        return None
    wanted = document.design_of(study, editing.plain_text(consent))
    if holder.deletion_tried_at or holder.run_key:
        cause = "is being deleted" if holder.deletion_tried_at else "is a run"
    elif differing := document.design_of(holder).differences(wanted):
        cause = f"exists, and differs in {', '.join(differing)}"
    else:
        return holder
    raise DesignError(f"name: The study {holder} {cause}. Choose another name.")


def launch_design(wanted: Design) -> Made:
    """`is_new` unless it was launched before. A refusal leaves no new draft to hold the name."""
    study, is_new = create_study(wanted)
    if study.state != Study.State.DRAFT:
        return Made(study, is_new=False)
    try:
        return Made(study, launch.launch_study(study, preview(study).fingerprint))
    except StudyRefusedError:
        if is_new:
            deleting.delete_study(study)
        raise


def copy_study(source: Study, name: str) -> Made:
    """Its design alone, whatever its state. The copy of a pilot is a real study."""
    made = create_study(document.design_of(source).but(name=name, pilot=False), source)
    if made.study == source:
        raise DesignError(f"name: The study {source} exists. Choose another name.")
    return still_a_draft(made)


def still_a_draft(made: Made) -> Made:
    if made.study.state != Study.State.DRAFT:
        raise DesignError(f"name: The study {made.study} exists already. Choose another name.")
    return made


def pilot_study(source: Study, name: str = "", tasks: int = PILOT_TASKS) -> Made:
    """A draft with a few of its tasks, drawn by its seed and run once each."""
    if tasks < 1:
        raise DesignError("tasks: A pilot has at least one task.")
    if (name := name.strip() or _stem(source, "pilot")) == source.name:
        raise DesignError("name: A pilot is a study of its own. Choose another name.")
    whole = document.design_of(source).but(pilot=True, repeats=1, rater_share=1)
    # Planned as its copy would be, since a launched study plans by the rules of its launch.
    runnable = preview(document.study_of(whole, source)).runnable if whole.packs else []
    if not runnable:
        raise StudyRefusedError(f"The study {source} has no task that can run.")
    shuffled = random.Random(f"pilot {source.seed}").sample(runnable, len(runnable))
    # A pilot is there to try every agent, so the tasks that all can run come first.
    drawn = [each.task for each in sorted(shuffled, key=lambda each: -len(each.arms))[:tasks]]
    uses = Counter(design.tasks_of_packs(whole.packs).values_list("key", flat=True))
    keys = sorted(each.key if uses[each.key] == 1 else editing.name_of_task(each) for each in drawn)
    return create_study(whole.but(name=name, tasks=keys), source)


def free_name(source: Study, suffix: str) -> str:
    """Such as `first-copy`, or else `first-copy-2`."""
    stem = _stem(source, suffix)
    taken = set(Study.objects.filter(name__startswith=stem).values_list("name", flat=True))
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if name not in taken)


def _stem(source: Study, suffix: str) -> str:
    return f"{source.name[:_LONGEST_STEM]}-{suffix}"
