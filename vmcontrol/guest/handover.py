"""Turns a connection to the guest server into a plain stream. The proxy's gateway imports this."""

import socket

from vmcontrol.guest.server.limits import HANDED_OVER


def ask_for_stream(channel: socket.socket, path: str, token: str) -> bool:
    """Whether our own guest server has made the connection a plain stream. None of that is read."""
    channel.sendall(f"GET {path} HTTP/1.1\r\nAuthorization: Bearer {token}\r\n\r\n".encode())
    reply = b""
    while len(reply) < len(HANDED_OVER) and (more := channel.recv(len(HANDED_OVER) - len(reply))):
        reply += more
    return reply == HANDED_OVER
