"""What every backend offers. Any method may raise `DesktopError`."""

import socket
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from threading import Event
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from PIL.Image import Image

from vmcontrol.actions import Action

Capability = Literal["checkpoints", "network", "sudo"]
NetworkMode = Literal["none", "allowlist", "open"]
Ending = Literal["inside", "capped", "outside", "unknown"]
"""Whether a desktop was ended by something within it, for passing its cap, or by its host."""


@dataclass(frozen=True)
class NetworkRules:
    mode: NetworkMode
    allow: tuple[str, ...] = ()
    """Domains, addresses and ranges. In `open`, they matter only for what is not public."""


@dataclass(frozen=True)
class Request:
    """A destination that a desktop asked its proxy for."""

    host: str
    port: int
    allowed: bool
    reason: str = ""
    """Why it was blocked."""


@dataclass(frozen=True)
class DesktopSpec:
    width: int = 1920
    height: int = 1080
    image: str = ""
    """One of the backend's `images()`. Empty for its default."""
    network: NetworkRules | None = None
    """None leaves the backend's own network. One that cannot enforce the rules refuses them."""


@dataclass(frozen=True)
class Software:
    """What is installed on a desktop."""

    programs: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    """Python's, apart from the standard library."""
    blender: str = ""
    """Its major and minor version, if they can be told."""


@dataclass(frozen=True)
class ImageInfo:
    """Something that a desktop can be started from: an image, or a machine to attach to."""

    name: str
    detail: str
    capabilities: frozenset[Capability] = frozenset()
    size_bytes: int | None = None
    added_at: datetime | None = None
    problem: str = ""
    """Why it cannot be used, if so."""
    build: str = ""


@dataclass(frozen=True)
class Performed:
    text: str = "OK"
    cut_short: bool = False
    typed: int | None = None
    """How many characters of a `type` action arrived."""


@dataclass(frozen=True)
class Observation:
    image: Image
    webp: bytes
    """The same pixels, lossless."""
    settled: bool
    """False when the desktop was still reacting at the cap, or the wait was cancelled."""
    waited: float


@dataclass(frozen=True)
class Patch:
    x: int
    y: int
    image: Image


@dataclass(frozen=True)
class CommandResult:
    stdout: str
    stderr: str
    returncode: int


@dataclass(frozen=True)
class Seal:
    """What a sealed command may still take from the folders that the desktop's user can write."""

    programs: tuple[str, ...] = ()
    """If the system lacks one of these, the user's folder that has it goes last on the PATH."""
    runs_work: bool = False
    """It runs the user's programs, which may call each other: all such folders go last."""
    scripts: tuple[str, ...] = ()
    """File names of its own Python scripts. Any other script imports as it always would."""
    modules: tuple[str, ...] = ()
    """Python modules of the user's that may hide the system's."""
    libraries: tuple[str, ...] = ()
    """Those of the user's site-packages that the system's libraries may import."""
    start_up_files: bool = False
    """Whether a shell that it starts with `-l` or `-i` reads them."""
    environment: dict[str, str] = field(default_factory=dict)


class Tampering(NamedTuple):
    changed: Sequence[str] = ()
    """Files of the system's, and programs of the user's that bear their names."""
    programs_came_or_went: bool = False
    """In the system's folders, which takes sudo."""


@dataclass(frozen=True)
class GuestReply:
    status: int
    content_type: str
    body: bytes


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    ok: bool
    detail: str
    remedy: str = ""
    optional: bool = False
    """True when nothing that has been set up here depends on it."""


class ChangeFeed(Protocol):
    """One reader's view of the screen's changes. It may be read from another thread."""

    def read(self, timeout: float) -> list[Patch]:
        """The present pixels of whatever changed since the last read; empty after `timeout`."""

    def refresh(self) -> None:
        """Make the next read, or one now waiting, give the whole screen as one patch."""

    def close(self) -> None: ...


class Guest(Protocol):
    """The server inside a desktop. Its methods may also raise `GuestCommandError`.

    A command is an argument list, or a string: split like a shell's words, or, with `shell`,
    given to `/bin/sh -c`. A leading `~/` expands in arguments and paths.
    """

    def run(
        self, command: str | Sequence[str], *, shell: bool = False, timeout: float = 120
    ) -> CommandResult: ...

    def launch(self, command: str | Sequence[str], *, shell: bool = False) -> None:
        """Start a program without waiting for it."""

    def sealed(self, seal: Seal) -> "Guest":
        """The same guest, whose commands take their programs and modules from the system."""

    def tampering(
        self, programs: Sequence[str], modules: Sequence[str], seconds: float
    ) -> Tampering:
        """What was done in the last `seconds` to these programs and Python modules."""

    def put_file(self, path: str, content: bytes) -> None:
        """Write a file, creating its folders."""

    def get_file(self, path: str) -> bytes | None:
        """Read a file; None when there is none."""

    def open_file(self, path: str) -> None:
        """Open a file in its default program, and wait for a window that bears its name."""

    def activate_window(self, name: str, *, strict: bool = False, by_class: bool = False) -> bool:
        """Raise and focus a window; False when none matches."""

    def close_window(self, name: str, *, strict: bool = False, by_class: bool = False) -> bool:
        """Ask a window to close; False when none matches."""

    def request(
        self, method: str, path: str, body: bytes = b"", content_type: str = ""
    ) -> GuestReply:
        """Call a route of OSWorld's guest server, and give the reply whatever its status.

        The desktop's token is added. Deskcraft's own routes answer 404, so the caller need not
        be trusted with more than the desktop itself.
        """

    def connect(self, port: int) -> socket.socket:
        """Open a stream to a TCP port on the desktop's own loopback. The caller closes it."""


