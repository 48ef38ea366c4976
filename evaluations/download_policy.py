"""Where a task's downloads may come from. Every process sets it, and few load the checks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Reach = Literal["off", "public", "any"]


@dataclass(frozen=True)
class Policy:
    reach: Reach = "public"
    cache: Path | None = None


current = Policy()


def configure(policy: Policy) -> None:
    """Set, for this process, where downloads may come from and where they are kept."""
    global current
    current = policy
