"""A running installation in a new home, with this process as one of its own."""

import json
import os
import shutil
import socket
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import quantiles
from typing import TYPE_CHECKING, Any

import psutil
from playwright.sync_api import Page, sync_playwright

from deskcraft.cli.common import open_home

if TYPE_CHECKING:
    from django.contrib.auth.models import User

    from evaluations.models import Session
    from evaluations.protocol.plan import AgentConfig

_ALWAYS_PASSES = {
    "func": "exact_match",
    "result": {"type": "vm_command_line", "command": "true"},
    "expected": {"type": "rule", "rules": {"expected": ""}},
}


@dataclass(frozen=True)
class Site:
    home: Path
    url: str
    rater: "User"
    supervisor: psutil.Process

    def service(self, marker: str) -> psutil.Process:
        return next(p for p in self.supervisor.children() if marker in " ".join(p.cmdline()))

    def busiest_worker(self) -> psutil.Process:
        """The one that holds the session, while there is only one."""
        return max(self.service("sessions@").children(), key=psutil.Process.num_threads)

    def start(
        self, agent: "AgentConfig", *commands: list[str], pause: float | None = None
    ) -> "Session":
        """With the rater, on a desktop in which the commands have been launched."""
        from evaluations.catalog import library
        from evaluations.protocol.plan import DesktopConfig, Limits
        from evaluations.sessions import control

        config = [{"type": "launch", "parameters": {"command": each}} for each in commands]
        definition = {"id": "t", "instruction": "Go.", "config": config}
        path = self.home / "task.json"
        path.write_text(json.dumps(definition | {"evaluator": _ALWAYS_PASSES}))
        task = library.import_pack(path).tasks.get()
        given: dict[str, Any] = {
            "limits": Limits(steps=2000),
            "desktop": DesktopConfig(pause=pause),
        }
        plan = control.plan_session(task, agent, with_rater=True, **given)
        return control.start_session(task, plan, self.rater)

    @contextmanager
    def browser(self) -> Iterator[Page]:
        from frontend.sign_in_links import link_path

        with sync_playwright() as playwright:
            program = shutil.which("chromium") or shutil.which("chromium-browser")
            browser = playwright.chromium.launch(
                executable_path=program, args=["--no-proxy-server"]
            )
            page = browser.new_page(base_url=self.url, viewport={"width": 1440, "height": 900})
            page.goto(link_path(self.rater))
            yield page


@contextmanager
def running_site(**variables: str) -> Iterator[Site]:
    """Once in a process."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_", "DESKCRAFT_")):
            del os.environ[name]
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(DESKCRAFT_HOME=home, DESKCRAFT_DATABASE_URL="", DESKCRAFT_SCRIPT_PACE="0")
        os.environ.update(variables)
        open_home()
        from django.contrib.auth.models import User

        from deskcraft.launcher import services

        with services.running(port := free_port()) as supervisor:
            # Playwright runs an event loop, beside which Django would refuse its database.
            os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
            rater = User.objects.create_superuser("rater")
            yield Site(
                Path(home), f"http://127.0.0.1:{port}", rater, psutil.Process(supervisor.pid)
            )
    print(f"\n{os.cpu_count()} cores; load average {os.getloadavg()[0]:.1f}")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


def wait_until(condition: Callable[[], object], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.05)


def percentile(values: Sequence[float], which: int) -> float:
    return quantiles(values, n=100, method="inclusive")[which - 1]


def spread(seconds: Sequence[float]) -> list[str]:
    """The median and the 95th percentile."""
    return [f"{percentile(seconds, which) * 1000:.0f} ms" for which in (50, 95)]
