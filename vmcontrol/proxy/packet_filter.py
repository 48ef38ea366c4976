"""A process that keeps a virtual machine with a route of its own to public addresses.

QEMU's user-mode network would carry a guest to the host's loopback, and has no switch against it.
So QEMU hands over every frame that the guest sends, and only those that come back go on. Without
this process nothing passes. It ends with QEMU, and runs under `python -S`.
"""

import fcntl
import os
import select
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path

from vmcontrol.network import refused_networks

_SENT, _PASSED = "frames-sent", "frames-passed"
_PIPE_BYTES = 2**20
# A pipe takes this much, with its length, whole or not at all.
_MAX_FRAME_BYTES = select.PIPE_BUF - 4
_ETHERNET_BYTES = 14
_ARP, _IPV4 = b"\x08\x06", b"\x08\x00"
# QEMU's own addresses. The first stands for the host's loopback.
_HOST, _DNS, _EVERYONE = map(socket.inet_aton, ("10.0.2.2", "10.0.2.3", "255.255.255.255"))
_DNS_PORT, _DHCP_PORT = 53, 67
_ACK_OR_RESET = 0x14
_FRAGMENT = 0x3FFF

Ranges = tuple[IPv4Network, ...]


def qemu_arguments(folder: Path, netdev: str) -> list[str]:
    arguments = []
    for name in (_SENT, _PASSED):
        arguments += ["-chardev", f"pipe,id={name},path={str(folder / name).replace(',', ',,')}"]
    ends = f"outdev={_SENT},indev={_PASSED}"
    return [*arguments, "-object", f"filter-redirector,id=filter,netdev={netdev},queue=rx,{ends}"]


@contextmanager
def filtering(folder: Path, own: Sequence[str]) -> Iterator[None]:
    """Start QEMU in this block. Afterwards the filter lasts as long as QEMU holds the pipes."""
    with ExitStack() as stack:

        def opened(name: str, flags: int) -> int:
            stack.callback(os.close, descriptor := os.open(folder / name, flags))
            with suppress(PermissionError):
                fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            return descriptor

        for name in (_SENT, _PASSED):
            os.mkfifo(folder / name, 0o600)
        opened(_SENT, os.O_RDWR)
        # setsid forks, so the filter is neither our child nor in our session.
        subprocess.run(
            ["setsid", "--fork", sys.executable, "-S", "-m", __name__, *map(str, refused(own))],
            stdin=opened(_SENT, os.O_RDONLY),
            stdout=opened(_PASSED, os.O_RDWR | os.O_NONBLOCK),
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath, "PYTHONPATH": str(Path(__file__).parents[2])},
            cwd="/",
        )
        yield


def refused(own: Sequence[str]) -> Ranges:
    return tuple(each for each in refused_networks([], own) if isinstance(each, IPv4Network))


def outside(ranges: Ranges) -> Callable[[bytes], bool]:
    return lru_cache(4096)(lambda address: not any(IPv4Address(address) in r for r in ranges))


def may_pass(frame: bytes, is_open: Callable[[bytes], bool]) -> bool:
    kind, packet = frame[_ETHERNET_BYTES - 2 : _ETHERNET_BYTES], frame[_ETHERNET_BYTES:]
    if kind != _IPV4 or len(packet) < 20:
        return kind == _ARP
    target, protocol = packet[16:20], packet[9]
    if is_open(target):
        return True
    segment = packet[4 * (packet[0] & 0xF) :]
    # A later fragment could rewrite the header that was judged.
    if int.from_bytes(packet[6:8]) & _FRAGMENT or len(segment) < 8:
        return False
    port = int.from_bytes(segment[2:4])
    if protocol == socket.IPPROTO_UDP:
        return (target, port) in ((_DNS, _DNS_PORT), (_HOST, _DHCP_PORT), (_EVERYONE, _DHCP_PORT))
    if protocol != socket.IPPROTO_TCP or len(segment) < 20:
        return False
    # The guest answers the host's connections, and opens none to it.
    is_answer = target == _HOST and bool(segment[13] & _ACK_OR_RESET)
    return is_answer or (target, port) == (_DNS, _DNS_PORT)


def main(ranges: Sequence[str]) -> None:
    is_open = outside(tuple(map(IPv4Network, ranges)))
    while length := sys.stdin.buffer.read(4):
        frame = sys.stdin.buffer.read(int.from_bytes(length))
        if len(frame) <= _MAX_FRAME_BYTES and may_pass(frame, is_open):
            # QEMU may be waiting for us to read, so a frame that does not fit is lost.
            with suppress(BlockingIOError):
                os.write(1, length + frame)


if __name__ == "__main__":
    main(sys.argv[1:])
