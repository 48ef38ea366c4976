"""The studies that imported sessions belong to."""

from itertools import count

from evaluations.exports.record import StudyDetails
from evaluations.imports.errors import BadResultError
from evaluations.models import Study
from evaluations.ratings import rubric
from evaluations.studies.rater_draw import draw_of


def to_review(name: str, like: StudyDetails | None = None) -> Study:
    """A new one is a draft, which needs no more than a launch."""
    design = {"reviews_per_session": 1, **(_design(like) if like else {})}
    return Study.objects.get_or_create(name=name, defaults=design)[0]


def default_details(name: str) -> StudyDetails:
    """For a study that an export names and does not describe."""
    return StudyDetails(name=name, blind=True, instructions="", rubric=[])


def copy_of(details: StudyDetails) -> Study:
    """Closed, and never launched here. A study of our own keeps its name and its sessions."""
    design = _design(details)
    if draw := details.rater_draw:
        design |= {
            "rater_draw": draw.model_dump(mode="json"),
            "rater_share": draw.share,
            "seed": draw.seed,
        }
    for number in count(1):
        name = details.name if number == 1 else f"{details.name[:90]}-{number}"
        defaults = design | {"state": Study.State.CLOSED}
        study, _ = Study.objects.get_or_create(name=name, defaults=defaults)
        is_copy = study.state == Study.State.CLOSED and study.launched_at is None
        same_rubric = rubric.rubric_of(study) == rubric.parse(design["rubric"])
        if is_copy and same_rubric and (draw_of(study), study.pilot) == (draw, details.pilot):
            break
    return study


def require_readable(details: StudyDetails) -> None:
    try:
        rubric.parse(_design(details)["rubric"])
    except ValueError as error:
        raise BadResultError(f"its study's rubric cannot be read. {error}") from None


def _design(details: StudyDetails) -> dict[str, object]:
    return details.model_dump(mode="json", exclude={"name", "rater_draw"})
