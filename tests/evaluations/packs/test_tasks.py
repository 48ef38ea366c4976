import copy
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluations.packs import PackError, parse_task
from evaluations.packs.needs import find_needs
from evaluations.packs.reader import STARTER_FOLDER
from evaluations.protocol.plan import Phase, Trigger
from tests.support.pack_samples import step, uploading
from tests.support.tasks import output_is, task

CHECK = output_is("echo", "\n")


def checking(**changes):
    return task(evaluator=CHECK | changes)


def with_trigger(**trigger):
    return task(phases=[{"instruction": "One.", "trigger": trigger}])


def rule(**rules):
    return {"type": "rule", "rules": rules}


def test_a_standard_task_has_one_phase_that_ends_when_the_agent_is_done():
    spec = parse_task(task(made_by="another harness"))
    assert spec.phases == (Phase(instruction="Do it.", trigger=Trigger(type="agent_done")),)
    assert (spec.interactive, spec.solution, spec.has_postconfig) == (False, None, False)


def test_a_condition_is_read_only_by_the_trigger_that_uses_it():
    spec = parse_task(with_trigger(type="agent_done", condition=None))
    assert spec.phases[0].trigger == Trigger(type="agent_done")


def test_phases_win_over_an_instruction():
    phases = [
        {"instruction": "One.", "trigger": {"type": "step_count", "value": 3}},
        {"instruction": "Two.", "trigger": {"type": "agent_asks"}},
        {"instruction": "Three."},
    ]
    spec = parse_task(task(interactive=True, phases=phases))
    assert spec.interactive
    assert [(phase.instruction, phase.trigger) for phase in spec.phases] == [
        ("One.", Trigger(type="step_count", value=3)),
        ("Two.", Trigger(type="agent_asks")),
        ("Three.", Trigger(type="agent_done")),
    ]


def test_the_persona_does_not_give_the_scenario_away():
    spec = parse_task(task(user_persona={"style": "curt"}, scenario_description="Then a twist."))
    assert spec.persona == {"style": "curt"}


def test_a_flag_may_be_a_string_as_in_public_tasks():
    spec = parse_task(task(config=[step("execute", command="true", shell="true")]))
    assert spec.config[0].parameters.shell is True


MALFORMED = {
    "holds one JSON object": [task()],
    "evaluator is missing": {"instruction": "Do it."},
    "needs an instruction": task(instruction=" "),
    "an interactive task needs phases": task(interactive=True),
    "config must be a list": task(config="sleep"),
    "step 2: unknown step 'lanch'; did you mean 'launch'?": task(
        config=[step("sleep", seconds=1), step("lanch")]
    ),
    "config step 1: must be an object": task(config=["sleep"]),
    "step 1 (sleep): seconds is missing; second is not a known": task(
        config=[step("sleep", second=1)]
    ),
    "seconds must be less than or equal to 600": task(config=[step("sleep", seconds=1e9)]),
    "command is empty": task(config=[step("launch", command=[])]),
    "a list of strings": task(config=[step("execute", command=["sleep", 1])]),
    "No closing quotation": task(config=[step("execute", command="echo 'a")]),
    "'../key': the path escapes": uploading("../key"),
    "'/etc/passwd': the path is absolute": uploading("/etc/passwd"),
    "postconfig step 1: unknown step 'slep'": checking(postconfig=[step("slep")]),
    "phase 1: unknown trigger 'agent_ask'": with_trigger(type="agent_ask"),
    "value must be greater than or equal to 1": with_trigger(type="step_count", value=0),
    "condition must be a string": with_trigger(type="llm_judge", condition=1),
    "func is empty": checking(func=[]),
    "conj must be 'and' or 'or'": checking(conj="xor"),
    "result must be a list of 2": checking(func=["exact_match"] * 2),
    "infeasible cannot be part of a list": task(evaluator={"func": ["infeasible"]}),
    "result is missing": checking(result=None),
    "expected.rules: expected is missing": checking(expected=rule(expect="a")),
    "include or exclude is needed": checking(func="check_include_exclude", expected=rule(has=[])),
    "include must be a list": checking(func="check_include_exclude", expected=rule(include="ab")),
    "exact_match takes no options": checking(options={"ignore_case": True}),
    "gives must pick one file": checking(
        result={"type": "vm_file", "multi": True, "path": ["a", "b"], "gives": [0, 1]}
    ),
    "solution, step 1: unknown action 'fly'": task(solution=[{"action": "fly"}]),
}


@pytest.mark.parametrize("cause", MALFORMED)
def test_a_malformed_task_is_refused_with_the_place_and_the_cause(cause):
    with pytest.raises(PackError, match=re.escape(cause)):
        parse_task(MALFORMED[cause])


@pytest.mark.parametrize(
    ("definition", "code", "name"),
    [
        (task(config=[step("googledrive")]), "unsupported_step", "googledrive"),
        (checking(postconfig=[step("recycle_file")]), "unsupported_step", "recycle_file"),
        (checking(func="compare_table"), "missing_metric", "compare_table"),
        (checking(expected={"type": "cloud_file"}), "missing_getter", "cloud_file"),
    ],
)
def test_what_cannot_be_run_here_is_named_without_refusing_the_task(definition, code, name):
    (problem,) = parse_task(definition).unsupported
    assert problem.code == code
    assert name in problem.message


@pytest.mark.parametrize(
    ("entry", "needs"),
    [
        (step("execute", command="echo {CLIENT_PASSWORD} | sudo -S ls"), ["sudo"]),
        (
            step("execute", command=["sudo", "apt-get", "-y", "install", "jq"]),
            ["sudo", "package:jq"],
        ),
        (step("chrome_open_tabs", urls_to_open=["https://example.com"]), ["network"]),
        (step("execute", command="curl http://localhost:8000"), ["program:curl"]),
        (step("execute", command="echo pseudo https://example.com"), []),
    ],
)
def test_needs_follow_from_the_steps(entry, needs):
    assert find_needs(task(config=[entry])) == needs


SEEDS = [json.loads(path.read_bytes()) for path in sorted(STARTER_FOLDER.glob("*/[0-9]*.json"))]


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.data())
def test_any_damage_to_a_task_leaves_it_readable_or_refused(data):
    parent = definition = copy.deepcopy(data.draw(st.sampled_from(SEEDS)))
    key = data.draw(st.sampled_from(["config", "evaluator", "phases", "solution", "instruction"]))
    child = parent.get(key)
    while isinstance(child, dict | list) and child and data.draw(st.integers(0, 5)):
        keys = list(child) if isinstance(child, dict) else range(len(child))
        parent, key = child, data.draw(st.sampled_from(keys))
        child = parent[key]
    parent[key] = data.draw(st.sampled_from([None, "", "x", -1, 1.5, True, [], [[]], {}, {"a": 1}]))
    try:
        outcome = parse_task(definition).phases[0].instruction
    except PackError as error:
        outcome = str(error)
    assert outcome.strip()


def test_a_download_of_the_packs_own_file_is_an_upload():
    files = [{"local_path": "assets/a.vsix", "path": "/home/user/a.vsix"}]
    slip, meant = (task(config=[step(kind, files=files)]) for kind in ("download", "upload_file"))
    assert parse_task(slip).config == parse_task(meant).config
