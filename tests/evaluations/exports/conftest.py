from itertools import count
from types import SimpleNamespace

import pytest

from evaluations.exports.selection import Selection
from evaluations.exports.writer import write_export
from evaluations.models import Comparison, KnownAnswer, Study
from evaluations.protocol import events as ev
from evaluations.protocol.marks import Mark
from evaluations.protocol.plan import AgentConfig
from tests.support.sessions.played import GUARDED, SIZE, TASK_IN, Stage, click, person
from tests.support.sessions.protocol import ASK
from vmcontrol.actions import Key, Type


@pytest.fixture
def export(db, tmp_path):
    numbers = count()

    def run(name, **filters):
        out = tmp_path / f"export-{next(numbers)}"
        write_export(name, Selection(**filters), out)
        return out

    return run


@pytest.fixture
def lab(db):
    """A study with a session of each kind, and a task in each split."""
    study = Study.objects.create(name="pilot", instructions="Be fair.")
    guarded = Stage("agent_asks", "agent_done", study=study, policy=GUARDED)
    guarded.step(ASK, reasoning="It is unclear.")
    mark = Mark(box=(3, 4, 3, 4), screen=SIZE)
    guarded.command("message", "The 第二 one \ud83d.", advance=True, mark=mark)
    guarded.step(click(1), Type(text="=1+1\n"), message="Typing.")
    guarded.step(click(2, "right_click")).answer("refuse", "Use the menu.")
    guarded.drive(click(3)).end().rate({2: "right"}, success="yes", collaboration=5, comment="=1+1")

    failed = Stage(task=TASK_IN["test"], study=study).step(click(1)).step(click(2)).end(0)
    failed.rate({2: "wrong"}, success="no", collaboration=2, comment="")
    branch = failed.rewind(2, shade=1).command("message", "Save it.").step(Key(text="ctrl+s")).end()
    rival = Stage(task=TASK_IN["test"], agent="beta", study=study, user="script")
    rival.step(click(7)).end()
    scripted = Stage(task=TASK_IN["validation"], agent=AgentConfig(kind="solution"), user="script")
    scripted.step(click(1)).end()
    broken = Stage(task=TASK_IN["validation"], user="script")
    broken.append(ev.failure("setup_error", "task", "No such file."))
    broken.store()

    researcher = person("Rex Researcher")
    answers = {"success": "no", "collaboration": 1}
    failed.row.rulings.create(researcher=researcher, answers=answers, reason="-2 is wrong")
    KnownAnswer.objects.create(session=failed.row, researcher=researcher, answers=answers)
    verdict = ev.CheckFinished(score=1).model_dump_json()
    failed.row.rechecks.create(task=failed.task, outcome="passed", score=1, body=verdict)
    Comparison.objects.create(
        assignment=study.assignments.create(kind="comparison", task=failed.task),
        rater=person("Cleo Comparer"),
        left=failed.row,
        right=rival.row,
        choice="right",
        comment="@SUM(A1)",
    )
    stages = (guarded, failed, branch, rival, scripted, broken)
    names = ("guarded", "failed", "branch", "rival", "scripted", "broken")
    ids = {name: str(stage.row.id) for name, stage in zip(names, stages, strict=True)}
    return SimpleNamespace(study=study, **ids)
