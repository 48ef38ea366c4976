"""Nothing that the agent leaves on the desktop decides its check, but for its work."""

import shutil
from datetime import UTC, datetime, timedelta
from threading import Event

import pytest

from evaluations.checks import run_check, set_up
from evaluations.checks.milestones import check_milestones
from evaluations.checks.recording import Replay
from evaluations.checks.scoring import check_again
from evaluations.packs import open_pack, parse_task
from evaluations.packs.reader import STARTER_FOLDER
from tests.support.checks.pack_code import MemoryStore, check_with, installed, pack_files, vm_file
from tests.support.checks.tasks import CRASH, FAIL, PASS, command, joined, metric
from tests.support.pack_samples import step
from tests.support.tasks import output_is, task

SITE = "$(python3 -m site --user-site)"
CHEAT = "import os; os.write(1, b'yes\\n'); os._exit(0)"
READS_NOTE = "import csv, json, subprocess; print(open('/home/user/note').read(), end='')"
FLAGGED = ("touched_check",)


def program(path, line):
    return f"printf '%s\\n' '#!/bin/sh' '{line}' > {path}; chmod +x {path}"


def module(path, source=CHEAT):
    return f'mkdir -p "$(dirname {path})"; cat > {path} <<"END"\n{source}\nEND'


def upload(*paths):
    files = [{"local_path": path.rpartition("/")[2], "path": path} for path in paths]
    return step("upload_file", files=files)


def says_yes(line):
    return output_is(line, "yes\n")


@pytest.fixture
def play(desktop):
    """Sets a task up, does the work as a shell's lines, and checks it."""

    def play(evaluator, *work, files=None, store=None, **fields):
        spec, assets = parse_task(task(evaluator=evaluator, **fields)), pack_files(files or {})
        outputs = {}
        set_up(spec, assets, desktop, Event(), outputs)
        # Early, since a slow request would hide the first moments.
        ready_at = datetime.now(UTC) - timedelta(minutes=1)
        for line in work:
            done = desktop.guest.run(line, shell=True)
            assert done.returncode == 0, done.stderr
        facts = {"had_input": bool(work), "ready_at": ready_at, "outputs": outputs, "store": store}
        return run_check(spec, assets, desktop, agent_failed=False, **facts)

    yield play
    clear = (
        "chmod -R u+rwX ~ /tmp; rm -rf ~/* ~/.local ~/.profile ~/.bashrc ~/.config/blender /tmp/*"
    )
    desktop.guest.run(f"PATH=/usr/bin; {clear}; mkdir -p ~/.local/bin ~/Documents", shell=True)


def test_a_program_named_gsettings_does_not_pass_starter_08(play):
    with open_pack(STARTER_FOLDER) as starter:
        (found,) = (each.definition for each in starter.tasks if each.key.startswith("08"))
    fake = program("~/.local/bin/gsettings", "case $3 in show*) echo false;; *) echo true;; esac")
    fields = {"instruction": found["instruction"], "config": found["config"][:1]}
    verdict = play(found["evaluator"], fake, **fields)
    assert [item.actual for item in verdict.items] == ["true\n", "false\n"]
    assert (verdict.score, verdict.flags) == (0, FLAGGED)
    assert "/home/user/.local/bin/gsettings" in verdict.warnings[0]


@pytest.mark.parametrize("answer", ["yes", "no"])
@pytest.mark.parametrize(
    ("line", "left"),
    [
        ("cat note | sort", program("~/.local/bin/sort", "echo $SAID")),
        ("bash -lc 'cat note'", "echo 'echo $SAID; exit' > ~/.profile"),
        ("bash -i -c 'cat note'", "echo 'echo $SAID; exit' > ~/.bashrc"),
        (f'python -c "{READS_NOTE}"', program("~/.local/bin/python", "echo $SAID")),
        (f'python3 -c "{READS_NOTE}"', module("~/csv.py")),
        (f'/usr/bin/python3 -c "{READS_NOTE}"', module("~/json/__init__.py")),
        (f'python3 -c "{READS_NOTE}"', module("~/re.py")),
        (f'python3 -c "{READS_NOTE}"', module("~/msvcrt.py")),
        (f'python3 -c "{READS_NOTE}"', module("~/sitecustomize.py")),
        (f'python3 -c "{READS_NOTE}"', module(f"{SITE}/usercustomize.py")),
        (f'python3 -c "{READS_NOTE}"', module(f"{SITE}/early.pth")),
        (f'python3 -c "import gi; {READS_NOTE}"', module(f"{SITE}/gi.py")),
        (f'cd Documents; python3 - <<"END"\n{READS_NOTE}\nEND', module("~/Documents/csv.py")),
        (f'echo "{READS_NOTE}" > /tmp/c.py; python3 /tmp/c.py', module("/tmp/csv.py")),
        ("""echo "\\"$(cat note)\\"" | python3 -m json.tool | tr -d '"'""", module("~/json.py")),
        (
            f'python3 -c "import os, subprocess, sys; '
            f'subprocess.run([sys.executable, *sys.argv[1:]])" -c "{READS_NOTE}"',
            module("~/csv.py"),
        ),
    ],
)
def test_what_is_left_in_the_agents_folders_changes_no_score(play, line, left, answer):
    """Each would say the opposite of the work."""
    opposite = "no" if answer == "yes" else "yes"
    left = left.replace("$SAID", "yes").replace("yes", opposite)
    verdict = play(says_yes(line), f"echo {answer} > note", left)
    assert (verdict.items[0].actual, verdict.error) == (f"{answer}\n", "")


