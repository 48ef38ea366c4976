"""Who people are to the project."""

from django.contrib.auth.models import User

from evaluations.models import Pseudonym


def is_researcher(user: User) -> bool:
    return user.is_active and user.is_staff


def actor_name(user: User) -> str:
    pseudonym, _ = Pseudonym.objects.get_or_create(user=user)
    return f"rater:{pseudonym.name}"


def person_named(actor: str) -> User:
    return User.objects.get(pseudonym__name=actor.removeprefix("rater:"))
