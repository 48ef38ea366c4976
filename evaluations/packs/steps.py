"""The steps that set a task up (`config`) or prepare its check (`postconfig`)."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from urllib.parse import unquote, urlsplit

from pydantic import ConfigDict, Field, JsonValue, field_validator

from evaluations.packs.errors import InvalidTaskError, unknown_name
from evaluations.packs.fields import GuestCommand, Part, Text, parse_part
from evaluations.packs.limits import MAX_SLEEP_SECONDS
from evaluations.packs.paths import pack_path


class Parameters(Part):
    model_config = ConfigDict(extra="forbid")


class Until(Parameters):
    """The command is repeated until any one of these holds."""

    returncode: int | None = None
    stdout: str | None = None
    stderr: str | None = None


class Execute(GuestCommand, Parameters):
    until: Until | None = None
    # Names under which the output is kept for the `cache_file` getter.
    stdout: str = ""
    stderr: str = ""


class Launch(GuestCommand, Parameters):
    pass


class Open(Parameters):
    path: Text


class Sleep(Parameters):
    seconds: float = Field(ge=0, le=MAX_SLEEP_SECONDS)


class _Window(Parameters):
    window_name: Text
    strict: bool = False
    by_class: bool = False


class ActivateWindow(_Window):
    pass


class CloseWindow(_Window):
    pass


class OpenTabs(Parameters):
    urls_to_open: tuple[Text, ...]


class CloseTabs(Parameters):
    urls_to_close: tuple[Text, ...]


class Visit(Part):
    url: Text
    title: str
    visit_time_from_now_in_seconds: float = Field(ge=0, le=10**9)


class BrowseHistory(Parameters):
    history: tuple[Visit, ...]


class Upload(Part):
    local_path: Text
    path: Text

    @field_validator("local_path")
    @classmethod
    def _is_within_the_pack(cls, path: str) -> str:
        try:
            return pack_path(path)
        except ValueError as error:
            raise ValueError(f"{path[:80]!r}: {error}") from None


class UploadFile(Parameters):
    files: tuple[Upload, ...]


class RemoteFile(Part):
    url: Text
    path: Text

    @field_validator("url")
    @classmethod
    def _is_on_the_web(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("must be an http or https address")
        return url


class Download(Parameters):
    files: tuple[RemoteFile, ...]


def supplied_path(url: str) -> str:
    """Where a pack keeps its own copy of a download."""
    parts = urlsplit(url)
    query = f"@{parts.query}" if parts.query else ""
    return f"downloads/{parts.hostname}{unquote(parts.path + query)}"


STEP_TYPES: dict[str, type[Parameters]] = {
    "activate_window": ActivateWindow,
    "chrome_close_tabs": CloseTabs,
    "chrome_open_tabs": OpenTabs,
    "close_window": CloseWindow,
    "command": Execute,
    "download": Download,
    "execute": Execute,
    "launch": Launch,
    "open": Open,
    "sleep": Sleep,
    "update_browse_history": BrowseHistory,
    "upload_file": UploadFile,
}
UNSUPPORTED_STEP_TYPES = {
    "change_wallpaper": "",
    "execute_with_verification": "",
    "googledrive": "it changes a real Google Drive with an account's keys",
    "login": "it signs in to a real Google account",
}
"""With the reasons, where there is more to say."""


@dataclass(frozen=True)
class Step:
    place: str
    """Where the step is in the file, such as `config step 2`."""
    type: str
    parameters: Parameters | None
    """None for a step of the format that cannot be run here."""

    def __str__(self) -> str:
        return f"{self.place} ({self.type})"

    @property
    def refusal(self) -> str:
        """For one that cannot be run."""
        reason = UNSUPPORTED_STEP_TYPES.get(self.type)
        return f"{self} is not supported" + (f", since {reason}" if reason else "")


class _Entry(Part):
    type: Text
    parameters: dict[str, JsonValue] = {}


def parse_steps(entries: Sequence[JsonValue], section: str) -> tuple[Step, ...]:
    return tuple(_parse(data, f"{section} step {n}") for n, data in enumerate(entries, 1))


def _parse(data: JsonValue, place: str) -> Step:
    entry = parse_part(_Entry, data, place, "bad_step")
    if entry.type in UNSUPPORTED_STEP_TYPES:
        return Step(place, entry.type, None)
    if entry.type not in STEP_TYPES:
        # Other benchmarks add steps of their own. Only a near miss is taken for a slip.
        if not get_close_matches(entry.type[:80].lower(), STEP_TYPES, cutoff=0.75):
            return Step(place, entry.type[:80], None)
        cause = unknown_name("step", entry.type, [*STEP_TYPES, *UNSUPPORTED_STEP_TYPES])
        raise InvalidTaskError("unknown_step", f"{place}: {cause}", unknown_type=entry.type)
    kind = "upload_file" if _downloads_from_its_pack(entry) else entry.type
    parameters = parse_part(STEP_TYPES[kind], entry.parameters, f"{place} ({kind})", "bad_step")
    return Step(place, kind, parameters)


def _downloads_from_its_pack(entry: _Entry) -> bool:
    """A public task does, and it can mean only an upload."""
    match entry.type, entry.parameters:
        case "download", {"files": [dict(first), *_]}:
            return "local_path" in first and "url" not in first
    return False
