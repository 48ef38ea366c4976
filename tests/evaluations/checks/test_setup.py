import re
from threading import Event, Timer

import pytest

from evaluations.checks import SetupError, setup, tabs
from tests.support.checks.tasks import EVERY_BYTE, run, shell, titles
from tests.support.pack_samples import step
from vmcontrol.errors import DesktopError


def upload(local_path, path):
    return step("upload_file", files=[{"local_path": local_path, "path": path}])


def test_an_upload_arrives_whole_in_new_folders(desktop):
    assert run(desktop, upload("./assets\\all.bin", "/home/user/new/文件.bin")) == []
    assert desktop.guest.get_file("~/new/文件.bin") == EVERY_BYTE


def test_a_command_is_words_a_string_or_a_shell_line(desktop):
    run(
        desktop,
        step("execute", command=["mkdir", "~/forms"]),
        step("command", command="touch '~/forms/a b' ~/forms/$c"),
        shell("echo > ~/forms/$((1 + 1))"),
    )
    assert set(desktop.guest.run("ls ~/forms").stdout.splitlines()) == {"a b", "$c", "2"}


def test_placeholders_are_filled(desktop):
    sizes = "{SCREEN_WIDTH} {SCREEN_HEIGHT} {SCREEN_WIDTH_HALF} {SCREEN_HEIGHT_HALF}"
    words = ["sh", "-c", "echo {CLIENT_PASSWORD} {OTHER} >> ~/filled"]
    run(desktop, shell(f"echo {sizes} > ~/filled"), step("execute", command=words))
    assert desktop.guest.get_file("~/filled") == b"1280 720 640 360\npassword {OTHER}\n"


def test_an_exit_status_is_only_a_warning(desktop):
    warnings = run(desktop, shell("echo oops >&2; exit 3"), shell("touch ~/went-on"))
    assert warnings == ["config step 1 (execute): exit status 3: oops"]
    assert desktop.guest.get_file("~/went-on") == b""


@pytest.mark.parametrize("until", [{"returncode": 3}, {"stdout": "out 3"}, {"stderr": "err 3"}])
def test_until_repeats_a_command(desktop, until):
    count = "echo >> ~/n; n=$(wc -l < ~/n); echo out $n; echo err $n >&2; exit $n"
    assert run(desktop, shell("rm -f ~/n"), shell(count, until=until)) == []
    assert desktop.guest.get_file("~/n") == b"\n\n\n"


@pytest.mark.parametrize(
    ("entry", "cause"),
    [(shell("false", until={"returncode": 0}), "until was not met"), (shell("sleep 60"), "timed")],
)
def test_a_command_has_a_time_limit(desktop, monkeypatch, entry, cause):
    monkeypatch.setattr(setup, "COMMAND_SECONDS", 1)
    with pytest.raises(SetupError, match=cause):
        run(desktop, entry)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (step("launch", command=["absent"]), "(launch): no such program: absent"),
        (step("launch", command="A=-1 absent x", shell=True), "(launch): no such program: absent"),
        (step("execute", command="absent"), "(execute): no such program: absent"),
        (step("execute", command="cd; absent", shell=True), "(execute): exit status 127"),
        (step("open", path="/home/user/absent.txt"), "(open): no such file"),
        (upload("assets/absent", "/home/user/x"), "(upload_file): pack: 'assets/absent'"),
        (upload("assets/all.bin", "/usr/x"), "(upload_file): "),
        (step("login"), "(login) is not supported"),
    ],
)
def test_a_failed_step_is_named_with_its_cause(desktop, entry, message):
    with pytest.raises(SetupError, match=re.escape(f"config step 2 {message}")):
        run(desktop, step("sleep", seconds=0), entry)


def test_launch_waits_for_a_window_that_is_slow_to_come(desktop):
    run(desktop, step("launch", command="sleep 1; exec galculator", shell=True))
    assert "galculator" in titles(desktop)


def test_launch_leaves_a_program_without_a_window_running(desktop):
    assert run(desktop, step("launch", command=["sleep", "777"])) == []
    assert desktop.guest.run(["pgrep", "-fx", "sleep 777"]).returncode == 0


def test_windows_are_opened_and_activated(desktop):
    warnings = run(
        desktop,
        shell("echo text > ~/letter.txt; mkdir ~/Shelf"),
        step("open", path="/home/user/letter.txt"),
        step("open", path="/home/user/Shelf"),
        step("activate_window", window_name="mousepad", by_class=True),
        step("activate_window", window_name="Shel", strict=True),
    )
    assert warnings == ["config step 5 (activate_window): no window matches 'Shel'"]
    assert "Shelf" in titles(desktop)
    assert "letter.txt" in desktop.guest.run("xdotool getactivewindow getwindowname").stdout


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    "endless",
    [step("sleep", seconds=600), shell("sleep 600"), shell("false", until={"returncode": 0})],
)
def test_cancelling_cuts_a_step_short_and_skips_the_rest(desktop, endless):
    cancel = Event()
    Timer(0.3, cancel.set).start()
    run(desktop, endless, shell("touch ~/too-late"), cancel=cancel)
    assert desktop.guest.get_file("~/too-late") is None


def test_a_dead_desktop_is_not_the_tasks_fault(dead_desktop):
    with pytest.raises(DesktopError):
        run(dead_desktop, shell("true"))


def test_a_window_is_closed_by_its_title(desktop):
    close = step("close_window", window_name="Attic", strict=True)
    assert run(desktop, shell("mkdir ~/Attic"), step("open", path="/home/user/Attic"), close) == []
    assert "Attic" not in titles(desktop)
    assert run(desktop, close) == ["config step 1 (close_window): no window matches 'Attic'"]


def test_tabs_need_a_browser(desktop, monkeypatch):
    monkeypatch.setattr(tabs, "BROWSER_SECONDS", 0)
    with pytest.raises(SetupError, match="no browser answered on port 9222"):
        run(desktop, step("chrome_open_tabs", urls_to_open=["about:blank"]))
