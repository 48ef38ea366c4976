"""The lab's tags, and putting them on sessions. Each change locks the tags that it touches."""

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import Count, ManyToOneRel, QuerySet

from evaluations.models import Enrolment, Finding, Session, Tag, TagReview
from evaluations.models.findings import LONGEST_NAME
from evaluations.sessions.exportable import exportable
from evaluations.store import traces
from evaluations.text import counted, storable

LONGEST_TEXT = 2000


class TagRefusedError(ValueError):
    """Nothing was changed."""


def named(name: str) -> Tag | None:
    """Whatever its case, which SQLite would ignore only in ASCII."""
    wanted = _tidied(name).casefold()
    return next((each for each in Tag.objects.all() if each.name.casefold() == wanted), None)


def valid_name(name: str) -> str:
    name = _tidied(name)
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise TagRefusedError(f"A tag’s name has 1 to {LONGEST_NAME} printable characters.")
    return name


def uses() -> dict[str, int]:
    """How often each tag is on a session or a step."""
    rows = exportable(_put()).order_by().values_list("name").annotate(Count("id"))
    return dict(rows)


def create(name: str, description: str = "") -> Tag:
    return _save(Tag(), name, description)


def edit(tag: Tag, name: str, description: str) -> Tag:
    with transaction.atomic():
        tag = _locked(tag)
        before = tag.name
        _save(tag, name, description)
        _put(before).update(name=tag.name)
    return tag


def merge(tag: Tag, into: Tag) -> None:
    """`into` takes its place everywhere. Where someone put both, their notes are joined."""
    if tag.pk == into.pk:
        raise TagRefusedError("A tag cannot be merged into itself.")
    with transaction.atomic():
        locked = {each.pk: _locked(each) for each in sorted((tag, into), key=lambda each: each.pk)}
        tag, into = locked[tag.pk], locked[into.pk]
        kept = {(each.session_id, each.step, each.author_id): each for each in _put(into.name)}
        for each in _put(tag.name):
            if twin := kept.get((each.session_id, each.step, each.author_id)):
                twin.note = "\n".join(dict.fromkeys(filter(None, (twin.note, each.note))))
                twin.save(update_fields=["note"])
                each.delete()
        _put(tag.name).update(name=into.name)
        # Such as the scanners that are checked against it.
        for link in Tag._meta.get_fields(include_hidden=True):
            if isinstance(link, ManyToOneRel):
                column = link.field.name
                link.field.model._default_manager.filter(**{column: tag}).update(**{column: into})
        tag.delete()


def delete(tag: Tag, *, with_uses: int = 0) -> None:
    """`with_uses` is how many the person agreed to lose. A colleague may have added one since."""
    with transaction.atomic():
        tag = _locked(tag)
        if (used := exportable(_put(tag.name)).count()) > with_uses:
            raise TagRefusedError(f"“{tag}” has {counted(used, 'use')}, which would go with it.")
        _put(tag.name).delete()
        tag.delete()


def put(
    session: Session, tag: Tag, author: User, step: int | None = None, note: str = ""
) -> Finding:
    """The same again only replaces the note."""
    _require_open(session, author)
    seq = None
    if step is not None:
        steps = session.events.filter(kind="step").order_by("seq").values_list("seq", flat=True)
        seqs = list(steps)
        if not 0 < step <= len(seqs):
            raise TagRefusedError(f"There is no step {step}: it has {counted(len(seqs), 'step')}.")
        seq = seqs[step - 1]
    note = traces.vault_of(session).redact(_text(note, "A note"))
    with transaction.atomic():
        return Finding.objects.update_or_create(
            session=session,
            source=Finding.Source.TAG,
            name=_locked(tag).name,
            step=step,
            author=author,
            defaults={"seq": seq, "note": note},
        )[0]


def take_off(session: Session, finding: int) -> None:
    """Anyone's, since tags are the lab's. One that is gone already is no error."""
    _put().filter(session=session, pk=finding).delete()


def mark_reviewed(session: Session, author: User, reviewed: bool = True) -> None:
    """That they read all of it, so that a tag which it lacks does not apply."""
    if reviewed:
        _require_open(session, author)
        TagReview.objects.get_or_create(session=session, author=author)
    else:
        TagReview.objects.filter(session=session, author=author).delete()


def _require_open(session: Session, author: User) -> None:
    if session.stage != "ended":
        raise TagRefusedError("The session has not ended.")
    if session.withdrawn:
        raise TagRefusedError("The session was withdrawn from its study.")
    places = Enrolment.objects.filter(study=session.study_id or 0, rater=author)
    if places.exclude(withdrawn_at=None).exists():
        raise TagRefusedError("You have withdrawn from its study, so your tags would not count.")


def _put(name: str | None = None) -> QuerySet[Finding]:
    rows = Finding.objects.filter(source=Finding.Source.TAG)
    return rows if name is None else rows.filter(name=name)


def _locked(tag: Tag) -> Tag:
    if not (now := Tag.objects.select_for_update().filter(pk=tag.pk).first()):
        raise TagRefusedError(f"The tag “{tag}” has just been deleted or merged.")
    return now


def _save(tag: Tag, name: str, description: str) -> Tag:
    name = valid_name(name)
    taken = TagRefusedError(f"There is a tag “{name}” already.")
    if (other := named(name)) and other.pk != tag.pk:
        raise taken
    tag.name, tag.description = name, _text(description, "A description")
    try:
        with transaction.atomic():
            tag.save()
    except IntegrityError:
        raise taken from None
    return tag


def _tidied(name: str) -> str:
    return " ".join(name.split())


def _text(text: str, noun: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise TagRefusedError(f"{noun} has at most {LONGEST_TEXT:,} characters.")
    return storable(text.strip())
