"""The official SDK's client, with `deskcraft agent mcp` as its server."""

import base64
import io
import os
import re
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from PIL import Image

from tests.support.installation import DESKCRAFT


class Answer:
    def __init__(self, result):
        words, *images = result.content
        self.text, self.is_error = words.text, result.is_error
        self.images = [Image.open(io.BytesIO(base64.b64decode(each.data))) for each in images]
        found = re.search(r"^This is observation (\d+)", self.text, re.M)
        self.observation = int(found[1]) if found else None


class Tools:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def listed(self):
        return {each.name: each for each in self._portal.call(self._client.list_tools).tools}

    def __call__(self, name, **arguments):
        return Answer(self._portal.call(self._client.call_tool, name, arguments))


@contextmanager
def mcp_tools(env, *options, mode="auto"):
    program, *arguments = [*DESKCRAFT, "agent", "mcp", *options]
    path = {"PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    server = StdioServerParameters(command=program, args=arguments, env=path | env)
    client = Client(server, read_timeout_seconds=60, mode=mode)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Tools(portal, client)
