"""The host's record of one proxy. It lies in its desktop's folder."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from vmcontrol.files import write_whole
from vmcontrol.processes import Process


@dataclass(frozen=True)
class Settings:
    mode: str
    allow: list[str]
    hosts: str
    """The text of a hosts file."""
    own: list[str] = field(default_factory=list)
    """The host's addresses."""


@dataclass(frozen=True)
class GuestAddress:
    """A socket in the desktop's folder, or else a port on loopback."""

    socket_name: str = ""
    port: int = 0
    token: str = ""


class ProxyFolder:
    def __init__(self, desktop: Path) -> None:
        self.desktop = desktop
        self.path = desktop / "proxy"
        self.journal = self.path / "requests"
        self.service = "deskcraft" + hashlib.sha256(bytes(desktop)).hexdigest()[:16]
        """Squid names its shared memory after this."""

    def save_settings(self, settings: Settings) -> None:
        write_whole(self.path / "settings.json", json.dumps(asdict(settings)))

    def settings(self) -> Settings:
        return Settings(**json.loads((self.path / "settings.json").read_text()))

    def save_guest_address(self, guest_address: GuestAddress) -> None:
        write_whole(self.path / "way-in.json", json.dumps(asdict(guest_address)))

    def guest_address(self) -> GuestAddress | None:
        try:
            return GuestAddress(**json.loads((self.path / "way-in.json").read_text()))
        except FileNotFoundError:
            return None

    def record(self, processes: list[Process]) -> None:
        write_whole(self.path / "processes.json", json.dumps(list(map(asdict, processes))))

    def processes(self) -> list[Process]:
        try:
            rows = json.loads((self.path / "processes.json").read_text())
        except (FileNotFoundError, json.JSONDecodeError):  # A power cut can leave it empty.
            return []
        return [Process(**fields) for fields in rows]

    def free_shared_memory(self) -> None:
        """A Squid that is killed would leave it behind. A lone one needs no name for it."""
        for path in Path("/dev/shm").glob(f"{self.service}-*"):
            path.unlink(missing_ok=True)
