"""One lasting connection to a screen."""

import contextlib
import socket
import struct
import threading

from vmcontrol.errors import DesktopError
from vmcontrol.rfb import messages
from vmcontrol.rfb.framebuffer import Framebuffer
from vmcontrol.rfb.tight import TightDecoder

_ANSWER_SECONDS = 30


class Connection:
    """Keeps `framebuffer` up to date from a thread of its own, and sends input."""

    def __init__(
        self, channel: socket.socket, *, password: str = "", compressed: bool = False
    ) -> None:
        self._tight = TightDecoder() if compressed else None
        self._channel = channel
        self._stream = channel.makefile("rb")
        self._write_lock = threading.Lock()
        self._corner_received = False
        self.takes_scan_codes = False
        try:
            channel.settimeout(_ANSWER_SECONDS)
            size = messages.handshake(
                self._read, self.send, password=password, compressed=compressed
            )
            # From here on a silent screen is normal, but one that does not read is not.
            channel.settimeout(None)
            timeval = struct.pack("ll", _ANSWER_SECONDS, 0)
            channel.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, timeval)
            self.send(messages.update_request(*size, incremental=False))
        except BaseException:
            self._stream.close()
            channel.close()
            raise
        self.framebuffer = Framebuffer(size)
        self._reader = threading.Thread(target=self._follow, name="rfb", daemon=True)
        self._reader.start()
        try:
            self._await_corner()
        except BaseException:
            self.close()
            raise

    def send(self, data: bytes) -> None:
        try:
            with self._write_lock:
                self._channel.sendall(data)
        except OSError as error:
            raise DesktopError(f"the desktop's screen is gone: {error}") from error

    def sync(self) -> None:
        """Wait until the server has taken all input, and we have all that it had drawn.

        The protocol has no ping, so this asks for the corner pixel.
        """
        self.framebuffer.check_alive()
        self._corner_received = False
        self.send(messages.update_request(1, 1, incremental=False))
        self._await_corner()

    def close(self) -> None:
        self.framebuffer.end("the connection to the desktop is closed")
        with contextlib.suppress(OSError):
            self._channel.shutdown(socket.SHUT_RDWR)
        self._reader.join()

    def _await_corner(self) -> None:
        if not self.framebuffer.wait_for(lambda: self._corner_received, _ANSWER_SECONDS):
            raise DesktopError(f"the desktop's screen did not answer in {_ANSWER_SECONDS} s")

    def _read(self, count: int) -> bytes:
        try:
            data = self._stream.read(count)
        except OSError as error:
            raise DesktopError(f"the desktop's screen is gone: {error}") from error
        if len(data) < count:
            raise DesktopError("the desktop has ended, or another connection took it over")
        return data

    def _ask(self) -> None:
        """Asking early wakes TigerVNC, which would else hold a long update's end for a frame."""
        self.send(messages.update_request(*self.framebuffer.size, incremental=True))

    def _follow(self) -> None:
        cause = "reading the desktop's screen failed"
        try:
            while True:
                size = self.framebuffer.size
                update = messages.read_update(self._read, size, self._tight, on_start=self._ask)
                if update.size != size:
                    self.send(messages.update_request(*update.size, incremental=False))
                self.takes_scan_codes |= update.takes_scan_codes
                with self.framebuffer.changed:
                    self.framebuffer.apply(update)
                    self._corner_received |= any(r.x == r.y == 0 for r in update.rectangles)
        except DesktopError as error:
            cause = str(error)
        finally:
            self.framebuffer.end(cause)
            self._stream.close()
            with self._write_lock:
                self._channel.close()
