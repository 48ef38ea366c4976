"""Invitations, consent, and raters' places in a study."""

import secrets
from collections.abc import Sequence

from django.contrib.auth.models import Group, User
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from evaluations.models import Enrolment, Pseudonym, Study
from evaluations.studies import design, languages
from evaluations.studies.design import StudyRefusedError

SCANNERS_SAID = (
    "Afterwards, the researchers may have other models read your sessions and answer questions "
    "about them. Those models’ providers then get your messages, the desktop’s screens and your "
    "input on it, but neither your username nor your ratings."
)
ALWAYS_SAID = (
    "The messages that you write, and whatever is on the task’s desktop, are sent to the provider "
    "of the model that you work with. Do not enter anything private.",
    SCANNERS_SAID,
    "Your messages, your input on that desktop, your ratings and your timings are recorded. "
    "Exports name you only by a pseudonym.",
    "You can withdraw at any time. Your sessions and judgements then leave all later exports, "
    "and you can have them deleted.",
)
"""Part of every version of every study's consent."""
TEXT_CHANGED = "The consent text has just changed. Please read it again."
INVITED = "Invited raters"
"""The group of the accounts that an invitation made."""
OPEN_TO_RATERS = (Study.State.DRAFT, Study.State.RUNNING, Study.State.PAUSED)


def consenting() -> QuerySet[Enrolment]:
    current = Enrolment.objects.filter(consent_version=F("study__consent_version"))
    return current.filter(withdrawn_at=None, rater__is_active=True)


def active(rater: User) -> QuerySet[Enrolment]:
    """The rater's enrolments that have the current consent, and are not withdrawn."""
    return consenting().filter(rater=rater)


def awaiting_consent(rater: User) -> QuerySet[Enrolment]:
    """The rater's enrolments that get no work until they agree to a new consent text."""
    joined = rater.enrolments.filter(withdrawn_at=None, study__state__in=OPEN_TO_RATERS)
    return joined.exclude(consent_version=F("study__consent_version")).select_related("study")


def renew_invitation(study: Study) -> None:
    """The earlier link stops working."""
    _set_invitation(study, secrets.token_urlsafe(24))


def revoke_invitation(study: Study) -> None:
    _set_invitation(study, "")


def _set_invitation(study: Study, token: str) -> None:
    study.invitation = token
    study.save(update_fields=["invitation"])


def inviting(token: str) -> Study | None:
    studies = Study.objects.filter(state__in=OPEN_TO_RATERS).exclude(invitation="")
    return studies.filter(invitation=token).first()


def mark_as_invited(rater: User) -> None:
    rater.groups.add(Group.objects.get_or_create(name=INVITED)[0])


def consent_text(study: Study) -> str:
    """The study's own words, which `ALWAYS_SAID` follows."""
    texts = study.consent_texts.filter(version=study.consent_version)
    return texts.values_list("text", flat=True).first() or ""


def said_to(place: Enrolment | None) -> list[str]:
    """`ALWAYS_SAID`, as it was when this rater agreed to the present text, if they have."""
    has_agreed = place is not None and place.consent_version == place.study.consent_version
    lacks_one = has_agreed and place and not place.agreed_to_scanners
    return [words for words in ALWAYS_SAID if not (lacks_one and words == SCANNERS_SAID)]


def agree_to_scanners(place: Enrolment) -> None:
    """For a rater who joined before the consent spoke of them, even once the study has ended."""
    Enrolment.objects.filter(pk=place.pk).update(agreed_to_scanners=True)


def revise_consent(study: Study, text: str) -> None:
    """A text that someone has agreed to is kept, and the new one becomes the next version."""
    text = text.replace("\r\n", "\n").strip()
    with transaction.atomic():
        study.consent_version = locked(study).consent_version
        if text == consent_text(study):
            return
        if study.enrolments.filter(consent_version=study.consent_version).exists():
            study.consent_version += 1
            study.save(update_fields=["consent_version"])
        study.consent_texts.update_or_create(version=study.consent_version, defaults={"text": text})


def languages_needed(study: Study) -> list[str]:
    """None for a study that runs no session: any rater may judge an imported one."""
    if study.launched_at:
        used = study.assignments.exclude(language="").values_list("language", flat=True)
        return sorted(used.distinct())
    if not study.task_packs and design.imported_sessions(study).exists():
        return []
    return sorted({languages.language_of(task) for task in design.chosen_tasks(study)}) or ["en"]


def enrol(study: Study, rater: User, spoken: Sequence[str], agreed_to: str) -> Enrolment:
    """Join, or agree again. `agreed_to` is the text that they read. Raises `StudyRefusedError`."""
    with transaction.atomic():
        study = locked(study)
        if study.state not in OPEN_TO_RATERS:
            raise StudyRefusedError("The study has ended.")
        if agreed_to != consent_text(study):
            raise StudyRefusedError(TEXT_CHANGED)
        if study.enrolments.filter(rater=rater).exclude(withdrawn_at=None).exists():
            raise StudyRefusedError("You have withdrawn from this study, and cannot join it again.")
        Pseudonym.objects.get_or_create(user=rater)
        place, _ = study.enrolments.get_or_create(rater=rater)
        place.languages = sorted(set(spoken))
        if place.consent_version != study.consent_version:
            place.consent_version, place.consented_at = study.consent_version, timezone.now()
            place.agreed_to_scanners = True
        place.save()
    return place


def locked(study: Study) -> Study:
    """The study, read afresh. Nobody else can change it until the transaction ends."""
    row = Study.objects.filter(pk=study.pk)
    row.update(seed=F("seed"))
    return row.get()
