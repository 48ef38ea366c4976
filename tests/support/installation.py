"""A real installation: `deskcraft up` in its own home, on a free port."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil
import psycopg

from tests.support.migrated import give_database

DESKCRAFT = [sys.executable, "-m", "deskcraft"]


def clean_environment(home, **extra):
    hidden = ("ANTHROPIC_", "OPENAI_", "DESKCRAFT_", "DJANGO_", "DATABASE_URL")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    return {**inherited, "DESKCRAFT_HOME": str(home), **extra}


def wait_for(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def create_database(beside, name):
    server = beside.rpartition("/")[0]
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server}/{name}"


@cache
def _database_of(home):
    """Under `scripts/test --postgres`, each home has a database on that server."""
    url = os.environ.get("TEST_POSTGRES_URL")
    return {"DATABASE_URL": create_database(url, f"home_{uuid.uuid4().hex}")} if url else {}


class Installation:
    """Commands work with or without entering it; entering it runs `deskcraft up`."""

    def __init__(self, home, env=None, command=DESKCRAFT):
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        self.env = clean_environment(home, **_database_of(self.home) | (env or {}))
        self.command = [str(part) for part in command]
        self.output = self.home / "up.out"
        self.migrates_itself = command is not DESKCRAFT
        """Otherwise a new home on SQLite gets a copy of a migrated database."""

    def __enter__(self):
        with self.output.open("w") as output:
            self.process = self.spawn("up", "--port", "0", stdout=output, stderr=output)
        try:
            self.printed_link, self.url = wait_for(self._link, "the sign-in link", seconds=150)
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    def _link(self):
        assert self.process.poll() is None, self.output.read_text()
        found = re.search(r"(http://127\.0\.0\.1:\d+)/\S+(?=\n)", self.output.read_text())
        return found and (found[0], found[1])

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(timeout=60)

    def _spare_migrating(self):
        url = self.env.get("DESKCRAFT_DATABASE_URL", self.env.get("DATABASE_URL"))
        if not (url or self.migrates_itself):
            give_database(self.home)

    def spawn(self, *args, **streams):
        if "restore" not in args:
            self._spare_migrating()
        command = [*self.command, *map(str, args)]
        return subprocess.Popen(command, env=self.env, cwd=self.home, text=True, **streams)

    def cli(self, *args, status=0):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with self.spawn(*args, **pipes) as process:
            try:
                stdout, stderr = process.communicate()
            finally:
                process.terminate()
        assert process.returncode == status, stdout + stderr
        return subprocess.CompletedProcess(args, status, stdout, stderr)

    def shell(self, source):
        """Run Python with Django set up, and give what it prints."""
        self._spare_migrating()
        preamble = "from deskcraft.cli.common import open_home; open_home()\n"
        done = subprocess.run(
            [sys.executable, "-c", preamble + source], env=self.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def add_user(self, name, staff=False, password=None):
        self.shell(
            "from django.contrib.auth.models import User\n"
            f"User.objects.create_user({name!r}, password={password!r}, is_staff={staff!r})"
        )

    def sign_in_link(self, username=None):
        return self.cli("link", *filter(None, [username])).stdout.strip()

    def service(self, marker):
        """The supervised process whose command line holds `marker`, if it is running."""
        (supervisor,) = psutil.Process(self.process.pid).children()
        matches = [child for child in supervisor.children() if marker in _command_line(child)]
        return matches[0] if matches else None


def _command_line(process):
    try:
        return " ".join(process.cmdline())
    except psutil.NoSuchProcess:
        return ""


@contextmanager
def web_only(home):
    """An installation with no workers, for pages that need none."""
    # Nothing listens there.
    site = Installation(home, {"DESKCRAFT_REDIS_URL": f"unix://{home}/none.sock"})
    site.url = f"http://127.0.0.1:{(port := free_port())}"

    def is_listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with site.spawn("serve", "web", "--port", port, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(is_listening, "the web server")
            yield site
        finally:
            server.terminate()
