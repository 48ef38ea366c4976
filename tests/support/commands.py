import json

import psutil

from vmcontrol.backends.sandbox import SandboxBackend


def rows(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def leftovers(site):
    """The processes that run from the site's home, and its desktops."""
    processes = [
        process
        for process in psutil.process_iter(["cwd"])
        if (process.info["cwd"] or "").startswith(str(site.home))
    ]
    return processes + desktop_names(site)


def desktop_names(site):
    return SandboxBackend(site.home / "desktops").names()


def exported(site, folder):
    site.cli("export", "--format", "jsonl", "--out", folder)
    return [json.loads(line) for line in (folder / "sessions.jsonl").read_text().splitlines()]


def script(folder, *entries):
    path = folder / "script.json"
    path.write_text(json.dumps(entries))
    return f"script:{path}"
