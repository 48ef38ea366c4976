"""Where a task's downloads may come from. Every process sets it, and few load the checks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, cast, get_args

Reach = Literal["off", "public", "any"]


@dataclass(frozen=True)
class Policy:
    reach: Reach = "public"
    cache: Path | None = None
    stored: Callable[[str], bytes | None] = lambda url: None
    """Gives what was fetched ahead."""


current = Policy()


def configure(policy: Policy) -> None:
    """Set, for this process, where downloads may come from and where they are kept."""
    global current
    current = policy


def allow(reach: str) -> None:
    """Change only where they may come from. Raises `ValueError`."""
    if reach not in get_args(Reach):
        raise ValueError(f"DESKCRAFT_DOWNLOADS must be one of {', '.join(get_args(Reach))}")
    configure(replace(current, reach=cast(Reach, reach)))