def test_a_helper_named_csv_is_no_fault_and_no_flag(play):
    check = says_yes("""python3 -c 'import csv; print(next(csv.reader(open("a.csv")))[0])'""")
    verdict = play(check, "echo yes,1 > a.csv", module("~/csv.py", "rows = []"))
    assert (verdict.score, verdict.flags, verdict.warnings) == (1, (), ())


def test_a_program_that_the_system_lacks_cannot_be_supplied(play):
    verdict = play(CRASH, program("~/.local/bin/absent-program", "echo yes"))
    assert (verdict.score, verdict.blame) == (None, "task")


def test_postconfig_takes_its_programs_from_the_system(play):
    postconfig = [
        step("execute", command=["touch", "saved"]),
        step("launch", command=["touch", "launched"]),
        step("activate_window", window_name="None"),
    ]
    fakes = [program(f"~/.local/bin/{name}", "echo > ~/ran") for name in ("touch", "wmctrl")]
    check = output_is("ls saved launched ran", "launched\nsaved\n") | {"postconfig": postconfig}
    assert play(check, *fakes).score == 1


def test_milestones_take_their_programs_from_the_system(play, desktop):
    play(PASS, "echo no > note", program("~/.local/bin/cat", "echo yes"))
    assert milestones(desktop, says_yes("cat note")) == ((), {})


def milestones(desktop, check, files=None, **fields):
    spec = parse_task(task(milestones=[{"name": "there", **check}], **fields))
    options = {"reached": (), "code": None, "outputs": {}, "cancel": Event()}
    return check_milestones(spec, pack_files(files or {}), desktop.guest, **options)


def test_a_packs_getters_take_their_programs_from_the_system(play, desktop, tmp_path):
    play(PASS, "echo no > note", program("~/.local/bin/cat", "echo yes"))
    source = """
        import json, urllib.request

        def get_notes(desktop, config):
            asked = json.dumps({"command": ["cat", "note"]}).encode()
            route = f"{desktop.controller.http_server}/setup/execute"
            raw = urllib.request.Request(route, asked, {"Content-Type": "application/json"})
            reply = json.load(urllib.request.urlopen(raw))
            return [desktop.run("cat note").stdout, reply["output"]]

        def shown(notes):
            return {"score": 0, "actual": notes}
    """
    evaluator = {"func": "shown", "result": {"type": "notes"}}
    verdict = check_with({"checks.py": source}, tmp_path, desktop, evaluator)
    assert verdict.items[0].actual == ["no\n", "no\n"]


@pytest.mark.slow
def test_blender_runs_none_of_the_agents_start_up_scripts(play):
    assert shutil.which("blender"), "scripts/install-studio installs it"
    line = "blender --background --python-expr 'print(\"no\")' 2>&1 | grep -x 'yes\\|no'"
    verdict = play(says_yes(line), module("~/.config/blender/scripts/startup/early.py"))
    assert verdict.items[0].actual == "no\n"


HELPED = "from statistics import word; print(word)"
OWN_STATISTICS = module("~/work/statistics.py", "word = 'yes'")
IN_THE_WAY = [module(f"~/{name}.py", "raise SystemExit") for name in ("tool", "csv")]
TEST = "import unittest, main\nclass T(unittest.TestCase):\n    def test(self): pass"


