"""A package in the shape of OSWorld's `desktop_env/evaluators`, with its calling conventions."""

import pytest

from evaluations.packs.steps import supplied_path
from tests.support.checks.pack_code import NOTHING, check_with, each_of, rule, vm_file
from tests.support.tasks import output_is

ROOT = "desktop_env/evaluators"
PACK = {
    f"{ROOT}/__init__.py": "from .metrics.heavy import unused\nby_name = {'unused': unused}",
    f"{ROOT}/metrics/__init__.py": """
        from .plain import evaluates, equals, exact_match, forgiving as careless
        from .heavy import unused
    """,
    f"{ROOT}/metrics/heavy.py": "raise RuntimeError('loaded')\nunused = None",
    f"{ROOT}/metrics/plain.py": """
        import logging, subprocess
        import cv2
        from borb.pdf import Document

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
    return lambda evaluator, pack=PACK: check_with(pack, tmp_path, desktop, evaluator)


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


def test_an_init_that_does_more_than_gather_names_is_run(check):
    path = f"{ROOT}/metrics/__init__.py"
    patching = "from .plain import evaluates\nfrom . import plain\nplain.limit = 0.5"
    assert check(each_of("evaluates", ["limit"]), {**PACK, path: patching}).score == 0.5


def test_getters_reach_the_controller_and_the_devtools_port(check, desktop):
    desktop.guest.put_file("~/tree/leaf", b"")
    serve = "import socket; s = socket.create_server(('', 9222)); open('/tmp/up', 'w')\n"
    serve += "c = s.accept()[0]; c.sendall(c.recv(9).upper())"
    desktop.guest.launch(["python3", "-c", serve])
    desktop.guest.run("until [ -e /tmp/up ]; do sleep 0.1; done", shell=True)
    connect = "(s := socket.create_connection((env.vm_ip, env.chromium_port)))"
    wanted = {
        "env.vm_platform": "Linux",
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
    sources = [f"bool(__import__({name!r}))" for name in names.split()]
    verdict = check_with(PACK, tmp_path, desktop, each_of("evaluates", sources))
    assert (verdict.score, verdict.error) == (1, "")
