"""The life of a desktop's proxy, as a backend sees it."""

import select
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from vmcontrol.errors import DesktopError
from vmcontrol.files import locked
from vmcontrol.interfaces import Diagnosis, NetworkRules, Request
from vmcontrol.network import check_entry
from vmcontrol.proxy import journal, squid
from vmcontrol.proxy.folder import GuestAddress, ProxyFolder, Settings

SYSTEM_HOSTS = Path("/etc/hosts")
_START_SECONDS = 90
_REMEDY = "scripts/run installs it, without starting its system service"


def needs_proxy(rules: NetworkRules | None) -> bool:
    return rules is not None and rules.mode != "none"


def check_rules(rules: NetworkRules | None) -> None:
    """Raise `DesktopError` if this host cannot enforce them."""
    if rules is None:
        return
    if rules.mode not in ("none", "allowlist", "open"):
        raise DesktopError(f"there is no network mode {rules.mode!r}")
    try:
        for entry in rules.allow:
            check_entry(entry)
    except ValueError as error:
        raise DesktopError(f"the allowlist cannot be used: {error}") from None
    if needs_proxy(rules) and not squid.program():
        raise DesktopError(f"network rules need Squid, which is not installed: {_REMEDY}")


def own_addresses() -> list[str]:
    """Even a public one leads to the host's services, past any firewall in front of it."""
    found = (each for card in psutil.net_if_addrs().values() for each in card)
    return [each.address for each in found if each.family in (socket.AF_INET, socket.AF_INET6)]


def diagnose() -> Diagnosis:
    found = squid.program()
    detail = found or "Squid is not installed, so no desktop can have an allowlist or open network"
    return Diagnosis("Network proxy", bool(found), detail, f"{_REMEDY}.", optional=True)


class Proxy:
    """Of the desktop whose folder is given. Most desktops have none, and then all is a no-op."""

    def __init__(self, desktop: Path) -> None:
        self._folder = ProxyFolder(desktop)

    @contextmanager
    def starting(
        self, rules: NetworkRules | None, hosts_file: Path
    ) -> Iterator[Callable[[GuestAddress], None]]:
        """It starts while the desktop does. Call what this gives once the desktop is up."""
        if rules is None or not needs_proxy(rules):
            yield lambda guest_address: None
            return
        absent = hosts_file == SYSTEM_HOSTS and not hosts_file.exists()
        hosts = "" if absent else hosts_file.read_text(errors="replace")
        self._folder.path.mkdir(mode=0o700)
        allow = list(map(check_entry, rules.allow))
        self._folder.save_settings(Settings(rules.mode, allow, hosts, own_addresses()))
        with self._spawn() as gateway:

            def connect(guest_address: GuestAddress) -> None:
                self._folder.save_guest_address(guest_address)
                _await_ready(gateway)

            yield connect

    def halt(self) -> None:
        """Until `revive`. Its log is kept."""
        if self._folder.guest_address():
            with locked(self._folder.desktop):
                self._end_processes()

    def revive(self, guest_address: GuestAddress | None = None) -> None:
        """While it is down, the desktop has no way out. A restored desktop has a new address."""
        if guest_address and self._folder.guest_address() not in (None, guest_address):
            self.halt()
            self._folder.save_guest_address(guest_address)
        if self._folder.guest_address() and not self._is_running():
            with suppress(FileNotFoundError), locked(self._folder.desktop):
                if self._folder.guest_address() and not self._is_running():
                    self._end_processes()
                    with self._spawn() as gateway:
                        _await_ready(gateway)

    def requests(self, cursor: int) -> tuple[list[Request], int]:
        try:
            self.revive()
            entries, cursor = journal.read(self._folder.journal, cursor)
        except (OSError, ValueError) as error:
            raise DesktopError(f"the proxy's log cannot be read: {error}") from error
        return [Request(*entry) for entry in entries], cursor

    def stop(self) -> None:
        with suppress(FileNotFoundError), locked(self._folder.path):
            self._end_processes()
            shutil.rmtree(self._folder.path)

    def _is_running(self) -> bool:
        processes = self._folder.processes()
        return bool(processes) and all(process.is_running() for process in processes)

    def _end_processes(self) -> None:
        for process in self._folder.processes():
            process.kill()
            process.wait()
        self._folder.free_shared_memory()

    def _spawn(self) -> "subprocess.Popen[bytes]":
        # setsid forks, so the gateway is neither our child nor in our session.
        module = [sys.executable, "-S", "-m", f"{__package__}.gateway"]
        return subprocess.Popen(
            ["setsid", "--fork", *module, str(self._folder.desktop), squid.program() or "squid"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={"PATH": squid.PATH, "PYTHONPATH": str(Path(__file__).parents[2])},
            cwd="/",
        )


def _await_ready(gateway: "subprocess.Popen[bytes]") -> None:
    assert gateway.stdin
    assert gateway.stdout
    with suppress(BrokenPipeError):
        gateway.stdin.write(b"\n")
    poller = select.poll()
    poller.register(gateway.stdout, select.POLLIN)
    said = b""
    while poller.poll(_START_SECONDS * 1000) and (more := gateway.stdout.read(4096)):
        said += more
    if not said.endswith(b"ready\n"):
        cause = said.decode(errors="replace").strip()[-600:] or "it gave no reason"
        raise DesktopError(f"the desktop's proxy did not start: {cause}")
