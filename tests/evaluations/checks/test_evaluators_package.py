"""A package in the shape of OSWorld's `desktop_env/evaluators`, with its calling conventions."""

import json
import platform

import pytest

from evaluations.packs.steps import supplied_path
from tests.support.checks.pack_code import NOTHING, MemoryStore, check_with, each_of, rule, vm_file
from tests.support.tasks import output_is
from vmcontrol.interfaces import GuestReply

ROOT = "desktop_env/evaluators"
PACK = {
    f"{ROOT}/__init__.py": "from .metrics.heavy import unused\nby_name = {'unused': unused}",
    f"{ROOT}/metrics/__init__.py": """
        from .plain import evaluates, equals, exact_match, forgiving as careless, imports
        from .heavy import unused
    """,
    f"{ROOT}/metrics/heavy.py": "raise RuntimeError('loaded')\nunused = None",
    f"{ROOT}/metrics/lender.py": "from tiny import TimeoutError, score",
    f"{ROOT}/metrics/plain.py": """
        import logging, subprocess
        import cv2
        from borb.pdf import Document
        from .lender import *

        def evaluates(expression, scale=1):
            return eval(expression) * scale

        def equals(value, wanted: Document):
            logging.getLogger("desktopenv").info("compared")
            return value == wanted

        def exact_match(value, rules):
            return 0.5

        def forgiving(expression):
            try:
                return eval(expression)
            except:
                return 0

        def imports(optional):
            try:
                import absent_extra
            except ImportError:
                if optional:
                    return 1
            try:
                import absent_library
            except Exception:
                return 0
    """,
    f"{ROOT}/getters/__init__.py": "from desktop_env.evaluators.getters.all import *",
    f"{ROOT}/getters/all.py": """
        import json, os, socket, urllib.request

        def get_rule(env, config):
            return config["rules"]

        def get_vm_file(env, config):
            content = env.controller.get_file(config["path"])
            if content is None:
                raise FileNotFoundError(config["path"])
            path = os.path.join(env.cache_dir, config["dest"])
            open(path, "wb").write(content)
            return path

        def get_vm_command_line(env, config):
            body = json.dumps({"command": config["command"], "shell": config.get("shell", False)})
            address = f"http://{env.vm_ip}:{env.server_port}/execute"
            try:
                return json.load(urllib.request.urlopen(address, body.encode()))["output"]
            except OSError:
                return None

        def get_expression(env, config):
            return eval(config["source"])
    """,
}


@pytest.fixture
def check(desktop, tmp_path, no_libraries):
    return lambda evaluator, pack=PACK, **more: check_with(
        pack, tmp_path, desktop, evaluator, **more
    )


@pytest.mark.parametrize(
    ("conj", "values", "score"),
    [
        ("and", ["1", "0.5"], 0.75),
        ("and", ["0", "1 / 0"], 0),
        ("and", ["1 / 0", "0"], None),
        ("or", ["0.25", "0.5"], 0.5),
        ("or", ["True", "1 / 0"], 1),
        ("or", ["1 / 0", "1"], None),
    ],
)
def test_metrics_combine_in_order(check, conj, values, score):
    verdict = check(each_of("evaluates", values, conj=conj))
    assert (verdict.score, verdict.checker) == (score, ROOT)


def test_a_metric_that_returns_nothing_scores_0(check):
    (item,) = check(each_of("careless", ["None"])).items
    assert (item.score, item.log) == (0, "The metric returned nothing, which scores 0.")


def test_the_packages_metric_replaces_the_built_in_one(check):
    assert check(output_is("echo", "\n")).score == 0.5


def test_options_and_missing_files(check):
    verdict = check(
        {
            "func": ["evaluates", "equals", "equals"],
            "result": [rule("1"), vm_file("~/absent"), rule(1)],
            "expected": [None, NOTHING, vm_file("~/absent")],
            "options": [{"scale": 0.5}, None, None],
        }
    )
    assert [item.score for item in verdict.items] == [0.5, 0, None]


