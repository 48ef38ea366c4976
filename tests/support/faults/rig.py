"""An installation to break: `deskcraft up`, its database, and a model that types numbered words."""

import ctypes
import itertools
import os
from contextlib import ExitStack, suppress

import psutil

from tests.support.fake_anthropic import FakeAnthropic, Reply, act, ask, text
from tests.support.installation import Installation, wait_for
from tests.support.postgres import Postgres
from tests.support.tasks import NOTE, OPEN_NOTE, output_is, task, write_pack

NO_WORD_TWICE = task(
    config=OPEN_NOTE,
    evaluator=output_is(f"test -s {NOTE} && xargs -n1 <{NOTE} | sort | uniq -d && echo .", ".\n"),
)
_PR_SET_CHILD_SUBREAPER = 36
EVENTS = 40
"""About as many as a session has when nothing goes wrong."""


class Model:
    """Each reply types a word that no other does, so a repeated action shows in the editor."""

    def __init__(self):
        self._numbers = itertools.count()

    def __call__(self, request):
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        typing = act("type", text=f"w{next(self._numbers)} ")
        steps = [
            Reply(typing),
            Reply(typing, act("wait", duration=1)),
            Reply(typing),
            Reply(ask("Go on?")),
            Reply(typing),
            *[Reply(act("key", text="ctrl+s"))] * 2,
        ]
        return steps[turn] if turn < len(steps) else Reply(text("Done."))


class Rig:
    def __init__(self, home, database, lease_seconds):
        self.home, self.lease_seconds = home, lease_seconds
        self.postgres = Postgres() if database == "postgresql" else None
        self.model = FakeAnthropic(Model())

    def __enter__(self):
        # Desktops leave their worker's family. This keeps them in ours, where they can be counted.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
        with ExitStack() as stack:
            stack.enter_context(self.model)
            url = stack.enter_context(self.postgres).create() if self.postgres else ""
            given = {
                "DESKCRAFT_DATABASE_URL": url,
                "DESKCRAFT_LEASE_SECONDS": str(self.lease_seconds),
                "DESKCRAFT_SESSIONS": "1",
            }
            self.site = stack.enter_context(Installation(self.home, self.model.environment(given)))
            self._join_it()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _join_it(self):
        """This process becomes one more of the installation's."""
        from deskcraft.cli.common import open_home

        os.environ.clear()
        os.environ.update(self.site.env)
        open_home()
        from evaluations.catalog import library

        self.task = library.import_pack(write_pack(self.home / "pack", t=NO_WORD_TWICE)).tasks.get()

    def start_session(self):
        """Gives it, and a sign-in link for its rater."""
        from django.contrib.auth.models import User

        from evaluations.protocol.plan import AgentConfig, DesktopConfig
        from evaluations.sessions import control
        from frontend.sign_in_links import link_path

        options = {"silence_seconds": float(self.lease_seconds)}
        agent = AgentConfig(kind="anthropic", model="claude-sonnet-5-6", options=options)
        desktop = DesktopConfig(width=800, height=600)
        plan = control.plan_session(self.task, agent, with_rater=True, desktop=desktop)
        rater, _ = User.objects.get_or_create(username="rater")
        return control.start_session(self.task, plan, rater), self.site.url + link_path(rater)

    def service(self, marker):
        return wait_for(lambda: self.site.service(marker), marker)

    def holder(self):
        """The worker's child that runs the session, which alone has threads."""
        return max(self.service("sessions@").children(), key=psutil.Process.num_threads)

    def desktop_processes(self):
        return [each for each in psutil.Process().children(recursive=True) if _is_sandbox(each)]


def _is_sandbox(process):
    with suppress(psutil.NoSuchProcess):
        return process.name() in ("bwrap", "Xvnc", "Xtigervnc") and process.status() != "zombie"
