"""Storing what an export says beside its traces."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from django.db.models import Q

from evaluations.exports import record
from evaluations.imports import findings
from evaluations.imports.batch import Batch, Incoming
from evaluations.imports.pseudonyms import account_for, imported_accounts
from evaluations.imports.session_validation import backdate
from evaluations.imports.studies import copy_of, default_details
from evaluations.models import (
    Assignment,
    Comparison,
    Import,
    ImportEntry,
    KnownAnswer,
    Rating,
    Session,
    Task,
)
from evaluations.sessions import rechecks
from evaluations.store import traces
from evaluations.text import storable

_NO_STUDY = default_details("imported")
"""For work that needs a study, where the export names none."""


def restore(batch: Batch, owner: Import, results: Sequence[tuple[UUID, Incoming]]) -> None:
    """Add what is missing, once the sessions are stored."""
    said = [(session, each.line, each.judges) for session, each in results if each.line]
    _drop_retracted(owner, [line for _, line, _ in said], batch.comparisons)
    for session_id, line, judges in said:
        if line.practice or line.ratings or line.rulings or line.known_answer is not None or judges:
            session = Session.objects.get(pk=session_id)
            if line.practice and not session.assignment_id:
                _mark_as_practice(session)
            batch.report.judgements += (
                _add_ratings(session, line)
                + _add_rulings(session, line)
                + _add_rechecks(session, zip(line.rechecks, judges, strict=True))
            )
        if line.findings or line.tag_reviews:
            batch.report.judgements += findings.add(session_id, line)
    _link_branches()
    _add_comparisons(batch)


def _drop_retracted(
    owner: Import, given: list[record.SessionRecord], comparisons: set[record.Comparison]
) -> None:
    """A rater may have withdrawn at the origin. What another import or a person here said stays."""
    shared = ImportEntry.objects.exclude(owner=owner).values("session")
    own = owner.entries.filter(aside=False).exclude(session__in=shared).values("session")
    findings.drop_retracted(own, given)
    rated = {(line.session, each.rater, each.at) for line in given for each in line.ratings}
    ratings = Rating.objects.filter(session__in=own, rater__in=imported_accounts())
    columns = ("rater__pseudonym__name", "created_at")
    for pk, session, rater, at in list(ratings.values_list("pk", "session", *columns)):
        if (session, f"rater:{rater}", at) not in rated:
            Rating.objects.filter(pk=pk).delete()
    compared = {(each.left, each.right, each.rater, each.at) for each in comparisons}
    stored = Comparison.objects.filter(
        Q(left__in=own) | Q(right__in=own), rater__in=imported_accounts()
    )
    for work, left, right, rater, at in list(
        stored.values_list("assignment", "left", "right", *columns)
    ):
        if (left, right, f"rater:{rater}", at) not in compared:
            Assignment.objects.filter(pk=work).delete()


def _mark_as_practice(session: Session) -> None:
    """Results know practice by its assignment, and leave it out."""
    session.assignment, _ = Assignment.objects.get_or_create(
        study=session.study or copy_of(_NO_STUDY),
        kind=Assignment.Kind.PRACTICE,
        rater=session.rater or account_for("rater:unknown"),
        defaults={"task": session.task, "status": Assignment.Status.DONE},
    )
    session.save(update_fields=["assignment"])


def _link_branches() -> None:
    """A parent can come on a later line, or in a later import."""
    orphans = Session.objects.filter(imported_from="jsonl", parent=None).exclude(branch_step=None)
    for branch, created_at in list(orphans.values_list("pk", "created_at")):
        origin = traces.read_plan(branch).origin
        try:
            parent = UUID(origin.session if origin else "")
        except ValueError:
            continue
        # A parent is the older, so no file can make a cycle.
        if Session.objects.filter(pk=parent, created_at__lt=created_at).exists():
            Session.objects.filter(pk=branch).update(parent=parent)


def _add_ratings(session: Session, line: record.SessionRecord) -> int:
    added = 0
    for rating in line.ratings:
        rater = account_for(rating.rater)
        if session.ratings.filter(rater=rater).exists():
            continue
        row = session.ratings.create(
            rater=rater,
            answers={storable(key): each for key, each in (rating.model_extra or {}).items()},
            **rating.model_dump(include={"labels", "first_mistake", "seconds"}),
        )
        backdate(row, rating.at)
        added += 1
    return added


def _add_rulings(session: Session, line: record.SessionRecord) -> int:
    added = 0
    for ruling in line.rulings:
        researcher = account_for(ruling.researcher)
        if not session.rulings.filter(researcher=researcher, created_at=ruling.at).exists():
            row = session.rulings.create(
                researcher=researcher, answers=ruling.answers, reason=ruling.reason
            )
            backdate(row, ruling.at)
            added += 1
    if line.known_answer is not None:
        researcher = account_for(line.known_answer_by or "rater:unknown")
        known = {"researcher": researcher, "answers": line.known_answer}
        added += KnownAnswer.objects.get_or_create(session=session, defaults=known)[1]
    return added


def _add_rechecks(session: Session, given: Iterable[tuple[record.Recheck, Task]]) -> int:
    added = 0
    for recheck, task in given:
        body = traces.to_text(recheck.check)
        if not session.rechecks.filter(body=body).exists():
            row = session.rechecks.create(
                task=task, outcome=recheck.outcome, score=recheck.score, body=body
            )
            backdate(row, recheck.at)
            added += 1
    if added:
        rechecks.adopt(session.id)
    return added


def _add_comparisons(batch: Batch) -> None:
    one_sided = 0
    for each in sorted(batch.comparisons, key=lambda each: each.at):
        sides = Session.objects.in_bulk([each.left, each.right])
        if len(sides) < 2:
            one_sided += 1
        elif any(side.imported_from for side in sides.values()):
            batch.report.judgements += _add_comparison(each, sides[each.left], sides[each.right])
    if one_sided:
        waiting = f"{one_sided:,} are left out until their other session is imported."
        batch.report.warn("comparisons", waiting)


def _add_comparison(given: record.Comparison, left: Session, right: Session) -> int:
    rater = account_for(given.rater)
    both = (left, right)
    if Comparison.objects.filter(rater=rater, left__in=both, right__in=both).exists():
        return 0
    work = Assignment.objects.create(
        study=left.study or copy_of(_NO_STUDY),
        kind=Assignment.Kind.COMPARISON,
        status=Assignment.Status.DONE,
        task=left.task,
        subject=left,
        other=right,
        rater=rater,
        done_at=given.at,
    )
    said = given.model_dump(include={"choice", "comment", "seconds"})
    row = Comparison.objects.create(assignment=work, rater=rater, left=left, right=right, **said)
    backdate(row, given.at)
    return 1
