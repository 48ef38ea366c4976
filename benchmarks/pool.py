"""What a pool adds to a step, at 1920x1080: `python -m benchmarks.pool`."""

import argparse
import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from statistics import median
from typing import TYPE_CHECKING

from benchmarks.site import Site, running_site, spread, wait_until
from benchmarks.tables import row, table

if TYPE_CHECKING:
    from evaluations.protocol.plan import AgentConfig

WARM_UP = 3
IN_THE_WORKER = "A script, in the worker"
# It is given each screen as a PNG, and answers at once.
_CLASS = """
class Agent:
    def __init__(self, actions):
        self.actions = actions

    def reset(self):
        self.left = iter(self.actions)

    def predict(self, instruction, obs):
        assert obs["screenshot"].startswith(b"\\x89PNG")
        return "", [next(self.left, "DONE")]
"""


def snippets(count: int) -> list[str]:
    """For the calculator. No two steps in a row leave the same screen."""
    keys = ("esc" if number % 8 == 0 else str(number % 9 + 1) for number in range(count))
    return [f"pyautogui.press({key!r})" for key in keys]


@contextmanager
def served(site: Site, name: str, *arguments: str) -> Iterator["AgentConfig"]:
    """By a process of its own, through the web server, as from another machine."""
    from evaluations.catalog import pools, stored_agents
    from evaluations.sessions import pool_tokens

    token = pool_tokens.create_token(pool_tokens.ensure_pool(name))
    environment = os.environ | {"DESKCRAFT_POOL_SITE": site.url, "DESKCRAFT_POOL_TOKEN": token}
    command = [sys.executable, "-m", "deskcraft", "agent", "serve", *arguments, "--name", name]
    with subprocess.Popen(command, env=environment) as server:
        try:
            wait_until(pools.present().filter(pool=name).exists)
            yield stored_agents.resolve_agent(name)
        finally:
            server.send_signal(signal.SIGINT)


def play(site: Site, agent: "AgentConfig") -> list[tuple[float, float]]:
    """For each step, the seconds that it took in all, and those from its screen to its decision."""
    from evaluations.sessions import control
    from evaluations.store import traces

    # Settling is quicker for a class than for a script, and would hide what a pool adds.
    session = site.start(agent, ["galculator"], pause=0.5)
    row = site.rater.sessions.filter(id=session.id)
    wait_until(lambda: row.filter(waiting_for_user=True) or row.filter(stage="ended"), 600)
    events = list(traces.read_events(session.id))
    control.stop_session(session.id)
    wait_until(row.filter(stage="ended").exists)
    steps = [(before, each) for before, each in pairwise(events) if each.kind == "step"]
    return [
        ((step.at - earlier.at).total_seconds(), (step.at - screen.at).total_seconds())
        for (_, earlier), (screen, step) in pairwise(steps[WARM_UP:-1])
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=40, help="in each session")
    parser.add_argument("--rounds", type=int, default=3, help="in each, the agents take turns")
    given = parser.parse_args()
    sources = snippets(given.steps + WARM_UP + 1)
    script = [{"action": "code", "source": source} for source in sources]
    with running_site() as site:
        from evaluations.agents.registry import parse_spec

        (script_file := site.home / "script.json").write_text(json.dumps(script))
        (class_file := site.home / "agent.py").write_text(_CLASS)
        of_class = (f"python:{class_file}:Agent", f"--agent-option=actions={json.dumps(sources)}")
        with (
            served(site, "a-script", f"script:{script_file}") as pooled_script,
            served(site, "a-class", *of_class) as pooled_class,
        ):
            agents = {
                IN_THE_WORKER: parse_spec(f"script:{script_file}"),
                "The same script, in a pool": pooled_script,
                "A class with the same snippets, in a pool": pooled_class,
            }
            times: dict[str, list[tuple[float, float]]] = {name: [] for name in agents}
            for _ in range(given.rounds):
                for name, agent in agents.items():
                    times[name] += play(site, agent)
        usual = median(whole for whole, _ in times[IN_THE_WORKER])
        print(table("Agent", "Steps", "Median step", "95th percentile", "Added", "Deciding"))
        for name, measured in times.items():
            whole, deciding = zip(*measured, strict=True)
            added = f"{(median(whole) - usual) * 1000:.0f} ms"
            print(row(name, len(whole), *spread(whole), added, spread(deciding)[0]))


if __name__ == "__main__":
    main()
