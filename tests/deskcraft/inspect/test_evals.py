"""Whole evaluations on sandbox desktops, with Inspect's mock model."""

import base64
import io
import json
import signal
import subprocess
import sys
import time

import pytest
from inspect_ai import Task
from inspect_ai.approval import ApprovalPolicy, auto_approver
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, resolve_sample_attachments
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import bash
from PIL import Image

from deskcraft.inspect import TaskRefusedError, computer, host, pack
from tests.support.agents.inspect_evals import (
    calls,
    evaluate,
    prints,
    runs,
    says,
    score_of,
    solution,
    write_pack,
)
from tests.support.desktops.probing import launching

INSPECT = [sys.executable, "-m", "inspect_ai._cli.main"]
# `-M` takes only plain data, so a provider of a few lines hands the mock its outputs.
SCRIPTED = """
import json, pathlib
from inspect_ai.model import ModelOutput, modelapi
from inspect_ai.model._providers.mockllm import MockLLM
from inspect_ai._cli.main import main

@modelapi(name="scripted")
class Scripted(MockLLM):
    def __init__(self, model_name, **rest):
        outputs = json.loads(pathlib.Path("outputs.json").read_text())
        super().__init__(model_name, custom_outputs=map(ModelOutput.model_validate, outputs))

main()
"""


def eval_command(folder, outputs, *arguments):
    (folder / "outputs.json").write_text(json.dumps([o.model_dump(mode="json") for o in outputs]))
    options = ["--model", "scripted/model", "--display", "plain", "--log-dir", "logs"]
    return [sys.executable, "-c", SCRIPTED, "eval", "deskcraft/pack", *options, *arguments]


def run(folder, command):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def log_in(folder):
    (path,) = (folder / "logs").glob("*.eval")
    return read_eval_log(path)


def test_the_command_scores_a_solved_starter_task_1(tmp_path):
    key = "04-collect-errors"
    done = run(tmp_path, eval_command(tmp_path, solution(key), "-T", f"keys={key}"))
    assert done.returncode == 0, done.stdout + done.stderr
    log = log_in(tmp_path)
    assert (score_of(log).value, log.status) == (1, "success")
    assert log.results.scores[0].metrics["mean"].value == 1
    assert sum(event.event == "tool" for event in log.samples[0].events) == 5
    assert host.backend("sandbox").names() == []


@pytest.mark.slow
def test_the_command_scores_an_untouched_task_0_and_cleans_up_a_kept_desktop(tmp_path):
    arguments = ["-T", "keys=04-collect-errors", "--no-sandbox-cleanup"]
    done = run(tmp_path, eval_command(tmp_path, [says("Done.")], *arguments))
    assert score_of(log_in(tmp_path)).value == 0
    (name,) = host.backend("sandbox").names()
    assert f"inspect sandbox cleanup deskcraft {name}" in done.stdout
    cleanup = [*INSPECT, "sandbox", "cleanup", "deskcraft"]
    assert "no desktop named 'other'" in run(tmp_path, [*cleanup, "other"]).stderr
    assert host.backend("sandbox").names() == [name]
    assert name in run(tmp_path, cleanup).stdout
    assert host.backend("sandbox").names() == []


@pytest.mark.slow
def test_ctrl_c_destroys_the_desktop(tmp_path):
    backend = host.backend("sandbox")
    command = eval_command(tmp_path, [calls(action="wait", duration=300)], "-T", "keys=04-*")
    # A shell's background job inherits an ignored SIGINT.
    with subprocess.Popen(["env", "--default-signal=INT", *command], cwd=tmp_path) as process:
        try:
            while not backend.names():
                assert process.poll() is None
                time.sleep(0.02)
            process.send_signal(signal.SIGINT)
            process.wait(120)
        finally:
            process.kill()
    assert backend.names() == []
    assert log_in(tmp_path).status == "cancelled"


@pytest.mark.parametrize("key", ["01-team-lunch", "10-missing-minutes"])
@pytest.mark.slow
def test_solutions_that_ask_or_give_up_pass(key):
    assert score_of(evaluate(pack(keys=key), solution(key))).value == 1


PHASES = [
    {"instruction": "First.", "trigger": {"type": "agent_asks"}},
    {"instruction": "Second.", "trigger": {"type": "step_count", "value": 1}},
    {"instruction": "Third."},
]


def test_each_phase_comes_only_on_its_trigger(tmp_path):
    outputs = [calls("ask_user", question="Which?"), calls(action="screenshot"), says("Done.")]
    log = evaluate(pack(write_pack(tmp_path, talk={"phases": PHASES})), outputs)
    heard = [(m.role, m.text) for m in log.samples[0].messages if m.role in ("user", "tool")]
    assert heard == [("user", "First."), ("tool", "Second."), ("tool", "OK"), ("user", "Third.")]
    assert score_of(log).metadata.items() >= {"phase": 3, "questions": 1, "steps": 3}.items()


