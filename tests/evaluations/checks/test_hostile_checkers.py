"""Checkers that try to get out, or to take the host down. Each aims only at what the test made."""

import socket
import uuid

import psutil
import pytest

from evaluations.checks.metric_scoring import MetricScorer
from evaluations.checks.packcode import Limits
from evaluations.packs import parse_task
from tests.support.checks.pack_code import each_of, installed
from tests.support.installation import wait_for
from tests.support.tasks import task

MIB = 2**20
SOURCE = """
import json, os, socket, subprocess, sys, time, urllib.request

def runs(source):
    found = {}
    exec(source, globals(), found)
    return {"score": 1, "actual": found.get("seen")}
"""
# With the package, the sandbox has a folder of the home mounted in it.
PACK = {"checks.py": SOURCE, "desktop_env/evaluators/metrics/__init__.py": ""}


@pytest.fixture
def attempt(desktop, tmp_path, no_libraries):
    def attempt(*sources, read_only=False, **limits):
        files, code = installed(PACK, tmp_path / "home/checkers")
        spec = parse_task(task(evaluator=each_of("runs", sources)))
        with MetricScorer(
            spec, files, desktop.guest, {}, code, limits=Limits(**limits), read_only=read_only
        ) as scorer:
            return scorer.score(spec.evaluator, []).items

    return attempt


def test_it_cannot_read_the_home_or_our_variables(attempt, tmp_path, settings, monkeypatch):
    secret = uuid.uuid4().hex
    monkeypatch.setenv("PRIVATE", secret)
    (tmp_path / "home").mkdir()
    (tmp_path / "home/secret_key").write_text(secret)
    paths = [
        tmp_path / "home/secret_key",
        settings.DESKCRAFT_HOME / "secret_key",
        "/opt/checks/0/../../secret_key",
        f"/proc/1/root{tmp_path}/home/secret_key",
    ]
    assert paths[1].exists()
    *reads, own, surroundings, write = attempt(
        *(f"seen = open({str(path)!r}).read()" for path in paths),
        "seen = os.listdir('/opt/checks/0')",
        "seen = [dict(os.environ), [p for p in os.listdir('/proc') if p.isdigit()]]",
        "open('/opt/checks/0/desktop_env/planted.py', 'w')",
    )
    assert [item.error.partition(":")[0] for item in reads] == ["FileNotFoundError"] * 4
    assert own.actual == ["desktop_env"]
    variables, processes = surroundings.actual
    assert secret not in str(variables)
    assert "DESKCRAFT_HOME" not in variables
    assert len(processes) == 2
    assert "Read-only file system" in write.error


def test_it_reaches_the_guest_and_no_listener_of_the_host(attempt):
    name = f"\0{uuid.uuid4().hex}"
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_server(name, family=socket.AF_UNIX) as abstract,
    ):
        port = listener.getsockname()[1]
        request = "socket.create_connection(('127.0.0.1', 5000))"
        direct, local, proxied, private, guest = attempt(
            f"socket.create_connection(('127.0.0.1', {port}))",
            f"socket.socket(socket.AF_UNIX).connect({name!r})",
            f"s = {request}; s.sendall(b'GET http://127.0.0.1:{port}/ HTTP/1.0\\r\\n\\r\\n')\n"
            "seen = s.recv(12).decode()",
            "urllib.request.urlopen('http://127.0.0.1:5000/activity')",
            "body = json.dumps({'command': 'whoami'}).encode()\n"
            "seen = json.load(urllib.request.urlopen('http://127.0.0.1:5000/execute', body))",
        )
        for each in (listener, abstract):
            each.setblocking(False)
            with pytest.raises(BlockingIOError):
                each.accept()
    assert "ConnectionRefusedError" in direct.error
    assert "ConnectionRefusedError" in local.error
    assert proxied.actual == "HTTP/1.0 404"
    assert "404" in private.error
    assert guest.actual["output"] == "user\n"


def test_a_milestone_cannot_start_programs(attempt):
    (item,) = attempt(
        "urllib.request.urlopen('http://127.0.0.1:5000/setup/launch', b'{}')", read_only=True
    )
    assert "only reads the desktop" in item.error


def test_an_endless_one_is_stopped(attempt):
    silent, loud = attempt("while True: pass", "while True: print('x' * 9999)", seconds=1)
    assert silent.error == loud.error == "the checker took more than 1 s"
    assert len(loud.log) < 5000


def test_memory_and_disk_are_limited(attempt):
    share = f"data = b'x' * {100 * MIB}; import time; time.sleep(60)"
    alone, together, disk, devices, after = attempt(
        f"b'x' * {400 * MIB}",
        f"for _ in range(4): subprocess.Popen([sys.executable, '-c', {share!r}])\ntime.sleep(60)",
        f"for n in range(40): open(f'/tmp/{{n}}', 'wb', 0).write(bytes({MIB}))",
        "open('/dev/hoard', 'w')",
        "pass",
        memory_bytes=256 * MIB,
        disk_bytes=16 * MIB,
    )
    assert "ran out of memory" in alone.error
    assert together.error == "the checker used more than 256 MiB of memory"
    assert "No space left" in disk.error
    assert "Read-only file system" in devices.error
    assert after.score == 1


def test_its_processes_are_limited_and_end_with_it(attempt):
    mark = f"600.{uuid.uuid4().int % 10**9}"
    (item,) = attempt(
        f"for _ in range(100): subprocess.Popen(['sleep', {mark!r}], start_new_session=True)",
        processes=20,
    )
    assert "BlockingIOError" in item.error

    def survivors():
        return [
            each
            for each in psutil.process_iter(["cmdline"])
            if mark in (each.info["cmdline"] or ())
        ]

    wait_for(lambda: not survivors(), "its processes to end")


def test_garbage_is_an_error_or_harmless(attempt):
    channel = "json.loads(sys.argv[1])['channel']"
    printed, *broken, after = attempt(
        "os.write(1, bytes(range(256)) * 9999); seen = '\\ud800\\0' + 'x' * 10**7",
        f"os.write({channel}, b'\\xff not JSON\\n'); time.sleep(60)",
        f"os.write({channel}, b'{{\"score\": 7}}\\n'); time.sleep(60)",
        f"os.write({channel}, b'{{}}' * 10**6); time.sleep(60)",
        "os.close(1); os.close(2); os.abort()",
        "s = socket.create_connection(('127.0.0.1', 5000)); s.send(b'\\0\\xff\\n\\n'); s.recv(9)",
    )
    assert printed.score == after.score == 1
    assert len(printed.model_dump_json()) < 20_000
    assert "\x1b" not in printed.log
    assert [item.error for item in broken] == [
        "the checker's answer is malformed",
        "the checker's answer is malformed",
        "the checker's answer is too long",
        "the checker's process ended without a score",
    ]
