"""A browser's end of a session's socket, joined straight to the ASGI application."""

import asyncio
import contextlib
import json

from django.conf import settings

from frontend.routing import sockets

HOST = "127.0.0.1:8000"


class Socket:
    def __init__(self, client, session, query="", origin=f"http://{HOST}", host=HOST):
        headers = {"host": host, "origin": origin}
        if cookie := client.cookies.get(settings.SESSION_COOKIE_NAME):
            headers["cookie"] = f"{cookie.key}={cookie.value}"
        self._scope = {
            "type": "websocket",
            "path": session if isinstance(session, str) else f"/sessions/{session.id}/socket/",
            "query_string": query.encode(),
            "headers": [(k.encode(), v.encode()) for k, v in headers.items() if v is not None],
        }
        self._up = asyncio.Queue()
        self.reading = asyncio.Event()
        """Clear it to stall, as a viewer on a dead line does."""
        self.reading.set()
        self.accepted = self.closed = False
        self.messages = []
        self.packets = []

    async def __aenter__(self):
        self._task = asyncio.create_task(sockets(self._scope, self._up.get, self._take))
        self._up.put_nowait({"type": "websocket.connect"})
        await until(lambda: self.closed or self.of_type("update"))
        return self

    async def __aexit__(self, *_):
        self._up.put_nowait({"type": "websocket.disconnect", "code": 1000})
        await self._task

    async def _take(self, message):
        await self.reading.wait()
        self.accepted |= message["type"] == "websocket.accept"
        self.closed |= message["type"] == "websocket.close"
        if message.get("text"):
            self.messages.append(json.loads(message["text"]))
        if message.get("bytes"):
            self.packets.append(message["bytes"])

    def of_type(self, *types):
        return [message for message in self.messages if message["type"] in types]

    def send(self, data):
        field = "bytes" if isinstance(data, bytes) else "text"
        self._up.put_nowait({"type": "websocket.receive", field: data})

    async def ask(self, data):
        """Send, and give the reply."""
        replies = ("stored", "refused", "error")
        before = len(self.of_type(*replies))
        self.send(data)
        return (await until(lambda: self.of_type(*replies)[before:]))[0]


def command(kind, command_id="one", **fields):
    return json.dumps({"type": "command", "command": {"id": command_id, "kind": kind, **fields}})


async def until(condition, seconds=30):
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not (found := condition()):
                await asyncio.sleep(0.005)
            return found
    raise AssertionError("the condition never held")
