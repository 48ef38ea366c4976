"""Loading code quickly."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_SEARCHES = 50_000


@contextmanager
def loading() -> Iterator[None]:
    """Loading makes objects that last, so looking for garbage among them is wasted time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        # More is loaded later, and the interpreter would search it all again as it exits.
        gc.set_threshold(_OBJECTS_BETWEEN_SEARCHES)
        atexit.register(gc.freeze)
        gc.enable()
