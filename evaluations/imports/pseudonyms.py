"""The local accounts that bear an export's pseudonyms."""

import secrets

from django.contrib.auth.models import User
from django.db.models import QuerySet

from evaluations.models import Enrolment, Pseudonym


def account_for(actor: str) -> User:
    """An inactive account with no password, which only bears the pseudonym."""
    name = actor.removeprefix("rater:")
    if user := User.objects.filter(pseudonym__name=name).first():
        return user
    username = f"imported-{name}"
    if User.objects.filter(username=username).exists():
        username += f"-{secrets.token_hex(4)}"
    user = User.objects.create_user(username, is_active=False)
    Pseudonym.objects.create(user=user, name=name)
    return user


def imported_accounts() -> QuerySet[User]:
    return User.objects.filter(username__startswith="imported-", is_active=False)


def withdrawn_from(study: str) -> set[str]:
    """An old export of our own must not bring back what they took out."""
    places = Enrolment.objects.filter(study__name=study).exclude(withdrawn_at=None)
    return {f"rater:{name}" for name in places.values_list("rater__pseudonym__name", flat=True)}
