"""Tokens for the API."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from evaluations.models import ApiToken

MOST_TOKENS = 50
_USE_NOTED_EVERY = timedelta(minutes=1)


class TokenRefusedError(ValueError):
    pass


def create_token(user: User, name: str) -> str:
    """The token itself, which cannot be had again."""
    name = name.strip()
    if not (0 < len(name) <= 100 and name.isprintable()):
        raise TokenRefusedError("Name the token, in at most 100 characters.")
    if user.api_tokens.filter(name=name).exists():
        raise TokenRefusedError(f"There is a token named {name} already.")
    if user.api_tokens.count() >= MOST_TOKENS:
        raise TokenRefusedError(f"An account has at most {MOST_TOKENS} tokens. Revoke one first.")
    token = f"dc_{secrets.token_urlsafe(32)}"
    user.api_tokens.create(name=name, digest=digest_of(token))
    return token


def revoke_token(user: User, name: str) -> bool:
    return user.api_tokens.filter(name=name).delete()[0] > 0


def owner_of(token: str) -> User | None:
    rows = ApiToken.objects.filter(digest=digest_of(token), user__is_active=True)
    if not (found := rows.select_related("user").first()):
        return None
    now = timezone.now()
    if not found.used_at or now - found.used_at > _USE_NOTED_EVERY:
        ApiToken.objects.filter(pk=found.pk).update(used_at=now)
    return found.user


def bearer_of(authorization: str) -> User | None:
    """The owner of the token in an `Authorization` header."""
    scheme, _, token = authorization.partition(" ")
    return owner_of(token.strip()) if scheme.lower() == "bearer" else None


def digest_of(token: str) -> str:
    """A token is random and long, so a quick hash is enough."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
