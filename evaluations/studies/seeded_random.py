"""Choices that look random, and come out the same from the same seed."""

import hashlib
import json


def draw(*parts: int | str) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(parts).encode()).digest()[:8])