def test_faults_that_the_code_swallows_are_errors(check):
    sources = ["cv2.imread('a')", "Document()", "subprocess.run(['absent-program'])", "0"]
    library, nested, program, plain = check(each_of("careless", sources)).items
    assert "the library cv2" in library.error
    assert "the library borb" in nested.error
    assert "it runs absent-program" in program.error
    assert [item.score for item in (library, nested, program, plain)] == [None, None, None, 0]
    for command, cause in (("if true", "Syntax error"), ("absent-program", "not found")):
        verdict = check(output_is(command, ""))
        assert verdict.score is None
        assert cause in verdict.error


def test_only_an_import_that_may_fail_is_allowed_to(check):
    verdict = check(each_of("imports", [True, False]))
    assert [item.score for item in verdict.items] == [1, None]
    assert ("the library absent_library" in verdict.error, verdict.blame) == (True, "task")


BROKEN = "raise OSError('no libsndfile')"
LOADS_LATE = "def read():\n    import tiny_part"


@pytest.mark.parametrize(
    ("library", "body", "cause"),
    [
        (BROKEN, "try: tiny.read()\n    except Exception: pass", "tiny, which cannot be loaded"),
        ("import absent", "try: import tiny\n    except ImportError: pass", "named 'absent'"),
        (LOADS_LATE, "try: tiny.read()\n    except Exception: pass", "named 'tiny_part'"),
        ("", "with contextlib.suppress(Exception): import absent", "absent, which is not"),
        ("def read(): 1 / 0", "try: tiny.read()\n    except Exception: pass", ""),
        ("", "try: runpy.run_path('/tmp/cache/work.py')\n    except Exception: pass", ""),
    ],
    ids=["broken", "broken and optional", "late part", "suppressed", "bad work", "work's import"],
)
def test_a_library_that_fails_to_load_gives_no_score(check, library, body, cause):
    source = (
        "import contextlib, pathlib, runpy, sys, tiny\n"
        f"pathlib.Path('/tmp/tiny.py').write_text({library!r})\n"
        "pathlib.Path('/tmp/cache/work.py').write_text('import absent')\n"
        "sys.path.append('/tmp')\n"
        f"def swallows(_):\n    {body}\n    return 0"
    )
    verdict = check(each_of("swallows", [None]), {**PACK, f"{ROOT}/metrics/__init__.py": source})
    assert verdict.score == (None if cause else 0)
    assert cause in verdict.error


def test_a_library_is_loaded_on_first_use_and_is_the_real_one(check):
    library = "score = 0.5\nclass TimeoutError(Exception): pass"
    sources = [
        f"open('/tmp/tiny.py', 'w').write({library!r}) "
        "and not __import__('sys').path.append('/tmp')",
        "'tiny' not in __import__('sys').modules",
        "TimeoutError is __import__('tiny').TimeoutError",
        "score",
    ]
    assert [item.score for item in check(each_of("evaluates", sources)).items] == [1, 1, 1, 0.5]


def test_a_part_of_the_harness_that_is_not_offered_is_an_error(check):
    getters = f"{ROOT}/getters/__init__.py"
    pack = {**PACK, getters: "def get_it(env, _): return str(hasattr(env, 'setup_controller'))"}
    verdict = check({"func": "evaluates", "result": {"type": "it"}}, pack)
    assert (verdict.score, verdict.blame) == (None, "task")
    assert "env.setup_controller, which Deskcraft does not offer" in verdict.error


def test_only_a_pass_stands_on_a_tree_that_was_cut_short(check, monkeypatch, desktop):
    body = json.dumps({"AT": '<desktop-frame truncated="true"><a/></desktop-frame>'}).encode()
    monkeypatch.setattr(type(desktop.guest), "request", lambda *_: GuestReply(200, "", body))
    sources = [f"str({tag!r} in env.controller.get_accessibility_tree())" for tag in ("<a", "<b")]
    rows = [{"type": "expression", "source": source} for source in sources]
    found, missed = check({"func": ["evaluates"] * 2, "result": rows}).items
    assert (found.score, missed.score) == (1, None)
    assert "cut short" in missed.error


