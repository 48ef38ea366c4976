"""Serving an agent as a pool: heartbeats, and a thread for each session that they bring."""

import secrets
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Semaphore, Thread
from typing import NamedTuple

import click

from deskcraft.refusal import Refused, printable
from deskcraft.serving.client import Client, UnreachableError
from deskcraft.serving.offers import Offer
from deskcraft.serving.pool_client import LONGEST_WAIT_SECONDS, NotASiteError, PoolClient
from deskcraft.serving.session import play
from evaluations.agents.base import AgentError
from evaluations.text import counted, storable

RETRY_SECONDS = 1
CLOSING_SECONDS = 10
"""For the players together, once they are told to stop."""


class _Playing(NamedTuple):
    thread: Thread
    stop: Event


class PoolServer:
    def __init__(
        self, site: str, token: str, offer: Offer, slots: int, report: Callable[[str], None]
    ) -> None:
        self._client, self._id = PoolClient(site, token), secrets.token_hex(16)
        self._offer, self._slots, self._report = offer, slots, report
        # The site frees a slot a moment before the session's player has closed.
        self._players = Semaphore(slots)
        self._sessions: dict[str, _Playing] = {}
        self._given_up: dict[str, str] = {}
        self._joined, self._stopping = Event(), Event()

    def serve(self) -> None:
        """Until it is interrupted. Raises `Refused` if the site will not have it, or no longer."""
        trouble = ""
        try:
            while not self._stopping.is_set():
                try:
                    self._beat(is_back=bool(trouble))
                    trouble = ""
                except UnreachableError as error:
                    if isinstance(error, NotASiteError) and not self._joined.is_set():
                        raise Refused(error.message) from None
                    if not trouble:
                        self._report(f"{(trouble := error.message)} Trying again until it does.")
                    self._stopping.wait(RETRY_SECONDS)
        finally:
            self._leave()
            self._stop_sessions()

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """On entry it has joined its pool."""
        thread = Thread(target=self.serve, name="pool", daemon=True)
        thread.start()
        try:
            while not self._joined.wait(0.05):
                if not thread.is_alive():
                    raise click.ClickException(f"{self._offer.name} could not be served.")
            yield
        finally:
            self._stopping.set()
            # This also ends the heartbeat that is waiting.
            self._leave()
            thread.join()

    def _beat(self, *, is_back: bool) -> None:
        for session, cause in list(self._given_up.items()):
            self._client.post("give-up", server=self._id, session=session, cause=cause)
            del self._given_up[session]
        is_new = is_back or not self._joined.is_set()
        answer = self._client.post(
            "heartbeat",
            server=self._id,
            name=self._offer.name,
            version=self._offer.version,
            aliases=self._offer.aliases,
            slots=self._slots,
            machine=socket.gethostname()[:100],
            playing=list(self._sessions),
            wait=0 if is_new else LONGEST_WAIT_SECONDS,
        )
        if is_new:
            name, version, slots = self._offer.name, self._offer.version, self._slots
            self._report(f"Serving {name}, version {version}, with {counted(slots, 'slot')}.")
            self._joined.set()
        self._follow({each["session"]: each for each in answer["sessions"]})

    def _follow(self, listed: dict[str, dict[str, str]]) -> None:
        for session in self._sessions.keys() - listed.keys():
            self._sessions[session].stop.set()
            if not self._sessions[session].thread.is_alive():
                del self._sessions[session]
        for session, invitation in listed.items():
            # One that went back to the queue for a while is listed anew.
            if session not in self._sessions or self._sessions[session].stop.is_set():
                stop = Event()
                thread = Thread(target=self._play, args=(invitation, stop), daemon=True)
                self._sessions[session] = _Playing(thread, stop)
                thread.start()

    def _play(self, invitation: dict[str, str], stop: Event) -> None:
        session = printable(invitation["session"])
        with self._players:
            if stop.is_set():
                return
            self._report(f"Session {session} has begun.")
            try:
                client = Client(self._client.site + invitation["path"], invitation["token"])
                play(client, self._offer.new_player(), stop)
            except Exception as error:  # noqa: BLE001 (or the session would wait out its time)
                self._give_up(session, error)
            else:
                self._report(f"Session {session} is over.")

    def _give_up(self, session: str, error: Exception) -> None:
        is_worded = isinstance(error, AgentError | click.ClickException)
        cause = storable(str(error) if is_worded else f"{type(error).__name__}: {error}")[:10_000]
        self._report(f"Session {session} is given up. {printable(cause)}")
        try:
            self._client.post("give-up", server=self._id, session=session, cause=cause)
        except click.ClickException:
            self._given_up[session] = cause

    def _leave(self) -> None:
        # A site that does not hear this misses the heartbeats instead.
        with suppress(click.ClickException):
            self._client.post("leave", server=self._id)

    def _stop_sessions(self) -> None:
        for each in self._sessions.values():
            each.stop.set()
        deadline = time.monotonic() + CLOSING_SECONDS
        for each in self._sessions.values():
            each.thread.join(max(0, deadline - time.monotonic()))
