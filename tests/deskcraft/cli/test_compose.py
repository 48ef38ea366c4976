"""docker-compose.yml, as far as it can be tried with no Docker engine."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from urllib.request import HTTPCookieProcessor, build_opener

import pytest
import yaml
from click.testing import CliRunner

from deskcraft.cli import serve
from deskcraft.launcher import programs
from tests.support.commands import rows
from tests.support.installation import Installation, free_port, wait_for
from tests.support.postgres import Postgres
from vmcontrol.backends.sandbox import bubblewrap, diagnosis

ROOT = Path(__file__).parents[3]
OURS = ("web", "worker", "scheduler")


def compose_config(**variables):
    plugin = ["docker", "compose"]
    usable = shutil.which("docker") and not subprocess.run(plugin, capture_output=True).returncode
    # Apart from any .env or override file in the checkout.
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(ROOT / "docker-compose.yml", folder)
        Path(folder, ".env").write_text("".join(f"{k}={v}\n" for k, v in variables.items()))
        return subprocess.run(
            [*(plugin if usable else ["docker-compose"]), "--project-name", "deskcraft", "config"],
            cwd=folder,
            env={"PATH": os.environ["PATH"]},
            capture_output=True,
            text=True,
        )


def services(**variables):
    done = compose_config(POSTGRES_PASSWORD="p@ss/word", **variables)
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)["services"]


def test_there_is_no_default_password():
    done = compose_config()
    assert done.returncode != 0
    assert "POSTGRES_PASSWORD" in done.stderr


def test_only_the_web_server_is_published_and_only_the_worker_has_privileges():
    found = services()
    assert set(found) == {*OURS, "postgres", "redis"}
    assert all(service["healthcheck"]["test"] for service in found.values())
    assert [name for name in found if "ports" in found[name]] == ["web"]
    assert "127.0.0.1" in str(found["web"]["ports"])
    special = {"security_opt", "privileged", "cap_add", "devices"}
    assert [name for name in found if special & set(found[name])] == ["worker"]


def test_keys_secrets_and_settings_arrive_but_cannot_move_the_data():
    given = {"OPENAI_API_KEY": "dummy", "DESKCRAFT_TASK_SECRET_BANK": "x", "DESKCRAFT_URL": "u"}
    found = services(**given, DESKCRAFT_HOME="/elsewhere")
    for name in OURS:
        assert found[name]["environment"].items() >= {**given, "DESKCRAFT_HOME": "/data"}.items()
    assert not given.keys() & found["postgres"]["environment"].keys()


def test_a_worker_is_unhealthy_where_no_sandbox_can_start(tmp_path, monkeypatch):
    (tmp_path / "switch").write_text("1\n")
    monkeypatch.setattr(diagnosis, "_APPARMOR_SWITCH", tmp_path / "switch")
    monkeypatch.setattr(bubblewrap, "isolation_arguments", lambda: ["--bind", "/absent", "/x"])
    monkeypatch.setattr(sys.modules["deskcraft.cli.serve"], "open_home", lambda: None)
    monkeypatch.setattr(programs, "uses_private_redis", lambda: False)
    done = CliRunner().invoke(serve, ["worker", "--check"])
    assert done.exit_code == 1
    assert re.search(
        "No sandbox can start: .*/absent.*on the host.*apparmor_parser", done.output, re.S
    )


def test_the_image_is_built_from_files_that_exist_and_are_not_ignored():
    sent = [line[1:] for line in (ROOT / ".dockerignore").read_text().split() if line[0] == "!"]
    sources = set(re.findall(r"^COPY (\S+)", (ROOT / "Dockerfile").read_text(), re.M)) - {"."}
    assert sources
    for source in sources:
        assert list(ROOT.glob(source))
        assert source.split("/")[0] in sent


@pytest.mark.slow
def test_the_services_commands_run_a_session_as_plain_processes(tmp_path):
    redis_port = str(free_port())
    found = services(DESKCRAFT_PORT=str(free_port()))
    with ExitStack() as stack:
        server = stack.enter_context(Postgres()).create().rpartition("/")[0]
        places = {
            "postgres://deskcraft@postgres:5432": server,
            "redis:6379": f"127.0.0.1:{redis_port}",
            "0.0.0.0": "127.0.0.1",
            "/data": str(tmp_path / "data"),
        }

        def here(text):
            return re.sub("|".join(map(re.escape, places)), lambda m: places[m[0]], str(text))

        env = {name: here(value) for name, value in found["web"]["environment"].items()}
        env["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        site = Installation(tmp_path / "data", env, command=[])

        def start(*command):
            process = stack.enter_context(site.spawn(*map(here, command)))
            stack.callback(process.terminate)
            return process

        def is_healthy(name):
            return site.spawn(*found[name]["healthcheck"]["test"][1:]).wait() == 0

        start(*found["redis"]["command"], "--bind", "127.0.0.1", "--port", redis_port)
        assert not any(map(is_healthy, OURS))
        for name in OURS:
            assert found[name]["environment"] == found["web"]["environment"]
            start(*found[name]["command"])
        for name in OURS:
            wait_for(lambda name=name: is_healthy(name), name)
        link = site.cli("deskcraft", "link").stdout.strip()
        done = site.cli(
            "deskcraft",
            "run",
            "starter",
            "--task",
            "04-collect-errors",
            "--agent",
            "solution",
            "--json",
        )
        assert rows(done)[0]["outcome"] == "passed"
        assert "Starting Redis" not in done.stderr
        assert (
            rows(done)[0]["session"] in build_opener(HTTPCookieProcessor).open(link).read().decode()
        )
    assert not list(site.home.glob("*.sqlite3"))
