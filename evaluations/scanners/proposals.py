"""The tags that a model has proposed, and what people decide about them."""

from itertools import count
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, F, Q, QuerySet
from django.utils.text import slugify

from evaluations.analysis.trial_groups import Results, Scope
from evaluations.findings import tags
from evaluations.models import Scan, Scanner, Session, Tag, TagProposal
from evaluations.scanners import editing
from evaluations.scanners.errors import ScannerRefusedError

State = TagProposal.State


def visible_scans(viewer: User | None) -> QuerySet[Scan]:
    """Any proposal may tell of any trace in its sample, so the viewer must see them all."""
    return _with_whole_sample(Results(Scope(viewer=viewer)).sessions).order_by("-id")


def visible(viewer: User | None) -> QuerySet[TagProposal]:
    return TagProposal.objects.filter(scan__in=visible_scans(viewer).values("pk"))


def discard_outdated() -> None:
    """Those whose sample has lost a session, as when its study was deleted."""
    whole = _with_whole_sample(Session.objects.filter(withdrawn=False))
    Scan.objects.filter(scanner=None).exclude(pk__in=whole.values("pk")).delete()


def _with_whole_sample(sessions: QuerySet[Session]) -> QuerySet[Scan]:
    seen = Count("sessions", filter=Q(sessions__in=sessions.values("id")))
    return Scan.objects.filter(scanner=None).annotate(seen=seen).filter(seen=F("total"))


def accept(proposal: TagProposal, name: str = "", *, with_scanner: bool = False) -> Scanner | None:
    """Make its tag, or use the one of that name. No session is tagged: that is for people.

    Gives the scanner, if one was asked for. Safe to repeat.
    """
    with transaction.atomic():
        if not TagProposal.objects.filter(pk=proposal.pk).update(state=State.ACCEPTED):
            raise ScannerRefusedError("The proposal was deleted.")
        proposal.refresh_from_db()
        if not (tag := proposal.tag):
            tag = proposal.tag = _tag(name.strip() or proposal.name, proposal.description)
            proposal.save()
        return _scanner_for(proposal, tag) if with_scanner else None


def _tag(name: str, description: str) -> Tag:
    try:
        return tags.named(name) or tags.create(name, description)
    except tags.TagRefusedError as refusal:
        raise ScannerRefusedError(str(refusal)) from None


def _scanner_for(proposal: TagProposal, tag: Tag) -> Scanner:
    if made := tag.scanners.filter(question=proposal.question).first():
        return made
    if not (model := proposal.scan.model):
        raise ScannerRefusedError(
            "The model that proposed it was deleted. Make the scanner yourself."
        )
    stem, taken = slugify(tag.name)[:50] or "scanner", set(Scanner.objects.values_list("name"))
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    name = next(each for each in names if (each,) not in taken)
    return editing.create(name, proposal.question, model.name, tag=tag.name)


def drop(proposal: TagProposal) -> None:
    undecided = TagProposal.objects.filter(pk=proposal.pk, tag=None)
    if not undecided.update(state=State.DROPPED):
        raise ScannerRefusedError(f"{proposal} was accepted. Delete its tag instead.")
    proposal.state = State.DROPPED


def as_data(proposal: TagProposal) -> dict[str, Any]:
    return {
        "id": proposal.pk,
        "scan": proposal.scan_id,
        "labelled_by": "model",
        "name": proposal.name,
        "description": proposal.description,
        "question": proposal.question,
        "examples": [{"session": session, "step": step} for session, step in proposal.examples],
        "state": proposal.state,
        "tag": proposal.tag and proposal.tag.name,
    }
