"""One replay as a single HTML file: the site's own player, with all that it would fetch."""

import hashlib
import json
from base64 import b64encode
from dataclasses import dataclass, field
from typing import Any

from django.template.loader import render_to_string
from django.utils.safestring import mark_safe

from evaluations.models import Session
from evaluations.sessions import deliverables
from evaluations.store import traces
from evaluations.store.hashed_files import DELIVERABLES, EVIDENCE, IMAGES, HashedFiles, content_type
from evaluations.text import megabytes
from evaluations.visibility.access import Viewer, visible_agent
from evaluations.visibility.feed import whole_trace
from frontend.inlining import data_url, import_map, with_static_files
from frontend.rating_form import rubric_context

MOST_SCREEN_BYTES = 200 * 2**20
MOST_OTHER_BYTES = 15 * 2**20
"""Of files and motion together. With them, a usual session still fits in an e-mail."""
_PLAYER = "frontend/js/replay/main.js"
_READ_ONLY = dict.fromkeys(("may_rate", "may_label", "may_branch", "may_correct", "drives"), False)
_SECRETS = "Screens and files are left out, because they may show one of the session’s secrets."

Row = dict[str, Any]


class ReplayTooLargeError(ValueError):
    pass


@dataclass
class _Carried:
    """What the player would ask the server for. Each content is there once."""

    room: int
    paths: dict[str, int] = field(default_factory=dict)
    addresses: list[str] = field(default_factory=list)
    places: dict[str, int] = field(default_factory=dict)

    def add(self, path: str, name: str, media_type: str, store: HashedFiles) -> bool:
        """False if there is no room for it. The player explains one that storage has lost."""
        if name not in self.places:
            try:
                content = store.get(name)
            except FileNotFoundError:
                return True
            if len(content) > self.room:
                return False
            self.room -= len(content)
            self.places[name] = len(self.addresses)
            self.addresses.append(data_url(content, media_type))
        self.paths[path] = self.places[name]
        return True

    def add_image(self, path: str, name: str) -> bool:
        return self.add(path, name, content_type(name), IMAGES)


def replay_html(session: Session, viewer: Viewer) -> str:
    """It holds only what the viewer may see. Raises `ReplayTooLargeError`."""
    trace = whole_trace(session, viewer)
    trace["status"] |= _READ_ONLY | {"commands": [], "allowed": []}
    has_secrets = bool(traces.read_plan(session.id).policy.secrets)
    carried = _Carried(MOST_SCREEN_BYTES)
    if not has_secrets:
        _carry_screens(carried, trace["events"])
    carried.room = 0 if has_secrets else MOST_OTHER_BYTES
    _carry_files(carried, trace)
    _carry_motion(carried, trace["events"])
    carried.paths["trace/"] = len(carried.addresses)
    carried.addresses.append(data_url(json.dumps(trace).encode(), "application/json"))

    modules = import_map(_PLAYER)
    digest = b64encode(hashlib.sha256(modules.encode()).digest()).decode()
    context = {
        "session": session,
        "agent_label": visible_agent(session.agent, viewer),
        **rubric_context(session),
        "rating_draft": "null",
        "saved": {"paths": carried.paths, "addresses": carried.addresses},
        "import_map": mark_safe(modules),
        "policy": f"default-src data:; script-src data: 'sha256-{digest}'; form-action 'none'",
        "left_out": _SECRETS * has_secrets,
    }
    return with_static_files(render_to_string("frontend/saved_replay.html", context))


def _of_kind(events: list[Row], kind: str) -> list[Row]:
    return [event for event in events if event["kind"] == kind]


def _carry_screens(carried: _Carried, events: list[Row]) -> None:
    for event in _of_kind(events, "screen_observed"):
        if not carried.add_image(f"screens/{event['seq']}/", event["image"]):
            raise ReplayTooLargeError(
                f"Its screens take more than {megabytes(MOST_SCREEN_BYTES)}, which is too much "
                "for one page. Download the session as a zip instead."
            )


def _carry_motion(carried: _Carried, events: list[Row]) -> None:
    for event in _of_kind(events, "screen_observed"):
        clip = event["motion"]
        if clip and not (carried.room and carried.add_image(f"motion/{event['seq']}/", clip)):
            event["motion"] = None


def _carry_files(carried: _Carried, trace: Row) -> None:
    """The newest first. The trace then calls one that did not fit not kept."""

    def fits(path: str, name: str, size: int, media_type: str, store: HashedFiles) -> bool:
        hopeless = size > carried.room and name not in carried.places
        return not hopeless and carried.add(path, name, media_type, store)

    for event in reversed(_of_kind(trace["events"], "files_collected")):
        for index, file in enumerate(event["files"]):
            path, name = f"files/{event['seq']}/{index}/", file["stored"]
            if name and not fits(path, name, file["size"], file["media_type"], DELIVERABLES):
                file |= {"stored": "", "problem": "This saved replay leaves it out."}
    check = trace["status"]["check"]
    for index, file in enumerate(check["files"] if check else ()):
        path, name = f"fetched/{check['seq']}/{index}/", file["sha256"]
        if name and not fits(path, name, file["size"], deliverables.OTHER, EVIDENCE):
            file["sha256"] = None
