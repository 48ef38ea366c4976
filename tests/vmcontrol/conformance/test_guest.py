import json
import random
import socket
import time

import pytest

from tests.support.desktops.probing import eventually, shell, step
from vmcontrol.errors import GuestCommandError
from vmcontrol.interfaces import CommandResult, Seal


@pytest.fixture
def guest(shared_desktop):
    return shared_desktop.guest


def test_the_desktop_is_as_tasks_expect(shared_desktop):
    facts = 'whoami; echo "$HOME $PWD $DISPLAY"; locale charmap; python -c "print(1)"; ls -d D* P*'
    expected = "user /home/user /home/user :1 UTF-8 1 Desktop Documents Downloads Pictures"
    assert shell(shared_desktop, facts).split() == expected.split()


@pytest.mark.parametrize(
    ("command", "in_shell", "expected"),
    [
        (["echo", "$HOME; 你好", "~/x"], False, ("$HOME; 你好 /home/user/x\n", "", 0)),
        ("printf '%s|' 'a b' ~/c '>'", False, ("a b|/home/user/c|>|", "", 0)),
        ("echo out; echo err >&2; exit 3", True, ("out\n", "err\n", 3)),
        (["echo one"], True, ("one\n", "", 0)),
        (r"printf 'a\377b'", True, ("a\ufffdb", "", 0)),
        ("cat", False, ("", "", 0)),
        ("head -c 3000000 /dev/zero", False, ("\0" * 3_000_000, "", 0)),
    ],
    ids=["list", "words", "shell", "shell list", "not UTF-8", "no input", "long"],
)
def test_a_command_gives_its_output_and_status(guest, command, in_shell, expected):
    assert guest.run(command, shell=in_shell) == CommandResult(*expected)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["no-such-program"], "no such program: no-such-program"),
        ([], "empty"),
        ("echo 'open", "No closing quotation"),
        (["echo", "\0"], "null byte"),
        (["/tmp"], "cannot run /tmp"),
    ],
)
def test_a_command_that_cannot_start_names_the_cause(guest, command, cause):
    for start in (guest.run, guest.launch):
        with pytest.raises(GuestCommandError, match=cause):
            start(command)


def test_a_command_past_its_time_is_ended_with_its_children(guest):
    with pytest.raises(GuestCommandError, match="timed out"):
        guest.run("sleep 777 & sleep 777", shell=True, timeout=0.2)
    eventually(lambda: guest.run(["pgrep", "-f", "sleep 777"]).returncode == 1)


def test_endless_output_is_refused(guest):
    with pytest.raises(GuestCommandError, match="more than 16 MiB"):
        guest.run(["yes"])


def test_a_background_child_neither_holds_the_command_nor_dies_of_it(guest):
    child = "until [ -e go ]; do sleep 0.02; done; echo late; echo late && touch survived"
    assert guest.run(f"({child}) & echo started", shell=True, timeout=30).stdout == "started\n"
    guest.put_file("~/go", b"")
    eventually(lambda: guest.get_file("~/survived") is not None)
    eventually(lambda: "Z" not in guest.run("ps -eo state=").stdout)


@pytest.mark.parametrize(
    "content",
    [b"", b"\r\n--\r\n\r\n", random.Random(0).randbytes(5_000_000)],
    ids=["empty", "line ends", "large"],
)
def test_a_file_comes_back_as_it_went(guest, content):
    path = '~/new folder/报告 "1" & 100%+.bin'
    guest.put_file(path, content)
    assert guest.get_file(path) == content
    assert guest.run(["stat", "-c%s", path]).stdout == f"{len(content)}\n"


def test_a_missing_file_is_none(guest):
    assert guest.get_file("~/absent") is None
    assert guest.get_file("/etc/passwd/below") is None


@pytest.mark.parametrize(
    ("make", "cause"),
    [("mkdir", "not a regular"), ("mkfifo", "not a regular"), ("truncate -s 1G", "larger than")],
)
def test_what_cannot_be_fetched_names_the_cause(guest, make, cause):
    guest.run(f"rm -rf /tmp/odd; {make} /tmp/odd", shell=True)
    with pytest.raises(GuestCommandError, match=cause):
        guest.get_file("/tmp/odd")


def test_a_file_that_cannot_be_written_names_the_path(guest):
    with pytest.raises(GuestCommandError, match="/usr/new"):
        guest.put_file("/usr/new", b"")


def active_title(desktop):
    desktop.observe()
    return shell(desktop, "xdotool getactivewindow getwindowname")


def test_files_and_folders_open_in_windows_that_can_be_activated(desktop):
    guest = desktop.guest
    for name, content in {"会议 notes.txt": b"A", "a.json": b"{}", "b.csv": b"1,2\n"}.items():
        guest.put_file(f"~/Documents/{name}", content)
        guest.open_file(f"~/Documents/{name}")
        assert name in active_title(desktop)
    guest.open_file("~/Documents")
    assert active_title(desktop) == "Documents\n"
    assert guest.activate_window("B.CSV")
    assert "b.csv" in active_title(desktop)
    assert guest.activate_window("Documents", strict=True)
    assert active_title(desktop) == "Documents\n"
    assert guest.activate_window("mousepad", by_class=True)
    assert "b.csv" in active_title(desktop)
    assert not guest.activate_window("b.csv", strict=True)