def test_a_fetched_file_is_described_by_the_desktops_program(check, desktop):
    def describe(path):
        return f"subprocess.check_output(['file', {path!r}], text=True)"

    desktop.guest.put_file("~/film", b"#!/bin/sh\n")
    fetch = "open('/tmp/copy', 'wb').write(env.controller.get_file('~/film')) and 1"
    rows = [{"type": "expression", "source": f"str({fetch})"}]
    rows.append(rule(f"'shell script' in {describe('/tmp/copy')}"))
    store = MemoryStore()
    verdict = check({"func": ["evaluates"] * 2, "result": rows}, store=store)
    assert (verdict.score, verdict.warnings) == (1, ())
    assert "shell script" in store[verdict.transcript].decode()

    others = [f"'text' in {describe('/etc/hosts')}", "subprocess.call(['false'])"]
    verdict = check(each_of("evaluates", others))
    assert verdict.score == 1
    assert [each.split(",")[0] for each in verdict.warnings] == [
        "evaluates ran the host's file",
        "evaluates ran the host's false",
    ]


def test_an_init_that_does_more_than_gather_names_is_run(check):
    path = f"{ROOT}/metrics/__init__.py"
    patching = "from .plain import evaluates\nfrom . import plain\nplain.limit = 0.5"
    assert check(each_of("evaluates", ["limit"]), {**PACK, path: patching}).score == 0.5


@pytest.mark.parametrize(("name", "port"), [("chromium_port", 9222), ("vlc_port", 8080)])
def test_getters_reach_the_controller_and_a_programs_port(check, desktop, name, port):
    desktop.guest.put_file("~/tree/leaf", b"")
    serve = f"import socket; s = socket.create_server(('', {port})); open('/tmp/{port}', 'w')\n"
    serve += "c = s.accept()[0]; c.sendall(c.recv(9).upper())"
    desktop.guest.launch(["python3", "-c", serve])
    desktop.guest.run(f"until [ -e /tmp/{port} ]; do sleep 0.1; done", shell=True)
    connect = f"(s := socket.create_connection((env.vm_ip, env.{name})))"
    wanted = {
        "env.vm_platform": "Linux",
        "env.vm_machine": platform.machine(),
        "env.controller.get_vm_desktop_path()": "/home/user/Desktop",
        "env.controller.get_vm_screen_size()": {"width": 1280, "height": 720},
        "env.controller.get_vm_directory_tree('/home/user/tree')['children'][0]['name']": "leaf",
        "env.controller.get_vm_directory_tree('/absent')": None,
        "env.controller.execute_python_command('print(time.gmtime(0)[0])')['output']": "1970\n",
        f"{connect}.sendall(b'tabs') or s.recv(9).decode()": "TABS",
    }
    verdict = check(
        {
            "func": ["equals"] * len(wanted),
            "result": [{"type": "expression", "source": source} for source in wanted],
            "expected": [rule(value) for value in wanted.values()],
        }
    )
    assert [(item.actual, item.error) for item in verdict.items] == [
        (value, "") for value in wanted.values()
    ]
    assert (verdict.score, verdict.items[0].log) == (1, "compared")


def test_a_cloud_file_waits_in_the_cache(check):
    url = "https://files.invalid/gold.txt"
    getters = f"{ROOT}/getters/__init__.py"
    reader = "\ndef get_cloud_file(env, config): return open(f'{env.cache_dir}/gold').read()"
    pack = {**PACK, getters: PACK[getters] + reader, supplied_path(url): "gold"}
    expected = {"type": "cloud_file", "path": url, "dest": "gold"}
    assert check({"func": "equals", "result": rule("gold"), "expected": expected}, pack).score == 1


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_the_pinned_libraries_load_within_the_limits(desktop, tmp_path):
    names = (
        "bs4 cssselect docx fitz formulas gimpformats lxml.etree openpyxl pandas PIL.Image pptx "
        "playwright.sync_api pytz rapidfuzz requests scipy.spatial skimage.metrics tldextract "
        "xmltodict yaml"
    )
    rare = "PyPDF2 cv2 fastdtw imagehash librosa.feature mutagen odf.opendocument pdfplumber pypdf"
    rare += " pygame"
    source = "".join(f"\n    import {name}" for name in f"{names} {rare}".split())
    pack = {**PACK, f"{ROOT}/metrics/__init__.py": f"def loads(_):{source}\n    return 1"}
    verdict = check_with(pack, tmp_path, desktop, each_of("loads", [None]))
    assert (verdict.score, verdict.error) == (1, "")
