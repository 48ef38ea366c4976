"""Twenty sandbox sessions at once, and what each costs: `python -m benchmarks.crowd`."""

import time
from collections.abc import Iterable
from contextlib import suppress

import psutil

from benchmarks.site import Site, running_site
from benchmarks.tables import row, table
from vmcontrol.backends.sandbox.folder import DesktopFolder

AT_ONCE = 20
EXPECTED = {"solution": "passed", "noop": "failed"}


def megabytes(processes: Iterable[psutil.Process]) -> float:
    """With shared pages divided among those that share them."""
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 2**20


def desktop_processes(site: Site) -> list[psutil.Process]:
    found = []
    for record in site.home.glob("*/*/processes.json"):
        for first in DesktopFolder(record.parent).processes()[:1]:
            with suppress(psutil.NoSuchProcess):
                found += psutil.Process(first.pid).children(recursive=True)
    return found


def run(site: Site, name: str, batches: list[list[tuple[str, str]]]) -> None:
    """Each batch is tasks and their agents, which start together."""
    from evaluations.agents.registry import parse_spec
    from evaluations.catalog import library
    from evaluations.models import Session
    from evaluations.sessions import control

    tasks, live = library.ensure_starter().tasks, Session.objects.exclude(stage="ended")
    began, idle_before, made = time.monotonic(), psutil.cpu_times().idle, []
    most, desktop_memory = 0, []
    for batch in batches:
        for key, agent in batch:
            plan = control.plan_session(
                task := tasks.get(key=key), parse_spec(agent), with_rater=False
            )
            made.append((control.start_session(task, plan), EXPECTED[agent]))
        while live.exists():
            most = max(most, live.exclude(desktop_name="").count())
            if (working := live.filter(stage="working").count()) * 2 > len(batch):
                desktop_memory.append(megabytes(desktop_processes(site)) / working)
            time.sleep(1 if len(batch) == 1 else 5)
    seconds = time.monotonic() - began
    busy = seconds * (psutil.cpu_count() or 1) - (psutil.cpu_times().idle - idle_before)
    for session, _ in made:
        session.refresh_from_db()
    wrong = [session for session, outcome in made if session.outcome != outcome]
    cpu = f"{busy / sum(session.steps for session, _ in made):.2f} s"
    memory = f"{max(desktop_memory, default=0):.0f} MiB"
    print(
        row(name, most, f"{len(made) - len(wrong)} of {len(made)}", f"{seconds:.0f} s", cpu, memory)
    )
    for session in wrong:
        print(f"{session.task.key}: {session.outcome}, {session.end_reason}")


def main() -> None:
    with running_site(DESKCRAFT_SESSIONS=str(AT_ONCE + 2)) as site:
        from evaluations.catalog import library

        keys = list(library.ensure_starter().tasks.values_list("key", flat=True))
        solved = [(key, "solution") for key in keys]
        print(table("Sessions", "Most at once", "Right", "Time", "CPU a step", "Memory a desktop"))
        run(site, "One at a time", [[each] for each in solved])
        run(site, "All at once", [[*solved * 2, (keys[0], "noop"), (keys[1], "noop")]])
        workers = site.service("sessions@").children()
        print(f"\nEach worker process holds {megabytes(workers) / len(workers):.0f} MiB.")


if __name__ == "__main__":
    main()
