"""Which Blender saved a file, from its header."""

import re
import zlib

import zstandard

HEAD_BYTES = 2**18
"""Enough for the first block of a compressed file."""

_HEADER = re.compile(rb"BLENDER(?:[_-][vV](\d)(\d\d)|17-01v(\d\d)(\d\d))")
_HEADER_BYTES = 17


def blender_version(head: bytes) -> tuple[int, int] | None:
    """None if `head` is not the start of a Blender file."""
    try:
        if head.startswith(b"\x1f\x8b"):
            head = zlib.decompressobj(wbits=31).decompress(head, _HEADER_BYTES)
        elif head.startswith(zstandard.FRAME_HEADER):
            head = zstandard.ZstdDecompressor().stream_reader(head).read(_HEADER_BYTES)
    except (zlib.error, zstandard.ZstdError):
        return None
    if not (found := _HEADER.match(head)):
        return None
    major, minor = filter(None, found.groups())
    return int(major), int(minor)
