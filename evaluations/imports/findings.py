"""Storing an export's tags and scanners' findings. Flags are worked out again from its traces."""

from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from evaluations.exports import record
from evaluations.findings import tags
from evaluations.imports.errors import BadResultError
from evaluations.imports.pseudonyms import account_for, imported_accounts
from evaluations.models import Finding, ImportEntry, Scanner, TagReview
from evaluations.protocol.events import StepTaken

Source = Finding.Source


def prepare(line: record.SessionRecord, withdrawn: Collection[str]) -> None:
    """Leaves the line with only what is to be stored. Raises `BadResultError`."""
    line.tag_reviews = [each for each in line.tag_reviews if each.author not in withdrawn]
    line.findings = [
        each for each in line.findings if each.source != "flag" and each.author not in withdrawn
    ]
    seqs = {each.number: each.seq for each in line.events if isinstance(each, StepTaken)}
    for each in line.findings:
        about = f"its {each.source} {each.name!r}"
        if not {each.step, each.last_step} <= {None, *seqs}:
            raise BadResultError(f"{about} is on a step that the trace lacks")
        if not each.at or (each.source == "tag") != bool(each.author):
            raise BadResultError(f"{about} needs a time, and an author if and only if it is a tag")
        if each.source == "tag":
            try:
                each.name = tags.valid_name(each.name)
            except tags.TagRefusedError as refusal:
                raise BadResultError(f"{about}: {refusal}") from None
        each.seq = seqs.get(each.step or 0)


def add(session: UUID, line: record.SessionRecord) -> int:
    """What is missing. A tag is known by its author and time, since it may be renamed here."""
    added = 0
    stored = Finding.objects.filter(session=session)
    scanned = set(stored.filter(source=Source.SCANNER).values_list("name", flat=True))
    # Or the answers to another question would pass for those of the scanner here.
    scanned.update(Scanner.objects.values_list("name", flat=True))
    # A folder of several exports can give one twice.
    for each in {(f.source, f.name, f.step, f.author): f for f in line.findings}.values():
        assert each.at
        author, name = account_for(each.author) if each.author else None, each.name
        if author:
            theirs = stored.filter(source=Source.TAG, author=author, step=each.step)
            if theirs.filter(created_at=each.at).exists():
                continue
            tag = tags.named(name) or tags.create(name, each.description[: tags.LONGEST_TEXT])
            if theirs.filter(name=(name := tag.name)).exists():
                continue
        elif name in scanned:
            continue
        said = each.model_dump(include={"source", "step", "last_step", "seq", "note"})
        Finding.objects.create(
            session_id=session, name=name, author=author, created_at=each.at, **said
        )
        added += 1
    for review in line.tag_reviews:
        added += TagReview.objects.get_or_create(
            session_id=session,
            author=account_for(review.author),
            defaults={"created_at": review.at},
        )[1]
    return added


def drop_retracted(own: QuerySet[ImportEntry, Any], given: Sequence[record.SessionRecord]) -> None:
    """A tag may have been taken off at the origin, or its author may have withdrawn."""
    tagged = {(line.session, each.author, each.at) for line in given for each in line.findings}
    read = {(line.session, each.author, each.at) for line in given for each in line.tag_reviews}
    for model, kept in ((Finding, tagged), (TagReview, read)):
        rows = model._default_manager.filter(session__in=own, author__in=imported_accounts())
        columns = ("pk", "session", "author__pseudonym__name", "created_at")
        for pk, session, author, at in list(rows.values_list(*columns)):
            if (session, f"rater:{author}", at) not in kept:
                rows.filter(pk=pk).delete()
