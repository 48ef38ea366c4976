import os
import socket
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.desktops.probing import SMALL, eventually, shell
from tests.support.desktops.vm_checks import ON_REAL_GUESTS
from tests.support.vms import cleared, libvirt_backend
from vmcontrol.backends.libvirt import forwarded_port
from vmcontrol.backends.libvirt.machine import MachineFolder
from vmcontrol.guest.transport import exchange
from vmcontrol.proxy import packet_filter

pytestmark = ON_REAL_GUESTS

# In QEMU's user-mode network, this address stands for the host's loopback.
HOST = "10.0.2.2"
# As a registered image asks for its address. QEMU itself answers.
DHCP = """
import socket
s = socket.socket(type=socket.SOCK_DGRAM)
s.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
s.bind(("", 68))
s.settimeout(30)
discover = bytes([1, 1, 6]).ljust(236, b"\\0") + bytes([99, 130, 83, 99, 53, 1, 1, 255])
s.sendto(discover.ljust(548, b"\\0"), ("255.255.255.255", 67))
print(socket.inet_ntoa(s.recv(999)[16:20]))
"""


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    state_dir = tmp_path_factory.mktemp("vms")
    with cleared(libvirt_backend(state_dir)) as backend:
        desktops = [backend.start(name, SMALL) for name in ("one", "two")]
        yield desktops[0], *(MachineFolder(state_dir / name).load() for name in ("one", "two"))


@pytest.fixture
def listeners():
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(("127.0.0.1", 0))
        tcp.settimeout(2)
        udp.settimeout(2)
        yield tcp, udp


def connects(desktop, port):
    return (
        desktop.guest.run(["timeout", "8", "bash", "-c", f": </dev/tcp/{HOST}/{port}"]).returncode
        == 0
    )


def send_datagram(desktop, listener):
    desktop.guest.run(["bash", "-c", f"echo hello >/dev/udp/{HOST}/{listener.getsockname()[1]}"])


def test_a_guest_reaches_neither_the_host_nor_another_guest(pair, listeners):
    desktop, _, other = pair
    tcp, udp = listeners
    assert shell(desktop, "ip route show default") == ""
    shell(desktop, f"sudo ip route add default via {HOST}")
    assert not connects(desktop, tcp.getsockname()[1])
    assert not connects(desktop, other.port)
    send_datagram(desktop, udp)
    for receive in (tcp.accept, lambda: udp.recv(99)):
        with pytest.raises(TimeoutError):
            receive()


def test_a_network_does_not_open_the_hosts_loopback(make_backend, listeners, monkeypatch, tmp_path):
    tcp, udp = listeners
    backend = make_backend(network=True)
    assert "network" in backend.capabilities()
    desktop = backend.start("routed", SMALL)
    assert HOST in shell(desktop, "ip route show default")
    assert not connects(desktop, tcp.getsockname()[1])
    send_datagram(desktop, udp)
    for receive in (tcp.accept, lambda: udp.recv(99)):
        with pytest.raises(TimeoutError):
            receive()
    assert desktop.guest.run(["sudo", "python3", "-c", DHCP]).stdout == "10.0.2.15\n"
    content = os.urandom(2**22)
    desktop.guest.put_file("~/large", content)
    assert desktop.guest.get_file("~/large") == content
    backend.park("routed")
    eventually(lambda: not filters(tmp_path))
    assert not connects(backend.attach("routed"), tcp.getsockname()[1])
    assert len(filters(tmp_path)) == 1
    backend.destroy("routed")
    eventually(lambda: not filters(tmp_path))

    # The same attempts succeed where our listeners count as public.
    monkeypatch.setattr(packet_filter, "refused", lambda own: ())
    desktop = backend.start("open", SMALL)
    assert connects(desktop, tcp.getsockname()[1])
    send_datagram(desktop, udp)
    assert udp.recv(99) == b"hello\n"


def filters(folder):
    found = []
    for process in psutil.process_iter(["cmdline"]):
        with suppress(OSError):
            if packet_filter.__name__ in (process.info["cmdline"] or []):
                found.append(Path(f"/proc/{process.pid}/fd/0").readlink())
    return [pipe for pipe in found if pipe.is_relative_to(folder)]


@pytest.mark.parametrize("path", ["/execute", "/file", "/refresh", "/screen", "/activity", "/none"])
def test_no_route_answers_without_the_desktops_own_token(pair, path):
    _, machine, other = pair
    body = None if path in ("/screen", "/activity") else ("application/json", b"{}")
    for token in ("", "wrong", other.token, machine.token[:-1]):
        reply = exchange(
            lambda: forwarded_port.connect(machine),
            path,
            body,
            seconds=30,
            max_bytes=999,
            token=token,
        )
        assert reply[0] == 401
    assert forwarded_port.answers(machine, 30)


def test_the_forwarded_port_is_on_loopback_alone(pair):
    port = f":{pair[1].port:04X}"
    with open("/proc/net/tcp") as table:  # noqa: PTH123
        rows = [row.split() for row in table]
    assert [row[1] for row in rows if row[1].endswith(port) and row[3] == "0A"] == [
        f"0100007F{port}"
    ]
