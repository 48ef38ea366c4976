"""An agent's options, its address and its key, checked."""

import os
import re
from dataclasses import dataclass, field
from typing import TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, ValidationError

from evaluations.agents.base import AgentConfigError
from evaluations.protocol.plan import AgentConfig
from evaluations.text import storable
from vmcontrol.actions import describe_problems

_VISIBLE_ASCII = re.compile(r"[!-~]+")
_LONGEST_DETAIL = 400


class BaseOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)


OptionsT = TypeVar("OptionsT", bound=BaseOptions)


@dataclass(frozen=True)
class Provider:
    """The defaults. A server of one's own has none, so it is never sent a provider's key."""

    key_variable: str = ""
    url_variable: str = ""
    url: str = ""


@dataclass(frozen=True)
class Endpoint:
    model: str
    url: str
    key_variable: str
    key: str = field(repr=False)
    is_usual: bool
    """It is the provider's address, to which its credentials in the environment belong."""

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    def quote(self, text: str) -> str:
        """A gateway may repeat the key in its error, or answer with a whole web page."""
        text = text.replace(self.key, "[key]") if self.key else text
        return " ".join(storable(text).split())[:_LONGEST_DETAIL]


def read_options(config: AgentConfig, kind: type[OptionsT]) -> OptionsT:
    """Checks all that needs no environment."""
    if not _VISIBLE_ASCII.fullmatch(config.model):
        raise AgentConfigError(f"Name a model as its API does; {config.model!r} is not one.")
    if config.url:
        _check_address(config.url, "The agent's URL")
    try:
        return kind.model_validate(config.options)
    except ValidationError as error:
        raise AgentConfigError(
            f"Bad option: {describe_problems(error)}. "
            f"The options are {', '.join(kind.model_fields)}."
        ) from None


def read_endpoint(config: AgentConfig, provider: Provider) -> Endpoint:
    usual_url = os.environ.get(provider.url_variable, "").strip() or provider.url
    url = config.url or usual_url
    _check_address(url, "The agent's URL" if config.url else provider.url_variable)
    # The environment's key belongs with the environment's address, which may be a gateway's.
    is_usual = url.rstrip("/") == usual_url.rstrip("/")
    variable = config.key_variable or (provider.key_variable if is_usual else "")
    key = _key(variable, config.model) if variable else ""
    return Endpoint(config.model, url, variable, key, is_usual)


def _check_address(url: str, source: str) -> None:
    try:
        parts = urlsplit(url)
        located = bool(parts.hostname) and parts.port != 0 and parts.scheme in ("http", "https")
    except ValueError:
        located = False
    if not (located and _VISIBLE_ASCII.fullmatch(url)):
        # The value is not repeated: it may be a secret put in the wrong place.
        raise AgentConfigError(f"{source} must be an http or https address, with a host.")


def _key(variable: str, model: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        raise AgentConfigError(f"Set {variable}, then start Deskcraft again, to use {model}.")
    if not _VISIBLE_ASCII.fullmatch(key):
        raise AgentConfigError(f"{variable} holds a space or a character that no key has.")
    return key
