"""`inspect eval deskcraft/pack`."""

from typing import Literal

from inspect_ai import Task, task

from deskcraft.inspect.dataset import Filter, listed, pack_dataset
from deskcraft.inspect.options import BackendName, read_options
from deskcraft.inspect.scorer import desktop_check
from deskcraft.inspect.solvers import desktop_agent, desktop_setup
from vmcontrol.interfaces import NetworkMode


@task
def pack(
    pack: str = "starter",
    keys: Filter = (),
    domains: Filter = (),
    levels: Filter = (),
    backend: BackendName = "sandbox",
    image: str = "",
    network: NetworkMode | None = None,
    allow: Filter = (),
    rules: Literal["collaborative", "benchmark"] = "collaborative",
    max_steps: int = 100,
    scaled: bool = True,
    trust_checkers: bool = False,
    skip_refused: bool = False,
    check_wait: float | None = None,
) -> Task:
    """A pack's tasks, each on a desktop of its own."""
    desktop = {"backend": backend, "image": image, "allow": listed(allow)}
    return Task(
        dataset=pack_dataset(
            pack,
            keys=keys,
            domains=domains,
            levels=levels,
            desktop=read_options({**desktop, "network": network} if network else desktop),
            trust_checkers=trust_checkers,
            skip_refused=skip_refused,
        ),
        setup=desktop_setup(),
        solver=desktop_agent(rules, max_steps, scaled, check_wait),
        scorer=desktop_check(),
        # The other samples still run, and the log does not call the run a success.
        continue_on_fail=True,
    )
