import pytest

from evaluations.packs import parse_task
from evaluations.packs.evaluator import GETTERS, METRICS
from evaluations.packs.reader import STARTER_FOLDER
from evaluations.packs.steps import STEP_TYPES
from tests.support.pack_samples import reports


@pytest.fixture(scope="module")
def tasks():
    found = reports(STARTER_FOLDER).values()
    assert {report.status for report in found} == {"ready"}
    return [parse_task(report.definition) for report in found]


def test_it_uses_the_everyday_steps_and_getters_and_every_metric_and_trigger(tasks):
    steps = {step.type for task in tasks for step in (*task.config, *task.evaluator.postconfig)}
    comparisons = [row.comparison for task in tasks for row in task.evaluator.rows]
    triggers = {phase.trigger.type for task in tasks for phase in task.phases[:-1]}
    assert set(STEP_TYPES) - steps == {
        "chrome_close_tabs",
        "chrome_open_tabs",
        "close_window",
        "download",
        "update_browse_history",
    }
    assert {each.metric for each in comparisons} == set(METRICS)
    assert {type(each.getter) for each in comparisons} == {
        GETTERS["vm_command_line"],
        GETTERS["vm_file"],
    }
    assert triggers == {"agent_asks", "agent_done", "step_count"}
    assert any(task.evaluator.infeasible for task in tasks)


def test_each_solution_explains_every_action(tasks):
    for task in tasks:
        actions = [
            entry for entry in task.solution if entry["action"] not in ("ask", "done", "fail")
        ]
        assert actions
        assert all(entry["note"] for entry in actions)


def test_each_interactive_task_has_a_persona(tasks):
    assert [bool(task.persona) for task in tasks] == [task.interactive for task in tasks]