@pytest.mark.slow
def test_a_button_that_is_left_down_is_released_before_the_check(tmp_path):
    state = "xdotool getmouselocation | cut -d ' ' -f 1,2"
    task = pack(write_pack(tmp_path, held={"evaluator": prints(state, "x:0 y:0\n")}))
    press = calls(action="left_mouse_down", coordinate=[0, 0])
    outputs = [press, calls(action="mouse_move", coordinate=[300, 300]), says("Done.")]
    assert score_of(evaluate(task, outputs)).value == 1


@pytest.mark.slow
def test_under_benchmark_rules_an_early_done_ends_the_work(tmp_path):
    task = pack(write_pack(tmp_path, talk={"phases": PHASES}), rules="benchmark", check_wait=0)
    facts = score_of(evaluate(task, [says("Done.")])).metadata
    assert (facts["phase"], facts["end_reason"]) == (1, "done")


@pytest.mark.slow
@pytest.mark.parametrize(("given", "effort"), [({}, "xhigh"), ({"reasoning_effort": "low"}, "low")])
def test_the_benchmarks_rules_set_gpt_5_4_up_count_its_actions_and_wait(tmp_path, given, effort):
    folder = write_pack(tmp_path, talk={"phases": PHASES, "related_apps": ["gimp"]})
    task = pack(folder, rules="benchmark", max_steps=2, check_wait=1.5)
    in_three_parts = calls(action="type", text="a", coordinate=[5, 5], press_enter=True)
    log = evaluate(task, [in_three_parts, in_three_parts], name="gpt-5.4", **given)
    assert score_of(log).metadata.items() >= {"actions": 6, "end_reason": "step_limit"}.items()
    (sample,) = log.samples
    assert "In GIMP, work by hand" in sample.messages[0].text
    assert {e.config.reasoning_effort for e in sample.events if e.event == "model"} == {effort}
    told = {e.data["kind"]: e.data for e in sample.events if e.event == "info"}
    assert told["delay_ended"]["seconds"] >= 1.5


def test_bad_calls_go_back_to_the_model_and_the_step_limit_ends_the_work(tmp_path):
    batch = [{"action": "screenshot"}, {"action": "key", "text": "nokey"}, {"action": "screenshot"}]
    outputs = [calls(actions=batch), calls(action="navigate"), calls("bash"), says("")]
    log = evaluate(pack(write_pack(tmp_path, idle={}), max_steps=4), outputs)
    errors = [m.error.message for m in log.samples[0].messages if m.role == "tool"]
    assert "nokey" in errors[0]
    assert "first 1 of its actions ran" in errors[0]
    assert errors[1:] == ["unknown action 'navigate'", "there is no tool 'bash'"]
    assert score_of(log).metadata.items() >= {"actions": 2, "end_reason": "step_limit"}.items()


@pytest.mark.slow
def test_an_action_that_an_approver_rejects_does_not_run(tmp_path):
    untouched = {"evaluator": prints("pgrep -c lxterminal", "0\n")}
    task = pack(write_pack(tmp_path, idle=untouched))
    outputs = [calls(action="key", text="ctrl+alt+t"), says("Done.")]
    no = [ApprovalPolicy(auto_approver("reject"), "*")]
    assert score_of(evaluate(task, outputs, approval=no)).value == 1
    assert score_of(evaluate(task, outputs)).value == 0


@pytest.mark.slow
def test_work_cut_short_by_inspects_time_limit_is_checked(tmp_path):
    milestones = [{"name": "there", **prints("echo a", "a\n")}]
    task = pack(write_pack(tmp_path, idle={"milestones": milestones}))
    score = score_of(evaluate(task, [calls(action="wait", duration=300)], time_limit=15))
    assert (score.value, score.metadata["end_reason"]) == (1, "inspect_limit")
    assert score.metadata["milestones"] == ["there"]


@pytest.mark.slow
def test_faults_of_the_check_the_setup_and_the_desktop_are_errors_and_never_zeros(tmp_path):
    unreadable = prints("no-such-program", "")
    unreadable["result"]["shell"] = False
    source = write_pack(
        tmp_path,
        check={"evaluator": unreadable},
        fine={},
        setup={"config": runs("no-such-program")},
    )
    log = evaluate(pack(source), lambda *_: says("Done."))
    check, fine, setup = log.samples
    assert "could not be evaluated" in check.error.message
    assert "SetupError" in setup.error.message
    assert not check.scores
    assert not setup.scores
    assert (fine.scores["desktop_check"].value, log.status) == (1, "error")

    def lose_the_desktop(*_):
        backend = host.backend("sandbox")
        for name in backend.names():
            backend.destroy(name)
        return calls(action="screenshot")

    (lost,) = evaluate(pack(source, keys="fine"), lose_the_desktop).samples
    assert "DesktopError" in lost.error.message
    assert not lost.scores


