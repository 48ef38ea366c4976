"""How the design's form answers with thousands of tasks: `python -m benchmarks.designing`."""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.tables import row, table
from deskcraft.cli.common import open_home

ROUNDS = 5
STUDIES = "/admin/evaluations/study/"
_CHECK = {
    "func": "exact_match",
    "result": {"type": "vm_command_line", "command": "true"},
    "expected": {"type": "rule", "rules": {"expected": ""}},
}


def write_pack(folder: Path, count: int) -> None:
    """In ten domains. Every fifth task is in Chinese, and has no key that says so."""
    for number in range(count):
        english = f"Open report {number}, make its second table bold, and save it as it is named."
        said = english if number % 5 else f"把文件 {number} 保存到桌面上，然后关闭窗口。"
        path = folder / f"domain-{number % 10}" / f"task-{number}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"id": path.stem, "instruction": said, "evaluator": _CHECK}))


def measure(folder: Path, count: int) -> None:
    """Through Django's whole stack but for the socket."""
    open_home()
    from django.contrib.auth.models import User
    from django.test import Client

    from evaluations.catalog import library

    write_pack(folder, count)
    library.import_pack(folder, name="large")
    client = Client(headers={"host": "127.0.0.1"})
    client.force_login(User.objects.create_superuser("researcher"))
    form: dict[str, Any] = {
        "task_packs": "large",
        "agents": "noop",
        "user_kinds": ["rater", "script"],
        "repeat_count": 2,
        "rater_share": 100,
        "rule_set": "collaborative",
        "seed": 1,
        "reviews_per_session": 0,
        "comparisons_per_pair": 0,
        "claim_minutes": 30,
        "claims_per_rater": 3,
        "approval_seconds": 60,
        "reply_seconds": 900,
        "steps": 100,
        "repeats": 3,
    }

    def post(path: str, **more: str) -> Any:
        return client.post(STUDIES + path, form | more)

    requests: dict[str, tuple[Callable[[], Any], str]] = {
        "Opening the form": (lambda: client.get(f"{STUDIES}add/"), "Chinese"),
        "Searching the tasks": (lambda: post("design/tasks/", search="report 17"), "task-17"),
        "Counting one domain": (lambda: post("design/count/", task_domains="domain-1"), "Trials"),
        "Counting every task": (lambda: post("design/count/"), f"{count * 4:,}"),
    }
    print(table("Request", "The first time", "After that"))
    for name, (request, expected) in requests.items():
        seconds = []
        for _ in range(ROUNDS + 1):
            started = time.process_time()
            assert expected in request().text, name
            seconds.append(time.process_time() - started)
        print(row(name, *(f"{each * 1000:,.0f} ms" for each in (seconds[0], median(seconds[1:])))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=3000)
    count = parser.parse_args().tasks
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(DESKCRAFT_HOME=home, DESKCRAFT_DATABASE_URL="")
        measure(Path(home) / "large", count)
    print(f"\nProcessor time; {os.cpu_count()} cores; load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
