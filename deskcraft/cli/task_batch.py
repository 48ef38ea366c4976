"""What the commands that run a pack's tasks share: the pack, its tasks and the workers."""

import contextlib
import difflib
import os
import shlex
from collections.abc import Iterator, Sequence

from deskcraft.cli.common import Refused, failing, refusing, say
from deskcraft.launcher import services, temporary_workers
from deskcraft.launcher.stop_signals import interrupt_on_stop_signals
from deskcraft.paths import HomeError
from evaluations.agents.base import AgentConfigError
from evaluations.agents.registry import create_agent
from evaluations.catalog import library, subsets
from evaluations.models import Pack, Task
from evaluations.packs import PackError
from evaluations.protocol.plan import AgentConfig
from evaluations.store.hashed_files import IMAGES

INTERRUPTED_STATUS = 130


def choose_pack(name_or_path: str, *, trust_checkers: bool) -> Pack:
    with refusing(PackError):
        pack = library.find_pack(name_or_path)
        if pack and os.path.lexists(name_or_path):
            path = shlex.quote(f"./{name_or_path}")
            say(f"Using the stored pack {pack}. For the one in this folder, write {path}.")
        pack = pack or library.resolve_pack(name_or_path)
    if trust_checkers:
        trust(pack)
    return pack


def trust(pack: Pack) -> None:
    if not pack.trusted:
        library.set_trust(pack, True)
        say(f"The pack {pack} is trusted from now on.")


def choose_tasks(pack: Pack, keys: Sequence[str], subset: str | None = None) -> list[Task]:
    """All of them, if neither a key nor an index file is given."""
    if subset is not None:
        if keys:
            raise Refused("--task and --subset each choose the tasks. Give one of them.")
        with refusing(PackError):
            return subsets.choose(pack, subset)
    tasks = {task.key: task for task in pack.tasks.all()}
    for key in keys:
        if key not in tasks:
            near = difflib.get_close_matches(key, tasks, n=1, cutoff=0.4)
            hint = f" Did you mean {near[0]}?" if near else ""
            raise Refused(f"The pack {pack.name} has no task {key!r}.{hint}")
    return [tasks[key] for key in dict.fromkeys(keys) or tasks]


@contextlib.contextmanager
def workers(
    agent: AgentConfig, user: AgentConfig | None = None
) -> Iterator[temporary_workers.Workers]:
    """Meanwhile, the agent's sessions can run, and a stop signal is a `KeyboardInterrupt`."""

    def before_starting() -> None:
        # The workers will have this process's environment, so a missing key shows now.
        with refusing(AgentConfigError):
            if not agent.is_remote:
                create_agent(agent)
            if user:
                from evaluations.users.model import ModelUser

                ModelUser(user, IMAGES)
        say("Starting Redis and the workers…")

    interrupt_on_stop_signals()
    with (
        failing(services.ServicesError, HomeError),
        temporary_workers.borrowed(before_starting) as borrowed,
    ):
        yield borrowed
