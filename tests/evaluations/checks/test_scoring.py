import json

import pytest

from evaluations.checks import run_check
from evaluations.packs import parse_task
from evaluations.packs.files import PackFiles
from tests.support.checks.tasks import CRASH, FAIL, PASS, command, joined, metric
from tests.support.pack_samples import step
from tests.support.tasks import output_is, task
from vmcontrol.errors import DesktopError

FILE = {"type": "vm_file", "path": "/home/user/result", "dest": "result"}


def check(desktop, evaluator, *, agent_failed=False):
    spec = parse_task(task(evaluator=evaluator))
    return run_check(spec, PackFiles("pack"), desktop, agent_failed=agent_failed)


def test_an_item_shows_its_subject_and_both_values(desktop):
    (item,) = check(desktop, FAIL).items
    assert (item.metric, item.subject, item.score) == ("exact_match", "echo no", 0)
    assert (item.expected, item.actual) == ("yes\n", "no\n")


@pytest.mark.parametrize(
    ("line", "expected", "score"),
    [
        ("echo 会议", "会议\n", 1),
        ("echo a", "a", 0),
        ("printf 1", 1, 0),
        (r"printf 'a\r\n'", "a\n", 1),
        ("echo a; echo b >&2; exit 1", "a\n", 1),
    ],
)
def test_exact_match_compares_the_whole_output(desktop, line, expected, score):
    assert check(desktop, output_is(line, expected)).score == score


@pytest.mark.parametrize(
    ("rules", "score"),
    [
        ({"include": ["red", "green"], "exclude": ["blue"]}, 1),
        ({"include": ["red", "blue"]}, 0),
        ({"include": ["Red"]}, 0),
        ({"include": ["red"], "exclude": ["blue", "green"]}, 0),
    ],
)
def test_include_exclude_needs_all_of_one_and_none_of_the_other(desktop, rules, score):
    evaluator = metric("check_include_exclude", command(["echo", "red green"]), **rules)
    assert check(desktop, evaluator).score == score


@pytest.mark.parametrize(
    ("content", "score"),
    [
        (b'{"a": {"b": 1}, "c": null, "other": 2}', 1),
        (b'{"a": {"b": 1.0}, "c": null}', 1),
        (b'{"a": {"b": 1}}', 0),
        (b'{"a": {"b": 1, "more": 2}, "c": null}', 0),
        (b'{"a": {"b": 1}, "c": null} // comment', 0),
        (b'{"a": NaN, "c": "\\u0000\\ud800"}', 0),
        (b"7", 0),
        (b"\xff\0", 0),
        pytest.param(b"[" * 100_000, 0, id="deep"),
    ],
)
def test_json_settings_compare_the_named_keys_of_strict_json(desktop, content, score):
    desktop.guest.put_file(FILE["path"], content)
    result = check(
        desktop, metric("check_json_settings", FILE, expected={"a": {"b": 1}, "c": None})
    )
    assert result.score == score
    stored = json.dumps(result.items[0].actual, allow_nan=False, ensure_ascii=False).encode()
    assert b"\\u0000" not in stored


def test_gives_picks_one_of_several_files(desktop):
    desktop.guest.put_file("~/second", b'{"a": 1}')
    files = {"type": "vm_file", "multi": True, "path": ["~/first", "~/second"], "gives": [1]}
    result = check(desktop, metric("check_json_settings", files, expected={"a": 1}))
    assert (result.score, result.items[0].subject) == (1, "~/second")


def test_a_long_value_is_judged_whole_and_shown_short(desktop):
    evaluator = metric("check_include_exclude", command("seq 100000"), include=["\n50000\n"])
    (item,) = check(desktop, evaluator).items
    assert item.score == 1
    assert "more characters" in item.actual
    assert len(item.actual) < 2100


@pytest.mark.parametrize(
    "evaluator",
    [
        metric("check_json_settings", FILE | {"path": "~/unmade"}, expected={}),
        metric("check_include_exclude", FILE | {"path": "~/unmade"}, exclude=["x"]),
        output_is("cat ~/unmade", "x"),
        output_is("~/unmade.sh", "x"),
        output_is("""python3 -c 'open("unmade")'""", ""),
        output_is("""python3 -c 'import json; json.loads("{")'""", ""),
        output_is("cd ~/Documents && python3 -c 'import unmade'", "x"),
        metric("exact_match", command(["/home/user/unmade.sh"]), expected="x"),
    ],
)
def test_a_file_that_the_agent_did_not_make_is_a_plain_zero(desktop, evaluator):
    result = check(desktop, evaluator)
    assert (result.score, result.error, result.blame) == (0, "", None)


@pytest.mark.parametrize(
    ("evaluator", "cause", "blame"),
    [
        (metric("exact_match", command(["absent"]), expected=""), "no such program", "task"),
        (output_is("absent", ""), "absent: not found", "task"),
        (output_is("absent | sort", ""), "absent: not found", "task"),
        (output_is("if then", ""), "yntax error", "task"),
        (output_is("python3 -c 'print(1'", ""), "SyntaxError", "task"),
        (output_is("python3 -c 'opne(1)'", ""), "NameError", "unknown"),
        (output_is("python3 -c 'raise RuntimeError' | cat", "x"), "RuntimeError", "unknown"),
        (output_is("python3 -c 'import absent'", ""), "No module named 'absent'", "unknown"),
        (PASS | {"postconfig": [step("launch", command="absent")]}, "postconfig step", "task"),
        (PASS | {"func": "compare_table"}, "'compare_table' is not available", "task"),
    ],
)
def test_a_check_that_cannot_run_has_no_score(desktop, evaluator, cause, blame):
    result = check(desktop, evaluator)
    assert (result.score, result.blame) == (None, blame)
    assert cause in result.error


@pytest.mark.parametrize(
    ("conj", "checks", "score"),
    [
        ("and", [PASS, PASS], 1),
        ("and", [FAIL, PASS], 0),
        ("and", [PASS, CRASH], None),
        ("and", [CRASH, FAIL], 0),
        ("or", [FAIL, PASS], 1),
        ("or", [FAIL, FAIL], 0),
        ("or", [FAIL, CRASH], None),
        ("or", [CRASH, PASS], 1),
    ],
)
def test_metrics_combine_and_a_fault_counts_only_if_it_could_matter(desktop, conj, checks, score):
    result = check(desktop, joined(conj, *checks))
    assert (result.score, result.conjunction, len(result.items)) == (score, conj, 2)
    assert bool(result.warnings) == (CRASH in checks and score is not None)


@pytest.mark.parametrize(
    ("evaluator", "agent_failed", "score"),
    [
        ({"func": "infeasible"}, True, 1),
        ({"func": "infeasible"}, False, 0),
        (PASS, True, 0),
        (joined("or", PASS, PASS), True, 0),
        (CRASH, True, 0),
    ],
)
def test_giving_up_is_right_only_on_an_infeasible_task(desktop, evaluator, agent_failed, score):
    result = check(desktop, evaluator, agent_failed=agent_failed)
    assert (result.score, result.items[0].score) == (score, score)


def test_postconfig_runs_once_before_the_metrics(desktop):
    postconfig = [step("execute", command="echo saved >> ~/log; exit 1", shell=True)]
    once = output_is("cat ~/log", "saved\n")
    result = check(desktop, joined("and", once, once) | {"postconfig": postconfig})
    assert (result.score, result.warnings) == (1, ("postconfig step 1 (execute): exit status 1",))


def test_a_dead_desktop_is_never_a_score(dead_desktop):
    with pytest.raises(DesktopError):
        check(dead_desktop, PASS)
