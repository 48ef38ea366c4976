"""What the public tasks and their checkers assume of a desktop."""

import io
import json
import sqlite3
import time
from xml.etree import ElementTree

import pytest
from PIL import Image

from tests.support.checks.tasks import run, sandbox, shell, titles
from tests.support.desktops.probing import eventually
from tests.support.pack_samples import step
from vmcontrol.actions import parse_action
from vmcontrol.backends.sandbox import SandboxBackend

STATE = "{https://accessibility.ubuntu.example.org/ns/state}"
PLACE = "{https://accessibility.ubuntu.example.org/ns/component}screencoord"


def ask(desktop, path, /, **fields):
    method = "GET" if path in ("/accessibility", "/terminal") else "POST"
    reply = desktop.guest.request(method, path, json.dumps(fields).encode(), "application/json")
    assert reply.status == 200, reply.body
    return json.loads(reply.body)


def tree(desktop):
    return ElementTree.fromstring(ask(desktop, "/accessibility")["AT"])


def test_facts_come_in_osworlds_shapes(desktop):
    run(desktop, shell("mkdir -p ~/top/in; touch ~/top/文; ln -s .. ~/top/in/up"))
    assert ask(desktop, "/screen_size") == {"width": 1280, "height": 720}
    assert ask(desktop, "/window_size", app_class_name="TINT2") == {"width": 1280, "height": 56}
    assert ask(desktop, "/desktop_path") == {"desktop_path": "/home/user/Desktop"}
    up = {"type": "directory", "name": "up", "children": []}
    assert ask(desktop, "/list_directory", path="~/top")["directory_tree"]["children"] == [
        {"type": "directory", "name": "in", "children": [up]},
        {"type": "file", "name": "文"},
    ]


def test_the_accessibility_tree_has_roles_states_places_and_text(desktop):
    line = "echo '<a> & 文'; exec sleep 600"
    run(desktop, step("launch", command=["lxterminal", "-e", "sh", "-c", line]))
    assert run(desktop, step("activate_window", window_name="Terminal")) == []
    terminal = tree(desktop).find("application[@name='lxterminal']/frame//terminal")
    assert terminal.get(f"{STATE}showing") == "true"
    assert terminal.get(PLACE).startswith("(")
    assert ask(desktop, "/terminal")["output"] == "<a> & 文"


@pytest.mark.slow
def test_python_has_the_packages_that_tasks_import(desktop):
    program = "import openpyxl, pandas, pptx, pyautogui; pyautogui.moveTo(30, 40)"
    assert run(desktop, step("execute", command=["python", "-c", program])) == []
    assert desktop.guest.pointer() == (30, 40)


@pytest.mark.slow
def test_the_wallpaper_is_plain_until_one_is_chosen(desktop):
    plain = Image.open(io.BytesIO(desktop.guest.request("POST", "/wallpaper").body))
    assert len(plain.getcolors()) == 1
    choose = "gsettings set org.gnome.desktop.background picture-uri file:///home/user/a%20b"
    run(desktop, shell(f"printf picture >'a b'; {choose}"))
    assert desktop.guest.request("POST", "/wallpaper").body == b"picture"


@pytest.mark.slow
def test_chrome_is_given_a_history(desktop, tmp_path):
    visit = {
        "url": "https://a.invalid/",
        "title": "It's 文",
        "visit_time_from_now_in_seconds": 7200,
    }
    for _ in range(2):
        assert run(desktop, step("update_browse_history", history=[visit])) == []
    copy = tmp_path / "History"
    copy.write_bytes(desktop.guest.get_file("~/.config/google-chrome/Default/History"))
    query = "SELECT title, visit_time / 1e6 - 11644473600 FROM urls, visits"
    assert sqlite3.connect(copy).execute(query).fetchall() == [
        ("It's 文", pytest.approx(time.time() - 7200, abs=120))
    ]


@pytest.mark.slow
def test_chrome_is_driven_read_and_ended_as_tasks_do(desktop):
    pages = ["file:///home/user/one.html?a=1&b=2", "file:///home/user/two.html"]
    warnings = run(
        desktop,
        shell("echo '<title>One</title>' >one.html; echo '<title>Two</title>' >two.html"),
        step("launch", command=["google-chrome", "--remote-debugging-port=1337"]),
        step("launch", command=["socat", "tcp-listen:9222,fork", "tcp:localhost:1337"]),
        step("chrome_open_tabs", urls_to_open=pages),
        step("chrome_close_tabs", urls_to_close=[pages[1], "about:absent"]),
        step("activate_window", window_name="Google Chrome"),
    )
    assert warnings == ["config step 5 (chrome_close_tabs): no tab shows about:absent"]
    eventually(lambda: "One - Chromium" in titles(desktop))
    chrome = tree(desktop).find("application[@name='Google Chrome']")
    assert len(chrome.findall(".//page-tab")) == 1
    address = chrome.find(".//entry[@name='Address and search bar']")
    assert address.text.endswith("one.html?a=1&b=2")
    run(desktop, step("launch", command=["pkill", "chrome"]))
    eventually(lambda: "Chromium" not in titles(desktop))
    assert desktop.guest.get_file("~/.config/google-chrome/Default/Preferences")


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    ("command", "title"),
    [
        ("audacity", "Audacity"),
        ("/snap/bin/blender", "Blender"),
        ("gimp", "GNU Image Manipulation Program"),
        ("inkscape", "New document 1 - Inkscape"),
        ("/home/user/.local/bin/kdenlive", "Kdenlive"),
        ("libreoffice --calc", "Untitled 1 - LibreOffice Calc"),
    ],
)
def test_a_program_opens_with_no_dialog(tmp_path, command, title):
    with sandbox(SandboxBackend(tmp_path)) as desktop:
        run(desktop, step("launch", command=command))
        desktop.observe()
        _wallpaper, _panel, window = titles(desktop).splitlines()
        assert window.endswith(title)


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_blender_gets_doubled_letters(tmp_path):
    text = "add bookkeeper 1000"
    with sandbox(SandboxBackend(tmp_path)) as desktop:
        run(desktop, step("launch", command="blender"))
        for action in (
            {"action": "mouse_move", "coordinate": [400, 300]},
            {"action": "key", "text": "shift+F4"},
            {"action": "type", "text": f"open('/tmp/typed', 'w').write('{text}')\n"},
        ):
            desktop.perform(parse_action(action))
            desktop.observe()
        eventually(lambda: desktop.guest.get_file("/tmp/typed"), 60)
        assert desktop.guest.get_file("/tmp/typed") == text.encode()
