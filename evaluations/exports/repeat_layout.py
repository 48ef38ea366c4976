"""Laying trials out by agent and repeat, so that unlike ones never share a place."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from evaluations.exports.episodes import Episode
from evaluations.protocol import setups
from evaluations.protocol.setups import Setup


def names_of(found: Iterable[Setup]) -> dict[Setup, str]:
    """An agent keeps its plain name, unless it is here in several versions or conditions."""
    namesakes = defaultdict(list)
    for setup in found:
        namesakes[setup.agent].append(setup)
    return {key: name for each in namesakes.values() for key, name in setups.labels(each).items()}


class Repeat(NamedTuple):
    number: int
    suffix: str
    """Empty for the first task in its place, and such as `.v2` for a changed or another one."""


class Repeats:
    def __init__(self) -> None:
        self._seen: dict[Hashable, Counter[tuple[str, str]]] = defaultdict(Counter)

    def add(self, place: Hashable, episode: Episode) -> Repeat:
        task, seen = (episode.about["pack"], episode.counted.task_version), self._seen[place]
        seen[task] += 1
        variant = list(seen).index(task) + 1
        return Repeat(seen[task], f".v{variant}" if variant > 1 else "")