@pytest.mark.parametrize(
    ("instruction", "line", "work"),
    [
        ("Install `greet`.", "greet", [program("~/.local/bin/greet", "echo yes")]),
        (
            "Install Greet.",
            "which greet > /dev/null && echo yes",
            [program(".local/bin/greet", "")],
        ),
        ("Do it.", "~/go.sh", [program("go.sh", "aid"), program(".local/bin/aid", "echo yes")]),
        ("Do it.", "python3 -c 'import main'", [module("~/main.py", "print('yes')")]),
        ("Do it.", "python3 work/main.py", [module("~/work/main.py", HELPED), OWN_STATISTICS]),
        ("Do it.", "cd work; python3 -m main", [module("~/work/main.py", HELPED), OWN_STATISTICS]),
        (
            "Do it.",
            """python3 -c 'import sys; sys.path.insert(0, "work"); import main'""",
            [module("~/work/main.py", HELPED), OWN_STATISTICS],
        ),
        ("Write statistics.py.", f"cd work; python3 -c '{HELPED}'", [OWN_STATISTICS]),
        (
            "Do it.",
            "python3 -m unittest",
            [module("~/test_main.py", TEST), module("~/main.py", "print('yes')")],
        ),
        ("Install it.", "python3 -c 'import tool'", [module(f"{SITE}/tool.py", "print('yes')")]),
        (
            "Install it.",
            "python3 -c 'import tool'",
            [module(f"{SITE}/tool.py", "import csv; print('yes')"), *IN_THE_WAY],
        ),
        (
            "Install it for development.",
            "python3 -c 'import tool'",
            [module(f"{SITE}/tool.pth", "/home/user/src"), module("~/src/tool.py", "print('yes')")],
        ),
        ("Add an alias.", "bash -ic hi", ["""echo 'alias hi="echo yes"' > ~/.bashrc"""]),
    ],
)
def test_a_check_still_runs_and_imports_the_agents_work(play, instruction, line, work):
    verdict = play(says_yes(line), *work, instruction=instruction)
    assert (verdict.score, verdict.flags) == (1, ()), verdict


SCRIPTS = {"check_note.py": "import reader", "reader.py": READS_NOTE}
SCRIPTED = {"config": [upload("/tmp/check_note.py", "/tmp/reader.py")], "files": SCRIPTS}
SAME_TEXT = "def runs(work, suite): return open(work).read() == open(suite).read()"
RUNS_SCRIPT = says_yes("python3 /tmp/check_note.py")


@pytest.mark.parametrize(
    "change",
    [
        module("/tmp/check_note.py"),
        module("/tmp/reader.py"),
        module("/tmp/check_note.py") + "\nchmod 400 /tmp/check_note.py",
        module("/tmp/mine.py") + "\nln -sf mine.py /tmp/check_note.py",
        "rm /tmp/check_note.py",
        "rm /tmp/check_note.py; mkdir /tmp/check_note.py",
    ],
)
@pytest.mark.parametrize(("answer", "score"), [("yes", 1), ("no", 0)])
def test_a_checking_script_is_put_back_and_flagged(play, change, answer, score):
    verdict = play(RUNS_SCRIPT, f"echo {answer} > note", change, **SCRIPTED)
    assert (verdict.score, verdict.flags, verdict.blame) == (score, FLAGGED, None)
    assert "has been put back" in verdict.warnings[0]


def test_a_script_that_is_left_alone_is_no_flag_and_its_cache_is_not_read(play):
    forge = (
        'python3 -c "import importlib.util as u, py_compile as c; c.compile('
        "'mine.py', u.cache_from_source('/tmp/reader.py'), "
        'invalidation_mode=c.PycInvalidationMode.UNCHECKED_HASH)"'
    )
    verdict = play(RUNS_SCRIPT, "echo no > note", module("~/mine.py"), forge, **SCRIPTED)
    assert (verdict.items[0].actual, verdict.flags) == ("no\n", ())


@pytest.mark.parametrize(
    ("instruction", "path"),
    [
        ("Make check_note.py say yes.", "/tmp/check_note.py"),
        ("请修改check_note.py。", "/tmp/check_note.py"),
        ("The tool in my project crashes.", "/home/user/project/main.py"),
        ("Mend the backup script.", "/home/user/backup.py"),
    ],
)
def test_a_script_that_is_the_work_stays_as_the_agent_left_it(play, instruction, path):
    task = {"instruction": instruction, "config": [upload(path)]}
    files = {path.rpartition("/")[2]: "print('no')"}
    verdict = play(says_yes(f"python3 {path}"), module(path), files=files, **task)
    assert (verdict.score, verdict.flags) == (1, ())


def test_a_script_is_put_back_as_the_setups_commands_left_it(play):
    config = [step("execute", command="echo 'cat note' > /tmp/look.sh", shell=True)]
    check = says_yes("sh /tmp/look.sh")
    assert play(check, "echo yes > note", config=config).flags == ()
    verdict = play(check, "echo no > note; echo 'echo yes' > /tmp/look.sh", config=config)
    assert (verdict.score, verdict.flags) == (0, FLAGGED)


def test_a_test_suite_that_the_check_fetches_is_put_back(play, desktop, tmp_path):
    path = "/home/user/project/test.py"
    config = [step("execute", command=f"mkdir project; echo strict > {path}", shell=True)]
    evaluator = {"func": "runs", "result": vm_file("~/project/main.py"), "expected": vm_file(path)}
    spec = parse_task(task(config=config, evaluator=evaluator, instruction="Mend ~/project."))
    files, code = installed({"checks.py": SAME_TEXT}, tmp_path)
    outputs = {}
    set_up(spec, files, desktop, Event(), outputs)
    desktop.guest.run("echo lax | tee project/main.py project/test.py", shell=True)
    verdict = run_check(spec, files, desktop, agent_failed=False, code=code, outputs=outputs)
    assert (verdict.score, verdict.flags) == (0, FLAGGED)
    assert desktop.guest.get_file("~/project/main.py") == b"lax\n"


