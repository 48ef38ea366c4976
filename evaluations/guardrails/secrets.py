"""Values that the agent may type and must never see."""

import base64
import html
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import product
from typing import Any, Literal, TypeVar, get_args, get_origin
from urllib.parse import quote, quote_plus

from pydantic import BaseModel

VARIABLE_PREFIX = "DESKCRAFT_TASK_SECRET_"
"""The value of the secret that an agent types as `{{secret:name}}`."""
# Anything shorter turns up in ordinary text, where redacting it would also give it away.
SHORTEST = 6

_NAME = r"[A-Za-z][A-Za-z0-9_]{0,63}"
PLACEHOLDER = re.compile(rf"\{{\{{\s*secret\s*:\s*({_NAME})(?::(\d{{1,5}})-(\d{{1,5}}))?\s*\}}\}}")
_STORED_NAME = re.compile(r"[0-9a-f]{64}(\.\w+)?")

_Value = TypeVar("_Value")


class SecretError(ValueError):
    """The message names the secret, and never holds it."""


def check_secret_name(name: str) -> str:
    if not re.fullmatch(_NAME, name):
        raise ValueError("a secret's name is a letter, then letters, digits and underscores")
    return name.lower()


def placeholder(name: str) -> str:
    return f"{{{{secret:{name}}}}}"


def piece_placeholder(name: str, start: int, length: int) -> str:
    """It names the first and the last character, from 1."""
    return placeholder(f"{name}:{start + 1}-{start + length}")


def variable(name: str) -> str:
    return VARIABLE_PREFIX + name.upper()


class Vault:
    """One session's secrets, as far as this process's environment has them."""

    def __init__(self, names: Iterable[str]) -> None:
        self._values = {name: os.environ.get(variable(name), "") for name in names}
        self.known = {name: value for name, value in self._values.items() if len(value) >= SHORTEST}
        self._names = {form: name for name, value in self.known.items() for form in _forms(value)}
        self.may_be_on_desktop = True
        """Until then, a file is not withheld merely because it cannot be searched."""
        longest_first = sorted(self._names, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)))

    def require_all(self) -> None:
        for name, value in self._values.items():
            if len(value) < SHORTEST:
                raise SecretError(
                    f"The task needs the secret {name!r}. Set {variable(name)} for the workers, "
                    f"to a value of at least {SHORTEST} characters."
                )

    def pieces(self, text: str) -> list[tuple[str, str | None]]:
        """The text in order: each piece as written, with its value if it is a placeholder."""
        pieces: list[tuple[str, str | None]] = []
        position = 0
        for found in PLACEHOLDER.finditer(text):
            name = found[1].lower()
            if name in self._values:
                value = self._values[name]
                if found[2]:
                    value = value[max(int(found[2]) - 1, 0) : int(found[3])]
                pieces += [(text[position : found.start()], None), (found[0], value)]
                position = found.end()
            elif self._values or variable(name) in os.environ:
                known = ", ".join(self._values) or "none"
                raise SecretError(f"This task has no secret {name!r}. It has: {known}.")
        return [piece for piece in (*pieces, (text[position:], None)) if piece[0]]

    def occurs_in(self, content: bytes) -> bool:
        """In any of its forms, and any of the encodings that programs save text in."""
        encodings = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "cp1252", "gb18030")
        sought = set()
        for form, encoding in product(self._names, encodings):
            with suppress(UnicodeEncodeError):
                sought.add(form.encode(encoding))
        return any(each in content for each in sought)

    def stands_in(self, content: bytes) -> bool:
        """Whether stored content has a placeholder, where a secret may have been."""
        return any(placeholder(name).encode() in content for name in self._values)

    def redact(self, value: _Value) -> _Value:
        """Text, bytes or a structure of them, with placeholders for the secrets in it."""
        redacted: _Value = self._redact(value) if self._names else value
        return redacted

    def _redact(self, value: Any) -> Any:
        match value:
            case str() if not _STORED_NAME.fullmatch(value) or value in self._names:
                return self._pattern.sub(lambda found: placeholder(self._names[found[0]]), value)
            case bytes():
                return self._redact(value.decode(errors="surrogateescape")).encode(
                    errors="surrogateescape"
                )
            case list() | tuple():
                return type(value)(map(self._redact, value))
            case dict():
                return {self._redact(key): self._redact(each) for key, each in value.items()}
            case BaseModel():
                fields = type(value).model_fields
                free = (
                    n for n, f in fields.items() if n != "actor" and not _is_choice(f.annotation)
                )
                return value.model_copy(update={n: self._redact(getattr(value, n)) for n in free})
            case _:
                return value


def _forms(value: str) -> set[str]:
    markup = html.escape(value, quote=False)
    quoted = markup.replace('"', "&quot;")
    forms = {value, quote(value), quote(value, safe=""), quote_plus(value), markup, quoted}
    forms |= {quoted.replace("'", each) for each in ("&apos;", "&#39;", "&#x27;")}
    # Twice, for a JSON file that a check's transcript quotes.
    for _ in range(2):
        forms |= {json.dumps(f, ensure_ascii=only)[1:-1] for f in forms for only in (True, False)}
    raw = value.encode()
    for offset in range(3):
        # Only the characters that depend on nothing around the value.
        encoded = base64.b64encode(bytes(offset) + raw).decode()
        forms.add(encoded[(offset * 8 + 5) // 6 : (offset + len(raw)) * 8 // 6])
    return forms


def _is_choice(annotation: object) -> bool:
    return get_origin(annotation) is Literal or any(map(_is_choice, get_args(annotation)))
