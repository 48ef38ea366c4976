"""The studio pack's shape. Its checks are tested in `checks/test_studio_checks.py`."""

import pytest

from evaluations.packs import parse_task
from evaluations.packs.reader import BUNDLED_FOLDER
from evaluations.protocol.plan import Limits
from tests.support.pack_samples import reports


@pytest.fixture(scope="module")
def found():
    return reports(BUNDLED_FOLDER / "studio").values()


@pytest.fixture(scope="module")
def tasks(found):
    return [parse_task(report.definition) for report in found]


def test_each_program_has_a_ready_task_on_the_studio_image(found):
    assert {(report.domain, report.status, report.image) for report in found} == {
        (program, "ready", "studio")
        for program in ("audacity", "blender", "calc", "inkscape", "kdenlive")
    }


def test_every_task_is_interactive_and_the_pack_uses_every_trigger(tasks):
    assert all(task.persona and len(task.phases) > 1 for task in tasks)
    triggers = {phase.trigger.type for task in tasks for phase in task.phases[:-1]}
    assert triggers == {"agent_asks", "agent_done", "step_count"}


def test_solutions_explain_each_step_never_wait_and_fit_the_budget(tasks):
    for task in tasks:
        assert all(entry["note"] and entry["action"] != "wait" for entry in task.solution)
        assert len(task.solution) <= Limits().steps


def test_the_two_long_tasks_have_milestones(tasks):
    talk = ("ask", "done")
    long = [t for t in tasks if sum(entry["action"] not in talk for entry in t.solution) > 50]
    assert len(long) >= 2
    assert all(task.milestones for task in long)