class Desktop(Protocol):
    """A connection to a running desktop."""

    @property
    def size(self) -> tuple[int, int]: ...

    @property
    def guest(self) -> Guest: ...

    def perform(
        self, action: Action, cancel: Event | None = None, *, pairs: bool = False
    ) -> Performed:
        """Do one action. Setting `cancel` cuts waits, held keys and typing short.

        Raises `InvalidActionError`, having done nothing, for an unknown key or a point off the
        screen. `screenshot` and `zoom` change nothing: the next observation serves them.
        A click waits until it cannot make a double click with the last one, unless it `pairs`.
        """

    def flush(self) -> None:
        """Wait until the display has taken all the input so far."""

    def observe(
        self, cancel: Event | None = None, *, pause: float | None = None, provisional: bool = False
    ) -> Observation:
        """See the screen once the desktop has finished reacting, or after a fixed `pause`.

        A `provisional` look does not wait for timers that have never drawn, and the screen is
        watched after it. Call `await_timers` and ask `observed_too_soon` before you act on it.
        """

    def await_timers(self, cancel: Event) -> None:
        """Wait until the timers that the last look passed over have fired, if they have not."""

    def observed_too_soon(self) -> bool:
        """Whether the last look was provisional, and has missed a result of the action."""

    def changes(self) -> ChangeFeed:
        """Follow the screen. The first read gives all of it."""

    def check_alive(self) -> None:
        """Raise `DesktopError` if the desktop is known to be gone. Does not block."""

    def close(self) -> None:
        """Disconnect. The desktop keeps running."""


class Backend(Protocol):
    """Makes desktops. The caller names each one, so it can record the name before the start."""

    def capabilities(self, image: str = "") -> frozenset[Capability]:
        """What a desktop started from this image can do."""

    def software(self, image: str = "") -> Software | None:
        """What is installed there. None if that is not known. Quick, and starts nothing."""

    def images(self) -> list[ImageInfo]:
        """What `DesktopSpec.image` may name. Quick, and starts nothing."""

    def room(self, spec: DesktopSpec) -> int | None:
        """How many more such desktops fit now. None if the backend sets no limit. Quick.

        Raises `DesktopError`, saying why, if no such desktop could ever start here.
        """

    def start(self, name: str, spec: DesktopSpec) -> Desktop:
        """Start a desktop that outlives this process. A failed start leaves nothing behind.

        Raises `NoRoomError` when the backend is full.
        """

    def attach(self, name: str) -> Desktop:
        """Connect to a running desktop, cut its earlier connection and release held keys."""

    def destroy(self, name: str) -> None:
        """End a desktop and remove its files. Safe to repeat, and on an unknown name."""

    def names(self) -> list[str]:
        """Every desktop that was started here and not destroyed, dead or alive."""

    def describe(self, name: str) -> dict[str, str]:
        """Facts for the record, such as the image's build. Empty for an unknown name."""

    def explain(self, name: str) -> str:
        """Why a desktop has stopped answering. Empty if the backend cannot tell."""

    def ending(self, name: str) -> Ending:
        """Of a desktop that has stopped answering. It may wait a few seconds for it to end."""

    def diagnose(self) -> list[Diagnosis]:
        """Say what works on this machine, and how to fix what does not."""

    def shut_down(self) -> None:
        """End the backend's own helper processes, unless a desktop needs them."""


@runtime_checkable
class Proxying(Protocol):
    """What a backend adds if it can enforce `NetworkRules`."""

    def requests(self, name: str, cursor: int) -> tuple[list[Request], int]:
        """What the desktop has asked for since `cursor`, which starts at 0, and the next cursor.

        Empty for a desktop that has no proxy. One call gives at most 64 KiB of the log.
        """


@runtime_checkable
class Checkpointing(Protocol):
    """What a backend adds for the images whose capabilities include `checkpoints`."""

    def checkpoint(self, name: str) -> str:
        """Save a desktop's memory and disk, and give the checkpoint's id. The desktop goes on.

        To stay in its budget, the backend may collect the checkpoints used longest ago.
        """

    def branch(self, checkpoint: str, name: str) -> Desktop:
        """Start a new desktop from a checkpoint, as `Backend.start` does from an image."""

    def discard(self, checkpoint: str) -> None:
        """Desktops that branched from it are not affected. Safe to repeat."""

    def collect(self, unused_seconds: float) -> None:
        """Discard the checkpoints that nothing has branched from for so long."""


@runtime_checkable
class Parking(Protocol):
    """What a backend adds for the images whose capabilities include `checkpoints`."""

    def park(self, name: str) -> None:
        """Save a desktop to disk, stop it and give its room back. If that fails, it goes on.

        `Backend.attach` starts it again, and raises `NoRoomError` when the backend is full.
        """