SLOW_EDITOR = {
    "~/slow.sh": 'timeout 3 yes >/dev/null; exec mousepad "$1"',
    "~/.local/share/applications/slow.desktop": (
        "[Desktop Entry]\nType=Application\nName=Slow\nExec=sh /home/user/slow.sh %f\n"
    ),
    "~/.config/mimeapps.list": "[Default Applications]\ntext/plain=slow.desktop\n",
}


def test_an_old_window_does_not_pass_for_that_of_a_slow_program(desktop):
    guest = desktop.guest
    guest.put_file("~/old/notes.txt", b"old")
    guest.open_file("~/old/notes.txt")
    for path, text in {**SLOW_EDITOR, "~/new/notes.txt": "new"}.items():
        guest.put_file(path, text.encode())
    guest.open_file("~/new/notes.txt")
    assert "new/notes.txt" in shell(desktop, "wmctrl -l")
    assert "new/notes.txt" in active_title(desktop)


def test_a_file_that_is_open_already_comes_to_the_front(desktop):
    guest = desktop.guest
    guest.put_file("~/old-notes.txt", b"A")
    guest.put_file("~/notes.txt", b"B")
    for path in ("~/old-notes.txt", "~/notes.txt", "~/Documents", "~/notes.txt"):
        guest.open_file(path)
    assert active_title(desktop) == "~/notes.txt - Mousepad\n"


def test_opening_a_missing_file_names_it(guest):
    with pytest.raises(GuestCommandError, match=r"no such file: /home/user/absent\.txt"):
        guest.open_file("~/absent.txt")


def test_opening_a_file_that_no_program_takes_says_so(guest):
    guest.put_file("~/blob.unknown", bytes(range(256)))
    with pytest.raises(GuestCommandError, match="no program opens"):
        guest.open_file("~/blob.unknown")


# The machine's own guest server is not shielded from a task that kills every Python.
@pytest.mark.not_on("attached")
def test_a_careless_task_does_not_end_the_desktop(desktop):
    careless = "pkill -9 python; pkill -INT python; pkill pcmanfm; rm -rf ~ /tmp/*; echo done"
    assert shell(desktop, careless) == "done\n"
    for pattern in ("python", "server", "desktop"):
        desktop.guest.run(["pkill", "-9", "-f", pattern])
    step(desktop, "key", text="ctrl+alt+t")
    step(desktop, "type", text="echo alive > ~/proof\n")
    assert desktop.guest.get_file("~/proof") == b"alive\n"


PLANTED = """
cd ~; mkdir -p .local/bin
for name in cat python3 wmctrl; do printf '#!/bin/sh\\necho planted\\n' > .local/bin/$name; done
chmod +x .local/bin/*
echo 'print("planted")' > csv.py; echo 'print("work")' > work.py; echo real > note
"""


def test_a_sealed_command_takes_its_programs_and_modules_from_the_system(desktop):
    began = time.monotonic()
    shell(desktop, f"sleep 3; {PLANTED}")
    line, sealed = "cat note; python3 -B -c 'import csv, work'", desktop.guest.sealed(Seal())
    assert desktop.guest.run(line, shell=True).stdout == "planted\nplanted\n"
    assert sealed.run(line, shell=True).stdout == "real\nwork\n"
    reply = sealed.request("POST", "/execute", b'{"command": ["cat", "note"]}', "application/json")
    assert json.loads(reply.body)["output"] == "real\n"
    sealed.launch("cat note > launched", shell=True)
    eventually(lambda: desktop.guest.get_file("~/launched") == b"real\n")
    assert not desktop.guest.activate_window("No such window")
    found = desktop.guest.tampering(["cat", "ls"], ["csv"], time.monotonic() - began)
    assert (found.changed, found.programs_came_or_went) == (["/home/user/.local/bin/cat"], False)


ECHO = """
import socket
with socket.create_server(("127.0.0.1", 4711)) as server, server.accept()[0] as client:
    client.sendall(b"hello " + client.makefile("rb").read())
"""


def test_a_stream_reaches_a_port_inside_the_desktop(guest):
    with pytest.raises(GuestCommandError, match="nothing listens on port 4711"):
        guest.connect(4711)
    guest.launch(["python3", "-c", ECHO])
    eventually(lambda: ":1267 " in guest.run("cat /proc/net/tcp").stdout)
    content = random.Random(0).randbytes(300_000)
    with guest.connect(4711) as stream, stream.makefile("rb") as reply:
        stream.sendall(content)
        stream.shutdown(socket.SHUT_WR)
        assert reply.read() == b"hello " + content


def test_a_raw_request_reaches_only_osworlds_routes(guest):
    reply = guest.request("POST", "/execute", b'{"command": ["echo", "hi"]}', "application/json")
    assert (reply.status, json.loads(reply.body)["output"]) == (200, "hi\n")
    for path in ("/type", "/refresh", "/screen", "/connect", "/execute/../type"):
        assert {guest.request(method, path).status for method in ("GET", "POST")} == {404}
