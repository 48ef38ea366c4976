"""Frames of several MiB leave holes in the heap, which glibc would keep for good."""

import ctypes

OBSERVATIONS_BETWEEN_TRIMS = 25
"""Having glibc map each frame anew also stops the growth, but slows every step down."""

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


def give_back() -> None:
    if _trim:
        _trim(0)
