"""A rater's browser: it keeps each command until that is acknowledged, as the console does."""

import json
import time
import uuid
from contextlib import suppress

import httpx2
from websockets import WebSocketException
from websockets.sync.client import connect

ANSWERS = {"success": "yes", "collaboration": "4"}


class Rater:
    def __init__(self, link, session_id):
        self.acknowledged = []
        self.has_rated = False
        self.seqs = []
        """Of the events that came down the socket."""
        self._http = httpx2.Client(trust_env=False, follow_redirects=True, timeout=40)
        self._site = str(self._http.get(link).url).rstrip("/")
        self._page = f"{self._site}/sessions/{session_id}/"
        self._outbox = {}
        self._answered = self._has_interrupted = None

    def attend(self, seconds):
        """Interrupts once, answers, accepts and rates, whatever goes wrong meanwhile."""
        deadline = time.monotonic() + seconds
        for job in (self._follow, self._rate):
            while time.monotonic() < deadline:
                with suppress(OSError, WebSocketException, httpx2.HTTPError):
                    job(deadline)
                    break
                time.sleep(0.25)
        self._http.close()

    def _follow(self, deadline):
        cookies = "; ".join(f"{name}={value}" for name, value in self._http.cookies.items())
        url = f"ws{self._page[4:]}socket/?after={max(self.seqs, default=0)}"
        options = {"origin": self._site, "additional_headers": {"Cookie": cookies}}
        with connect(url, proxy=None, max_size=None, close_timeout=1, **options) as socket:
            sent = set()
            while time.monotonic() < deadline:
                for key in [key for key in self._outbox if key not in sent]:
                    socket.send(json.dumps({"type": "command", "command": self._outbox[key]}))
                    sent.add(key)
                text = socket.recv(timeout=12)
                if isinstance(text, str) and self._hear(json.loads(text)) and not self._outbox:
                    return

    def _hear(self, message):
        """True once the session has ended."""
        if message["type"] in ("stored", "refused"):
            command = self._outbox.pop(message["id"])
            self.acknowledged += [command] * (message["type"] == "stored")
            return False
        self.seqs += [event["seq"] for event in message["events"]]
        status = message["status"]
        is_waiting = self._outbox or any(c["status"] == "pending" for c in status["commands"])
        if not (is_waiting or status["end"]):
            self._react(status)
        return bool(status["end"])

    def _react(self, status):
        if (hold := status["hold"]) and hold["seq"] != self._answered:
            self._answered = hold["seq"]
            self._send("accept" if "accept" in status["allowed"] else "message", status)
        elif not hold and status["steps"] == 2 and not self._has_interrupted:
            self._has_interrupted = True
            self._send("message", status)

    def _send(self, kind, status):
        key = uuid.uuid4().hex
        self._outbox[key] = {"id": key, "kind": kind, "text": key, "seen_seq": status["seq"]}

    def _rate(self, _):
        headers = {"X-CSRFToken": self._http.cookies["deskcraft_csrf"]}
        reply = self._http.post(f"{self._page}rate/", data=ANSWERS, headers=headers)
        if reply.is_server_error:
            reply.raise_for_status()
        self.has_rated = reply.is_success
