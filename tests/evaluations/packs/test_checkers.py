"""What reading a pack's checkers and milestones finds, without running anything."""

import re

import pytest

from evaluations.packs import PackError, parse_task
from evaluations.packs.checkers import find_checkers
from tests.support.checks.pack_code import NOTHING, pack_files, vm_file
from tests.support.pack_samples import step
from tests.support.tasks import output_is, task

ROOT = "desktop_env/evaluators"
OWN = {"func": "own", "result": NOTHING}


def problems(sources, **fields):
    files = pack_files(sources)
    found = parse_task(task(**fields)).lacks(find_checkers(files), files)
    return [f"{each.code}: {each.message}" for each in found]


def milestone(name, *after, **fields):
    return {"name": name, "after": list(after), **output_is("echo", "\n"), **fields}


def test_names_are_found_without_running_the_code():
    found = find_checkers(
        pack_files(
            {
                "checks.py": "from a import exact_match\ndef own(): ...\ndef get_it(): ...\n1 / 0",
                f"{ROOT}/metrics/__init__.py": """
                    from .a import one, two as second
                    from .b import *
                    try:
                        from .c import third
                    except ImportError:
                        fallback = None
                """,
                f"{ROOT}/metrics/b.py": "from . import *\ndef starred():\n  inner = 1\n_own = 1",
                f"{ROOT}/getters.py": "def get_rule(): ...\ndef helper(): ...",
            }
        )
    )
    assert (found.script.metrics, found.script.getters) == ({"own", "get_it"}, {"it"})
    assert found.package.metrics == {"one", "second", "starred", "third", "fallback"}
    assert found.package.getters == {"rule"}


def test_a_task_needs_the_code_only_if_the_built_in_checks_cannot_do():
    sources = {"checks.py": "def own(): ...", f"{ROOT}/metrics.py": "def exact_match(): ..."}
    found = find_checkers(pack_files(sources))
    assert not parse_task(task()).needs_code(found)
    assert parse_task(task(evaluator=OWN)).needs_code(found)
    assert parse_task(task(milestones=[milestone("a", **OWN)])).needs_code(found)
    replacing = find_checkers(pack_files({"checks.py": "def exact_match(): ..."}))
    assert parse_task(task()).needs_code(replacing)


@pytest.mark.parametrize(
    ("source", "evaluator", "problem"),
    [
        ("def other(): ...", OWN, "missing_metric: the metric 'own' is not available"),
        ("def own(): ...", {**OWN, "result": {"type": "x"}}, "missing_getter: the getter 'x'"),
        ("def own(): ...", {"func": "own"}, "missing_getter: own is given no result"),
        (
            "def get_x(): ...",
            {**output_is("a", ""), "result": {"type": "x"}},
            "missing_metric: the built-in",
        ),
        ("\ndef own(:", OWN, "bad_checker: checks.py, line 2"),
        (b"\0", OWN, "bad_checker: checks.py"),
        pytest.param("a = " + "-" * 10**5 + "1", OWN, "bad_checker: checks.py", id="deep"),
        pytest.param("#" * 2**21, OWN, "bad_checker: checks.py is larger than", id="large"),
    ],
)
def test_what_is_lacking_is_named(source, evaluator, problem):
    (found,) = problems({"checks.py": source}, evaluator=evaluator)
    assert found.startswith(problem)


@pytest.mark.parametrize(
    "line",
    [
        "--index-url x",
        "-e .",
        "./here",
        "a @ file:///a",
        "git+ssh://a",
        "a.tar.gz",
        "a.zip[b]",
        "a==1 --pre",
    ],
)
def test_a_requirement_is_only_a_name_and_versions(line):
    sources = {"checks.py": "def own(): ...", "checks-requirements.txt": f"a[b]>=1, <2\n{line}"}
    (found,) = problems(sources, evaluator=OWN)
    assert found.startswith("bad_checker: checks-requirements.txt, line 2")


def test_a_gold_file_is_missing_unless_the_pack_or_the_task_makes_it():
    names = ["absent", "present", "printed", "fetched"]
    evaluator = {
        "func": ["own"] * 4,
        "result": [vm_file("~/fetched")] * 4,
        "expected": [{"type": "cache_file", "path": name} for name in names],
    }
    sources = {"checks.py": "def own(): ...", "cache/t/present": ""}
    config = [step("execute", command="date", stdout="./printed")]
    assert problems(sources, evaluator=evaluator, config=config) == [
        "missing_gold: the pack lacks the gold file cache/t/absent"
    ]


def test_milestones_come_after_those_that_they_wait_on():
    spec = parse_task(task(milestones=[milestone("c", "b"), milestone("a"), milestone("b", "a")]))
    assert [each.milestone.name for each in spec.milestones] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("milestones", "cause"),
    [
        ([milestone("a", "b"), milestone("b", "a")], "wait on one another: 'a' → 'b' → 'a'"),
        ([milestone("a", "a")], "wait on one another"),
        ([milestone("saved"), milestone("b", "save")], "unknown milestone 'save'; did you mean"),
        ([milestone("a"), milestone("a")], "two milestones are named 'a'"),
        ([milestone("a", postconfig=[step("sleep", seconds=1)])], "only reads the desktop"),
        ([milestone("a", func="infeasible")], "only reads the desktop"),
        ([{"name": "a"}], "milestone 'a': func is missing"),
        (["a"], "milestone 1: must be an object"),
        ([milestone(str(number)) for number in range(51)], "at most 50"),
    ],
)
def test_bad_milestones_are_refused(milestones, cause):
    with pytest.raises(PackError, match=re.escape(cause)) as refusal:
        parse_task(task(milestones=milestones))
    assert refusal.value.code == "bad_milestone"
