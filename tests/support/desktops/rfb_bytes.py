"""What an RFB server sends."""

import struct

from vmcontrol.rfb import messages

SIZE = (96, 64)
GREETING = b"RFB 003.008\n\x01\x01\0\0\0\0"


def header(x, y, width, height, encoding=messages.RAW):
    return struct.pack("!HHHHi", x, y, width, height, encoding)


def update(*parts):
    return struct.pack("!BxH", 0, len(parts)) + b"".join(parts)
