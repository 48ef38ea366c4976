"""The `code` command and GNOME's programs, used as the public tasks use them."""

import io
import json
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.checks.tasks import run, titles
from tests.support.desktops.probing import eventually, shell, step
from tests.support.pack_samples import step as set_up_step
from tests.support.vms import IMAGES, built
from vmcontrol.backends.sandbox import SandboxBackend
from vmcontrol.guest.bundle import CODE_FOLDER
from vmcontrol.images import load_recipe
from vmcontrol.interfaces import DesktopSpec

RECIPE = Path(__file__).with_name("editor.toml")
SECONDS = 180
USER = "~/.config/Code/User"


@pytest.fixture
def editor(tmp_path):
    backend = SandboxBackend(tmp_path, IMAGES)
    try:
        with closing(backend.start("code", DesktopSpec(1280, 720, built(str(RECIPE)).name))) as one:
            shell(one, "mkdir notes; echo one >notes/a.txt; printf 'one\\ntwo\\n' >'b #1.txt'")
            yield one
    finally:
        backend.destroy("code")


def code(desktop, *words):
    result = desktop.guest.run([f"{CODE_FOLDER}/bin/code", *words], timeout=SECONDS)
    assert result.returncode == 0, result.stderr
    return result.stdout


def shows(desktop, title):
    eventually(lambda: desktop.observe() and title in titles(desktop), SECONDS)


def holds(desktop, path, text):
    def read():
        desktop.observe()
        return desktop.guest.run(["sh", "-c", f"cat {path}"]).stdout

    eventually(lambda: text in read(), SECONDS)


def count_windows(desktop):
    return titles(desktop).count("Visual Studio Code")


def at_rest(desktop):
    eventually(lambda: all(desktop.observe().settled for _ in range(3)), SECONDS)


def press(desktop, *keys):
    for each in keys:
        step(desktop, "key", text=each)
        at_rest(desktop)


def test_these_tests_use_the_editor_of_the_benchmarks_recipe():
    ours, theirs = (load_recipe(each).downloads["vscode"] for each in (str(RECIPE), "benchmarks"))
    assert ours == theirs


@pytest.mark.parametrize("folder", ["usr/local/bin", "usr/bin"])
def test_a_recipes_own_code_is_not_hidden_by_ours(tmp_path, folder):
    (theirs := tmp_path / folder / "code").parent.mkdir(parents=True)
    theirs.write_text('#!/bin/sh\necho theirs "$@"')
    theirs.chmod(0o755)
    script = (
        "from vmcontrol.guest.server import vscode as v\n"
        f"v._INSTALLED_IN = v._INSTALLED_IN.replace('/usr', '{tmp_path}/usr'); v.main(['a b'])"
    )
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert said.startswith("theirs --no-sandbox ")
    assert said.endswith(" a b\n")


@pytest.mark.slow
@pytest.mark.timeout(1500)
def test_files_and_folders_open_where_the_desktops_editor_opens_them(editor):
    warnings = run(
        editor,
        set_up_step("launch", command=["code", "/home/user/notes"]),
        set_up_step("activate_window", window_name="Visual Studio Code"),
    )
    assert warnings == []
    shows(editor, "notes - Visual Studio Code")

    code(editor, "-g", "b #1.txt:2:1")
    shows(editor, "b #1.txt - notes - Visual Studio Code")
    at_rest(editor)
    step(editor, "type", text="2 ")
    shows(editor, "● b #1.txt")
    assert shell(editor, "sleep 3; cat b*.txt") == "one\ntwo\n"
    press(editor, "ctrl+s")
    holds(editor, "b*.txt", "one\n2 two\n")

    code(editor, "notes")
    assert count_windows(editor) == 1
    code(editor, "--new-window", "notes/a.txt")
    shows(editor, "a.txt - Visual Studio Code")
    assert count_windows(editor) == 2

    shell(editor, "pkill chrome; sleep 2")
    assert count_windows(editor) == 2
    without_token = "import urllib.request as r; r.urlopen('http://127.0.0.1:47811')"
    assert "403" in editor.guest.run(["python3", "-c", without_token]).stderr
    shell(editor, "pkill code")
    eventually(lambda: not count_windows(editor), SECONDS)
    eventually(lambda: "node" not in shell(editor, "ps -eo comm"), SECONDS)


@pytest.mark.slow
@pytest.mark.timeout(1500)
def test_shortcuts_reach_the_editor_and_its_files_are_where_checks_read_them(editor):
    binding = {"key": "ctrl+alt+j", "command": "editor.action.toggleMinimap"}
    editor.guest.put_file(f"{USER}/keybindings.json", json.dumps([binding]).encode())
    code(editor, "notes/a.txt")
    shows(editor, "a.txt - Visual Studio Code")
    at_rest(editor)
    press(editor, "ctrl+alt+j")
    holds(editor, f"{USER}/settings.json", "minimap")
    assert json.loads(shell(editor, f"cat {USER}/settings.json")) == {
        "editor.minimap.enabled": False
    }

    press(editor, "ctrl+n")
    shows(editor, "Untitled-1")
    step(editor, "type", text="new")
    press(editor, "ctrl+s", "ctrl+a")
    step(editor, "type", text="/home/user/Documents/new.txt\n")
    holds(editor, "Documents/new.txt", "new")
    shows(editor, "new.txt - Visual Studio Code")
    press(editor, "ctrl+w")
    shows(editor, "a.txt - Visual Studio Code")


@pytest.mark.slow
@pytest.mark.timeout(1500)
def test_extensions_are_installed_and_listed_with_no_window(editor):
    manifest = {"name": "tidy", "publisher": "lab", "version": "1.0.0", "engines": {"vscode": "*"}}
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("extension/package.json", json.dumps(manifest))
    editor.guest.put_file("~/tidy.vsix", content.getvalue())
    code(editor, "--install-extension", "tidy.vsix")
    assert code(editor, "--list-extensions") == "lab.tidy\n"
    assert not count_windows(editor)


@pytest.mark.slow
@pytest.mark.timeout(1500)
def test_gnomes_programs_are_behind_the_shortcut_and_folders(editor):
    press(editor, "ctrl+alt+t")
    eventually(lambda: "Gnome-terminal" in shell(editor, "wmctrl -lx"), SECONDS)
    at_rest(editor)
    step(editor, "type", text="xdg-open notes\n")
    holds(editor, ".bash_history", "xdg-open notes")
    eventually(lambda: "Nautilus" in shell(editor, "wmctrl -lx"), SECONDS)
