"""Playing one session: fetching each observation, and posting the step that a player gives."""

import logging
import time
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from functools import partial
from threading import Event, Thread
from typing import Any, Protocol, TypeVar, runtime_checkable

from deskcraft.refusal import Refused
from deskcraft.serving.client import Client, StaleError, UnreachableError
from evaluations.agents.base import CutShortError

logger = logging.getLogger(__name__)

LONG_POLL_SECONDS = 25
POLL_SECONDS = 0.1
OUTAGE_SECONDS = 600
"""A session survives a restart of the web server, so its player waits for one."""

_Result = TypeVar("_Result")


class Player(Protocol):
    wants: Collection[str]
    """The optional fields that it needs in every observation."""

    def decide(self, observation: dict[str, Any], cancel: Event) -> dict[str, Any]:
        """A step's body, less `observation`.

        It may raise `FieldNeededError`, or `CutShortError` once `cancel` is set. That happens
        when a later observation has replaced this one, or the session is over.
        """

    def close(self) -> None:
        """It may be called twice."""


@runtime_checkable
class Speller(Protocol):
    """A player that may be able to write a person's actions as its model would have."""

    can_spell: bool

    def spell(self, actions: list[dict[str, Any]], screen: tuple[int, int]) -> Any:
        """The reply, or None. It is called from another thread than `decide`."""


class FieldNeededError(Exception):
    """The player asks to be given the same observation again, with this optional field."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.name = name


def play(client: Client, player: Player, stop: Event) -> None:
    """Play until the session has ended or `stop` is set, and close the player."""
    over = Event()
    with closing(player):
        try:
            if isinstance(player, Speller) and player.can_spell:
                Thread(target=_spell, args=(client, player, over), daemon=True).start()
            coming = _Fetch(client, player.wants, 0, (stop, over))
            while observation := coming.result():
                # Asked for now, so that the player hears at once if this one is replaced.
                coming = _Fetch(client, player.wants, observation["observation"], (stop, over))
                with suppress(CutShortError, StaleError):
                    step = _decide(client, player, observation, coming.done)
                    _post(client, observation["observation"], step, stop)
        finally:
            over.set()


def _decide(
    client: Client, player: Player, observation: dict[str, Any], cancel: Event
) -> dict[str, Any]:
    number = observation["observation"]
    while True:
        try:
            return player.decide(observation, cancel)
        except FieldNeededError as needed:
            fuller = _Fetch(client, [needed.name], number - 1, (cancel,)).result()
            if not fuller or fuller["observation"] != number:
                raise CutShortError from None
            observation = {**observation, needed.name: fuller[needed.name]}


def _spell(client: Client, speller: Speller, over: Event) -> None:
    asked: dict[str, Any] = {}
    try:
        while asked.get("status") != "ended":
            asked = _patiently(lambda: client.wanted_spellings(LONG_POLL_SECONDS), over)
            if asked["status"] == "ready":
                screen = asked["screen"]["width"], asked["screen"]["height"]
                given = [{"actions": a, "reply": speller.spell(a, screen)} for a in asked["wanted"]]
                _patiently(partial(client.send_spellings, given), over)
    except CutShortError:
        pass
    except (Refused, UnreachableError) as error:
        logger.warning("No more of this session's actions will be spelled: %s", error.message)


def _post(client: Client, number: int, step: dict[str, Any], stop: Event) -> None:
    try:
        _patiently(lambda: client.send({"watch": True, **step, "observation": number}), stop)
    except StaleError:
        raise
    except Refused as refusal:
        if "exchange" in step:
            logger.warning("A step is sent without its exchange: %s", refusal.message)
            return _post(client, number, {k: v for k, v in step.items() if k != "exchange"}, stop)
        # Otherwise the session would wait for this step until its time ran out.
        error = f"The agent's step was refused: {refusal.message}"
        _patiently(lambda: client.send({"observation": number, "error": error}), stop)


def _patiently(request: Callable[[], _Result], stop: Event) -> _Result:
    deadline = time.monotonic() + OUTAGE_SECONDS
    while not stop.is_set():
        try:
            return request()
        except UnreachableError:
            if time.monotonic() > deadline:
                raise
    raise CutShortError


class _Fetch:
    """Waits in the background for the first observation whose number is above `after`."""

    def __init__(
        self, client: Client, wants: Collection[str], after: int, stops: Collection[Event]
    ) -> None:
        self.done = Event()
        self._observation: dict[str, Any] | None = None
        self._error: Exception | None = None
        Thread(target=self._fetch, args=(client, wants, after), daemon=True).start()
        Thread(target=self._end_on, args=(stops,), daemon=True).start()

    def result(self) -> dict[str, Any] | None:
        """None if the session has ended, or a stop was set."""
        self.done.wait()
        if self._error:
            raise self._error
        return self._observation

    def _fetch(self, client: Client, wants: Collection[str], after: int) -> None:
        try:
            answer: dict[str, Any] = {}
            while answer.get("status") not in ("ready", "ended"):
                answer = _patiently(
                    lambda: client.observation(LONG_POLL_SECONDS, wants, after), self.done
                )
            self._observation = answer if answer["status"] == "ready" else None
        except CutShortError:
            pass
        except Exception as error:  # noqa: BLE001 (raised by `result`)
            self._error = error
        self.done.set()

    def _end_on(self, stops: Collection[Event]) -> None:
        while not self.done.wait(POLL_SECONDS):
            if any(stop.is_set() for stop in stops):
                self.done.set()
