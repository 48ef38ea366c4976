"""What came of an import."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from evaluations.imports.errors import BadResultError, first_cause
from evaluations.text import storable

MOST_LISTED = 1000

Progress = Callable[[int, int], None]
"""Is told how many of how many results are done."""


@dataclass
class Report:
    """Each result is `imported`, `changed`, `already_stored` or `refused`."""

    name: str = ""
    replaces: str = ""
    """When the import of this name was made, if there was one."""
    format: str = ""
    study: str = ""
    imported: int = 0
    changed: int = 0
    already_stored: int = 0
    refused: int = 0
    removed: int = 0
    """The sessions that the import had, and has no longer."""
    set_aside: int = 0
    """Of those, how many are kept out of the results because people here have judged them."""
    without_task: int = 0
    """How many of its sessions have only a placeholder for their task."""
    judgements: int = 0
    """The ratings, rulings, known answers, comparisons and re-checks that were added."""
    agents: dict[str, Counter[str]] = field(default_factory=dict)
    """Each one's outcomes in this import."""
    agents_before: dict[str, Counter[str]] = field(default_factory=dict)
    changes: list[dict[str, str]] = field(default_factory=list)
    problems: list[dict[str, str]] = field(default_factory=list)
    warnings: list[dict[str, str]] = field(default_factory=list)

    @property
    def good(self) -> int:
        return self.imported + self.changed + self.already_stored

    @contextmanager
    def attempt(self, place: str) -> Iterator[None]:
        """A bad result is noted, and the import goes on."""
        try:
            yield
        except BadResultError as error:
            self._refuse(place, str(error))
        except ValidationError as error:
            self._refuse(place, first_cause(error))
        except RecursionError:
            self._refuse(place, "its values are nested too deeply")

    def warn(self, place: str, cause: str) -> None:
        _list(self.warnings, place, cause)

    def note_change(self, place: str, cause: str) -> None:
        _list(self.changes, place, cause)

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {
            key: {name: dict(each) for name, each in getattr(self, key).items()}
            for key in ("agents", "agents_before")
        }

    def _refuse(self, place: str, cause: str) -> None:
        self.refused += 1
        _list(self.problems, place, cause)


def _list(entries: list[dict[str, str]], place: str, cause: str) -> None:
    if len(entries) < MOST_LISTED:
        entries.append({"place": storable(place)[-300:], "cause": storable(cause)[:600]})