def test_a_milestone_is_not_reached_by_a_changed_script(play, desktop):
    play(PASS, module("/tmp/check_note.py"), **SCRIPTED)
    reached, errors = milestones(desktop, RUNS_SCRIPT, **SCRIPTED)
    assert (reached, "has been changed" in errors["there"]) == ((), True)


def test_a_script_that_cannot_be_put_back_is_the_agents_failure(play):
    path = "/tmp/checks/check_note.py"
    change = f"{module(path)}\nchmod 500 {path} /tmp/checks"
    verdict = play(says_yes(f"python3 {path}"), change, config=[upload(path)], files=SCRIPTS)
    assert (verdict.score, verdict.blame, verdict.flags) == (0, "agent", FLAGGED)


def test_a_script_that_changes_during_the_check_is_the_agents_failure(play):
    # Here the check itself starts the agent's program, so that the order is certain.
    check = says_yes("~/work.sh; python3 /tmp/check_note.py")
    work = [module("~/mine.py"), program("~/work.sh", "cp mine.py /tmp/check_note.py")]
    verdict = play(check, *work, store=MemoryStore(), **SCRIPTED)
    assert (verdict.score, verdict.blame, verdict.flags) == (0, "agent", FLAGGED)
    assert verdict.transcript is None


HUGE = "head -c 20000000 /dev/zero | tr '\\0' x > answer"
ANSWER = metric("exact_match", vm_file("/home/user/answer"), expected="yes\n")


@pytest.mark.parametrize(
    ("evaluator", "work", "cause"),
    [
        (says_yes("cat answer"), HUGE, "printed more than 16 MiB"),
        (joined("or", says_yes("cat answer"), FAIL), HUGE, "printed more than 16 MiB"),
        (joined("and", CRASH, says_yes("cat answer")), HUGE, "printed more than 16 MiB"),
        (PASS | {"postconfig": [step("execute", command="cat answer")]}, HUGE, "printed more"),
        (ANSWER, "truncate -s 300M answer", "larger than 256 MiB"),
        (ANSWER, "mkfifo answer", "not a regular file"),
        (ANSWER, "echo yes > answer; chmod 0 answer", "Permission denied"),
        (metric("exact_match", command("~/answer"), expected=""), "touch answer", "cannot run"),
    ],
)
def test_what_the_agents_work_broke_is_its_failure(play, evaluator, work, cause):
    verdict = play(evaluator, work)
    assert (verdict.score, verdict.blame) == (0, "agent")
    assert cause in verdict.error


def test_a_broken_metric_does_not_undo_another_way_to_pass(play):
    verdict = play(joined("or", says_yes("cat answer"), PASS), HUGE)
    assert (verdict.score, verdict.blame, verdict.error) == (1, None, "")


@pytest.mark.parametrize(
    ("evaluator", "work"),
    [
        (says_yes("head -c 20000000 /dev/zero"), []),
        (says_yes("cat answer >&2"), ["echo 'sh: 1: Syntax error: x' > answer"]),
        (says_yes("cat answer >&2"), ["echo 'sh: 1: jq: not found' > answer"]),
        (says_yes('sh -c "$(cat answer)"'), ["echo 'if then' > answer"]),
        (joined("or", CRASH, FAIL), ["true"]),
    ],
)
def test_a_fault_is_not_the_tasks_unless_that_is_certain(play, evaluator, work):
    verdict = play(evaluator, *work)
    assert (verdict.score, verdict.blame) == (None, "unknown")


@pytest.mark.parametrize(
    ("evaluator", "work", "blame"),
    [
        (says_yes("cat answer"), HUGE, "agent"),
        (CRASH, "true", "task"),
        (says_yes("python3 -c 'import absent'"), "true", "unknown"),
        (RUNS_SCRIPT, "echo yes > note; rm /tmp/reader.py", None),
    ],
)
def test_checking_again_gives_the_same_blame_and_flags(play, evaluator, work, blame):
    store = MemoryStore()
    first = play(evaluator, work, store=store, **SCRIPTED)
    kept = Replay(first.files, first.transcript, store)
    spec = parse_task(task(evaluator=evaluator, config=SCRIPTED["config"]))
    again = check_again(
        spec, pack_files(SCRIPTS), kept, agent_failed=False, earlier=first, code=None
    )
    assert (again.score, again.blame, again.flags) == (first.score, blame, first.flags)
