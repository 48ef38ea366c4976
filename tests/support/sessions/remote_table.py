"""A remote agent's session on a real server, in which the test plays the runner."""

import http.client
import io
import json
import threading
from contextlib import closing
from dataclasses import replace

from click.testing import CliRunner
from django.db.models import F
from PIL import Image

from deskcraft.cli import main
from evaluations.agents.base import Prompt
from evaluations.models import RemoteTurn, Session
from evaluations.sessions import remote
from evaluations.sessions.remote import tokens
from evaluations.store.hashed_files import IMAGES
from tests.support.installation import wait_for

DONE = [{"action": "done"}]


class Table:
    def __init__(self, site, session, pool):
        self.site, self.id, self._pool = site, session.id, pool
        self.row = Session.objects.filter(id=session.id)
        self.token = tokens.token_for(self.id)
        self.cancels = []
        picture = io.BytesIO()
        Image.new("RGB", (80, 60), (1, 2, 3)).save(picture, "WEBP", lossless=True)
        screen = IMAGES.put(picture.getvalue(), "webp")
        self.prompt = Prompt((), (), ("Tidy up",), screen, (80, 60), True, IMAGES, print)

    def decide(self, **changes):
        """Starts a worker's wait, and gives its future once the observation is out."""
        before = list(RemoteTurn.objects.values_list("number", "fence"))
        self.cancels.append(threading.Event())
        agent = remote.agent_for(self.id)
        future = self._pool.submit(agent.decide, replace(self.prompt, **changes), self.cancels[-1])
        wait_for(lambda: list(RemoteTurn.objects.values_list("number", "fence")) != before, "it")
        return future

    def change_worker(self):
        self.row.update(fence=F("fence") + 1)

    def call(self, resource, body=None, token=None):
        headers = {"Authorization": f"Bearer {self.token if token is None else token}"}
        content = json.dumps(body) if isinstance(body, dict) else body
        with closing(http.client.HTTPConnection(self.site.removeprefix("http://"))) as web:
            web.request(
                "POST" if body else "GET", f"/remote/{self.id}/{resource}", content, headers
            )
            reply = web.getresponse()
            return reply.status, json.loads(reply.read())

    def observe(self):
        return self.call("observation?wait=0")[1]

    def step(self, observation=1, actions=DONE, **more):
        return self.call("step", {"observation": observation, "actions": actions, **more})

    @property
    def env(self):
        url = tokens.address(self.site, self.id)
        return {"DESKCRAFT_AGENT_URL": url, "DESKCRAFT_AGENT_TOKEN": self.token}

    def shell(self, *args):
        return CliRunner().invoke(main, ["agent", *args, "--timeout", "0"], env=self.env)
