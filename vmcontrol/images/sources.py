"""Where a build may get what it installs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Sources:
    mirrors: str = ""
    """A Debian mirror's address, and perhaps that of its security updates after it."""
    supplied: Mapping[str, Path] = field(default_factory=dict)
    """Files to use in place of the recipe's downloads of those names."""
    may_download: bool = True
    """Whether a recipe's `url` may be fetched. Package registries are asked either way."""
