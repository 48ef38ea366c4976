"""The host's record of one machine: its settings, who has it, and how its last start went."""

from pathlib import Path
from uuid import UUID, uuid4

from pydantic import BaseModel, Field, ValidationError

from vmcontrol.backends.attach.machine import Machine
from vmcontrol.errors import DesktopError
from vmcontrol.files import write_whole
from vmcontrol.processes import Process


class Lease(BaseModel):
    desktop: str
    key: UUID = Field(default_factory=uuid4)
    """Tells apart two desktops that had one name."""
    ready: bool = False
    """False until the machine has been reset and has answered."""
    tester: Process | None = None
    """Set if the machine is borrowed outside any session. That lease ends with this process."""


class MachineFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.name
        self._settings = path / "machine.json"
        self._lease = path / "lease.json"
        self._failure = path / "failure.txt"

    def load(self) -> Machine:
        try:
            stored = Machine.model_validate_json(self._settings.read_bytes())
        except (OSError, ValidationError):
            raise DesktopError(
                f"the record of the machine {self.name!r} is damaged: remove it and add it again"
            ) from None
        return stored.model_copy(update={"name": self.name})

    def save(self, machine: Machine) -> None:
        write_whole(self._settings, machine.model_dump_json(indent=2))

    def lease(self) -> Lease | None:
        try:
            lease = Lease.model_validate_json(self._lease.read_bytes())
        except (FileNotFoundError, ValidationError):  # A power cut can leave it empty.
            return None
        return None if lease.tester and not lease.tester.is_running() else lease

    def grant(self, lease: Lease) -> None:
        write_whole(self._lease, lease.model_dump_json())

    def release(self) -> None:
        self._lease.unlink(missing_ok=True)

    def holds(self, lease: Lease) -> bool:
        return (present := self.lease()) is not None and present.key == lease.key

    def require(self, lease: Lease) -> None:
        if not self.holds(lease):
            raise DesktopError(f"the desktop {lease.desktop!r} has been destroyed")

    def failure(self) -> str:
        try:
            return self._failure.read_text()
        except FileNotFoundError:
            return ""

    def note_failure(self, cause: str) -> None:
        write_whole(self._failure, cause)
