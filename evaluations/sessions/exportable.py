"""What may be exported, now that raters can withdraw."""

from typing import TypeVar

from django.db.models import Exists, Model, OuterRef, QuerySet

from evaluations.models import Enrolment, Session

_M = TypeVar("_M", bound=Model)


def exportable(rows: QuerySet[_M]) -> QuerySet[_M]:
    """Every export passes its sessions, and its rows about sessions, through this.

    It leaves out withdrawn sessions, the rows that refer to one, and the rows whose `rater` or
    `author` has withdrawn from that session's study: ratings and tags, for example.
    """
    if rows.model is Session:
        return rows.filter(withdrawn=False)
    links = {field.name: field.related_model for field in rows.model._meta.fields}
    sessions = [name for name, model in links.items() if model is Session]
    if not sessions:
        raise TypeError(f"{rows.model.__name__} refers to no session")
    for name in sessions:
        rows = rows.exclude(**{f"{name}__withdrawn": True})
    if not (person := next((name for name in ("rater", "author") if name in links), None)):
        return rows
    places = Enrolment.objects.filter(
        rater=OuterRef(person), study=OuterRef(f"{sessions[0]}__study")
    )
    return rows.exclude(Exists(places.exclude(withdrawn_at=None)))
