import socket
import struct

import pytest

from tests.support.desktops.rfb_bytes import GREETING, SIZE, header, update
from vmcontrol.rfb import messages
from vmcontrol.rfb.connection import Connection

CORNER = update(header(0, 0, 1, 1) + bytes(4))
CHANGES = messages.update_request(*SIZE, incremental=True)


@pytest.fixture
def server():
    """The server's end of a connection that has had its first update."""
    ours, theirs = socket.socketpair()
    theirs.settimeout(10)
    theirs.sendall(GREETING + struct.pack("!HH16xI", *SIZE, 0) + CORNER)
    connection = Connection(ours)
    assert theirs.recv(4096).endswith(CHANGES)
    yield theirs
    connection.close()
    theirs.close()


def requests(server, count):
    with server.makefile("rb", buffering=0) as stream:
        return [stream.read(len(CHANGES)) for _ in range(count)]


def test_the_next_update_is_asked_for_before_this_one_ends(server):
    server.sendall(CORNER[:-1])
    assert requests(server, 1) == [CHANGES]


def test_a_bell_asks_for_nothing_and_a_resize_for_the_whole_screen(server):
    server.sendall(b"\2" + update(header(0, 0, 50, 40, messages.DESKTOP_SIZE)))
    assert requests(server, 2) == [CHANGES, messages.update_request(50, 40, incremental=False)]
    server.sendall(CORNER)
    assert requests(server, 1) == [messages.update_request(50, 40, incremental=True)]
