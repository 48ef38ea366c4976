"""Chance that a study's seed fixes."""

import hashlib
import json


def draw(*parts: int | str) -> int:
    """A number that looks random, and comes out the same from the same parts."""
    return int.from_bytes(hashlib.sha256(json.dumps(parts).encode()).digest()[:8])
