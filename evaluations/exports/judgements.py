"""What was said of sessions after they ran, as an export holds it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import F, Q

from evaluations.accounts.people import actor_name
from evaluations.exports import record
from evaluations.exports.record import Row
from evaluations.models import (
    Comparison,
    Finding,
    KnownAnswer,
    Recheck,
    Ruling,
    ScanAnswer,
    Scanner,
    Session,
    Tag,
    TagReview,
)
from evaluations.ratings.counting import standing_ratings
from evaluations.sessions.exportable import exportable
from evaluations.store.stale_summaries import refresh_derived
from evaluations.visibility.access import OPERATOR, Viewer
from evaluations.visibility.rating_status import sees_findings, sees_others, visible_ratings

RATING_FIELDS = tuple(record.Rating.model_fields)
"""A rating's other fields are its answers."""
_MAKERS = {"flag": "system", "tag": "person", "scanner": "model"}


@dataclass
class Judgements:
    """People appear only by pseudonym."""

    rater: str | None
    ratings: list[Row] = field(default_factory=list)
    rulings: list[Row] = field(default_factory=list)
    known_answer: Row | None = None
    known_answer_by: str | None = None
    comparisons: list[Row] = field(default_factory=list)
    rechecks: list[Recheck] = field(default_factory=list)
    findings: list[Row] = field(default_factory=list)
    scanner_answers: list[Row] = field(default_factory=list)
    tag_reviews: list[Row] = field(default_factory=list)

    @property
    def authors(self) -> set[str]:
        names = {each["rater"] for each in (*self.ratings, *self.comparisons)}
        names |= {each["researcher"] for each in self.rulings}
        names |= {each["author"] for each in (*self.findings, *self.tag_reviews)} - {None}
        return names | ({self.known_answer_by} if self.known_answer_by else set())


def visible_judgements(session: Session, viewer: Viewer) -> Judgements:
    whole = viewer == OPERATOR or sees_others(session, viewer)
    judged = judgements_of([session], None if whole else viewer)[session.id]
    if viewer != OPERATOR and not sees_findings(session, viewer):
        judged.findings, judged.scanner_answers, judged.tag_reviews = [], [], []
    return judged


def judgements_of(
    sessions: Sequence[Session], only_for: Viewer | None = None
) -> dict[UUID, Judgements]:
    """In a number of queries that does not grow with the sessions. `only_for` takes just one."""
    name = cache(actor_name)
    raters = {each.id: each.rater_id for each in sessions}
    ids = list(raters)
    found = {each.id: Judgements(name(each.rater) if each.rater else None) for each in sessions}
    for rating in (
        visible_ratings(sessions[0], only_for)
        if only_for
        else standing_ratings().filter(session__in=ids)
    ):
        signed = {"rater": name(rating.rater), "at": rating.created_at.isoformat()}
        role = "user" if rating.rater_id == raters[rating.session_id] else "reviewer"
        row = signed | rating.answers | record.Rating.row(rating, **signed, role=role)
        found[rating.session_id].ratings.append(row)
    if only_for is None or only_for.sees_verdict:
        for recheck in Recheck.objects.filter(session__in=ids).select_related("task__pack"):
            found[recheck.session_id].rechecks.append(recheck)
    if only_for:
        return found
    for ruling in Ruling.objects.filter(session__in=ids).select_related("researcher"):
        signed = {"researcher": name(ruling.researcher), "at": ruling.created_at.isoformat()}
        found[ruling.session_id].rulings.append(record.Ruling.row(ruling, **signed))
    for known in KnownAnswer.objects.filter(session__in=ids).select_related("researcher"):
        found[known.session_id].known_answer = known.answers
        found[known.session_id].known_answer_by = name(known.researcher)
    _add_findings(found, name)
    _add_scanner_answers(found)
    compared = exportable(Comparison.objects.filter(Q(left__in=ids) | Q(right__in=ids)))
    named = compared.annotate(left_agent=F("left__agent"), right_agent=F("right__agent"))
    for comparison in named.select_related("rater").order_by("id"):
        row = record.Comparison.row(
            comparison,
            rater=name(comparison.rater),
            at=comparison.created_at.isoformat(),
            left=str(comparison.left_id),
            right=str(comparison.right_id),
        )
        for side in found.keys() & {comparison.left_id, comparison.right_id}:
            found[side].comparisons.append(row)
    return found


def _add_findings(found: dict[UUID, Judgements], name: Callable[[User], str]) -> None:
    refresh_derived(Session.objects.filter(id__in=found))
    descriptions = {("tag", tag.name): tag.description for tag in Tag.objects.all()} | {
        ("scanner", each.name): f"Asked of {each.answered_by}: {each.question}"
        for each in Scanner.objects.all()
    }
    findings = exportable(Finding.objects.filter(session__in=found)).select_related("author")
    for each in findings.order_by(F("step").asc(nulls_last=True), "source", "name", "created_at"):
        row = record.Finding.row(
            each,
            made_by=_MAKERS[each.source],
            author=name(each.author) if each.author else None,
            at=None if each.source == Finding.Source.FLAG else each.created_at.isoformat(),
            description=descriptions.get((each.source, each.name), ""),
        )
        found[each.session_id].findings.append(row)
    reviews = exportable(TagReview.objects.filter(session__in=found)).select_related("author")
    for review in reviews.order_by("created_at"):
        row = record.TagReview.row(author=name(review.author), at=review.created_at.isoformat())
        found[review.session_id].tag_reviews.append(row)


def _add_scanner_answers(found: dict[UUID, Judgements]) -> None:
    present = ScanAnswer.objects.present(exportable(Session.objects.filter(id__in=found)))
    for each in present.select_related("scanner").order_by("scanner__name"):
        scanner = each.scanner
        asked = {"model": scanner.answered_by, "question": scanner.question}
        row = record.ScannerAnswer.row(
            each, scanner=scanner.name, answer=each.state, made_by="model", **asked
        )
        found[each.session_id].scanner_answers.append(row)
