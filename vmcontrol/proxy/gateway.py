"""A process that runs one desktop's Squid, and carries the desktop's connections to it.

It decides nothing, and reads none of what it carries. It ends with Squid, and Squid with it.
It runs under `python -S`, so nothing that it imports may need an installed package.
"""

import os
import pwd
import secrets
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from vmcontrol.files import locked, opened
from vmcontrol.guest.handover import ask_for_stream
from vmcontrol.guest.server import streams
from vmcontrol.guest.server.limits import EGRESS_WAIT_SECONDS
from vmcontrol.processes import Process
from vmcontrol.proxy import squid
from vmcontrol.proxy.folder import GuestAddress, ProxyFolder
from vmcontrol.proxy.journal import Journal

_MAX_CONNECTIONS = 256
_START_SECONDS = 30
_RETRY_SECONDS = 0.2

Address = tuple[str, int]


def main(desktop: str, program: str) -> None:
    folder = ProxyFolder(Path(desktop))
    address = _free_address()
    with locked(folder.path):
        if any(process.is_running() for process in folder.processes()):
            sys.exit("it is running already")
        folder.record([Process.find(os.getpid())])
        server = _start_squid(program, folder, address)
        folder.record([Process.find(server.pid), Process.find(os.getpid())])
    try:
        _await_squid(server, address)
    finally:
        folder.free_shared_memory()
    # The host speaks once the desktop is up. If it died first, there is nothing to serve.
    if not os.read(0, 1) or not (guest_address := folder.guest_address()):
        return
    threading.Thread(target=_carry, args=(folder, guest_address, address), daemon=True).start()
    print("ready", flush=True)
    with Path(os.devnull).open("r+") as null:
        for stream in range(3):
            os.dup2(null.fileno(), stream)
    assert server.stdout
    journal = Journal(folder.journal)
    for line in server.stdout:
        with suppress(OSError):  # A full disk must not take the network away.
            journal.add(line.decode(errors="replace"))


def _free_address() -> Address:
    """Of its own, so that no other program takes the port before Squid does."""
    host = ".".join(["127", *(str(1 + secrets.randbelow(254)) for _ in range(3))])
    with socket.create_server((host, 0)) as probe:
        return host, probe.getsockname()[1]


def _start_squid(program: str, folder: ProxyFolder, address: Address) -> "subprocess.Popen[bytes]":
    """It gets its files as descriptors, since its account may not enter our folders."""
    settings = folder.settings()
    hosts = _in_memory(settings.hosts)
    hosts_file = f"/proc/self/fd/{hosts}"
    text = squid.configuration(settings.mode, settings.allow, address, hosts_file, settings.own)
    configuration = _in_memory(text)
    options = ["-N", "-n", folder.service, "-f", f"/proc/self/fd/{configuration}"]
    log, log_writer = os.pipe()
    os.fchmod(log_writer, 0o622)
    server = subprocess.Popen(
        ["setpriv", "--pdeathsig", "KILL", program, *options],
        stdin=subprocess.DEVNULL,
        stdout=log_writer,
        stderr=log_writer,
        pass_fds=[hosts, configuration],
        env={"PATH": squid.PATH},
        **_account(),
    )
    os.close(log_writer)
    server.stdout = os.fdopen(log, "rb")
    return server


def _in_memory(text: str) -> int:
    descriptor = os.memfd_create("proxy")
    os.pwrite(descriptor, text.encode(), 0)
    return descriptor


def _account() -> dict[str, Any]:
    if os.geteuid() != 0:
        return {}
    try:
        user = pwd.getpwnam("proxy")
    except KeyError:
        user = pwd.getpwnam("nobody")
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}


def _await_squid(server: "subprocess.Popen[bytes]", address: Address) -> None:
    assert server.stdout
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), _reach_squid(address):
            return
        time.sleep(0.01)
    server.kill()
    said = server.stdout.read().decode(errors="replace").strip()[-500:]
    sys.exit(f"Squid ended with status {server.wait()}: {said or 'it gave no reason'}")


def _reach_squid(address: Address) -> socket.socket:
    channel = socket.create_connection(address, source_address=(address[0], 0))
    channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return channel


def _carry(folder: ProxyFolder, guest_address: GuestAddress, address: Address) -> None:
    slots = threading.Semaphore(_MAX_CONNECTIONS)

    def relay(program: socket.socket) -> None:
        with program, suppress(OSError):
            streams.join(program, _reach_squid(address))
        slots.release()

    while folder.path.exists():
        slots.acquire()
        try:
            threading.Thread(
                target=relay, args=(_fetch(folder, guest_address),), daemon=True
            ).start()
        except (OSError, RuntimeError):  # No program called, or the desktop is paused or gone.
            slots.release()
            time.sleep(_RETRY_SECONDS)
    os._exit(0)


def _fetch(folder: ProxyFolder, guest_address: GuestAddress) -> socket.socket:
    """Wait for a program's connection."""
    channel = socket.socket(socket.AF_UNIX if guest_address.socket_name else socket.AF_INET)
    try:
        channel.settimeout(2 * EGRESS_WAIT_SECONDS)
        if guest_address.socket_name:
            with opened(folder.desktop) as descriptor:
                channel.connect(f"/proc/self/fd/{descriptor}/{guest_address.socket_name}")
        else:
            channel.connect(("127.0.0.1", guest_address.port))
            channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if not ask_for_stream(channel, "/egress", guest_address.token):
            raise ConnectionError("no connection was handed over")
        channel.settimeout(None)
    except BaseException:
        channel.close()
        raise
    return channel


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        sys.exit(str(error))
