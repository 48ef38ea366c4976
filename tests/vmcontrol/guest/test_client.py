"""The client against a guest that has been taken over."""

import contextlib
import socket
import threading
import time

import pytest

from vmcontrol.errors import DesktopError
from vmcontrol.guest.client import GuestClient
from vmcontrol.guest.transport import exchange


def answering(chunks, gap=0):
    def serve(channel):
        with channel, contextlib.suppress(OSError):
            channel.recv(65536)
            for chunk in chunks:
                channel.sendall(chunk)
                time.sleep(gap)
            channel.shutdown(socket.SHUT_WR)
            while channel.recv(65536):
                pass

    def connect():
        ours, theirs = socket.socketpair()
        threading.Thread(target=serve, args=(theirs,)).start()
        return ours

    return connect


def reply(body):
    return b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


@pytest.mark.parametrize(
    "answer",
    [
        b"",
        b"nonsense\r\n\r\n",
        b"HTTP/1.0 200 OK\r\nContent-Length: 99999999999\r\n\r\n",
        b"HTTP/1.0 200 OK\r\nContent-Length: -1\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nffffffffff\r\n",
        b"HTTP/1.0 200 OK\r\nContent-Length: 50\r\n\r\nshort",
        reply(b'{"output": 1}'),
        reply(b"[" * 100_000),
    ],
    ids=["none", "not HTTP", "huge", "negative", "chunked", "cut", "wrong shape", "deep"],
)
def test_a_bad_reply_is_a_desktop_error(answer):
    with pytest.raises(DesktopError):
        GuestClient(answering([answer])).run("true")


def test_a_trickled_reply_cannot_outlast_the_deadline():
    trickle = answering([bytes([byte]) for byte in reply(b"x" * 100)], gap=0.02)
    with pytest.raises(DesktopError, match="timed out"):
        exchange(trickle, "/activity", None, seconds=0.2, max_bytes=1000)


def test_the_guest_cannot_claim_more_typing_than_it_was_given():
    assert GuestClient(answering([reply(b'{"typed": 999}')])).type_some("abc") == 3