@pytest.mark.slow
def test_a_packs_checkers_run_only_when_trusted(tmp_path):
    (tmp_path / "checks.py").write_text("def half(result, *rest, **options):\n    return 0.5\n")
    source = write_pack(tmp_path, own={"evaluator": {**prints("true", ""), "func": "half"}})
    with pytest.raises(TaskRefusedError, match="pass trust_checkers"):
        pack(source)
    score = score_of(evaluate(pack(source, trust_checkers=True), [says("Done.")]))
    assert (score.value, score.metadata["passed"]) == (0.5, False)


@pytest.mark.slow
def test_another_solver_may_do_a_standard_task_but_not_an_interactive_one(tmp_path):
    source = write_pack(
        tmp_path, make={"evaluator": prints("cat ~/made", "a\n")}, talk={"phases": PHASES}
    )
    solver = [use_tools(bash(), computer()), generate()]
    outputs = [
        calls("bash", command="echo a > made"),
        calls(action="cursor_position"),
        says("Done."),
    ]
    log = evaluate(pack(source, keys="make"), outputs, solver=solver)
    assert score_of(log).value == 1
    assert log.samples[0].messages[-2].text.startswith("X=")
    (talk,) = evaluate(pack(source, keys="talk"), [says("Done.")], solver=solver).samples
    assert "Only desktop_agent" in talk.error.message


def test_any_task_can_have_a_desktop_as_its_sandbox():
    task = Task(
        dataset=[Sample(input="Read it.", files={"note.txt": "hello"}, setup="echo ! >> note.txt")],
        solver=[use_tools(bash()), generate()],
        sandbox="deskcraft",
    )
    log = evaluate(task, [calls("bash", command="cat note.txt"), says("Done.")])
    assert log.samples[0].messages[-2].text == "hello!\n"


def typed(line):
    return [calls(action="key", text="ctrl+alt+t"), calls(action="type", text=f"{line}\n")]


@pytest.mark.slow
def test_a_model_that_ends_its_desktop_scores_0(tmp_path):
    task = pack(write_pack(tmp_path, idle={}))
    outputs = [*typed("kill $(pidof Xtigervnc)"), calls(action="wait", duration=60)]
    score = score_of(evaluate(task, outputs))
    assert (score.value, score.metadata["blame"]) == (0, "agent")
    assert score.metadata["end_reason"] == "desktop_lost"

    outputs = [calls("bash", command="kill $(pidof Xtigervnc); sleep 60"), says("Done.")]
    score = score_of(evaluate(task, outputs, solver=[use_tools(bash()), generate()]))
    assert (score.value, score.metadata["blame"]) == (0, "agent")


@pytest.mark.parametrize(
    ("check", "blame"), [("cat answer", "agent"), ("python3 -c 'import absent'", "unknown")]
)
@pytest.mark.slow
def test_a_check_that_the_model_broke_or_may_have_broken_scores_0(tmp_path, check, blame):
    task = pack(write_pack(tmp_path, big={"evaluator": prints(check, "42\n")}))
    outputs = [calls("bash", command="head -c 20000000 /dev/zero > answer"), says("Done.")]
    score = score_of(evaluate(task, outputs, solver=[use_tools(bash()), generate()]))
    assert (score.value, score.metadata["blame"]) == (0, blame)


@pytest.mark.slow
def test_a_reply_to_a_screen_that_missed_a_late_repaint_is_discarded(tmp_path):
    points = [*([300 + 30 * n, 200] for n in range(8)), [178, 500], [50, 500]]
    outputs = [*(calls(action="left_click", coordinate=point) for point in points), says("Done.")]
    log = evaluate(pack(write_pack(tmp_path, late={"config": launching("timer")})), outputs)
    (sample,) = log.samples
    sample = resolve_sample_attachments(sample, "full")
    assert sum(event.event == "tool" for event in sample.events) == 9
    *_, discarded, kept = (event.input[-1] for event in sample.events if event.event == "model")
    assert discarded.tool_call_id == kept.tool_call_id
    contents = (base64.b64decode(m.content[-1].image.partition(",")[2]) for m in (discarded, kept))
    blues = [Image.open(io.BytesIO(each)).getpixel((105, 105))[2] for each in contents]
    assert blues == [255, 250]
