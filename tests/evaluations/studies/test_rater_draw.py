from collections import Counter

import pytest
from django.core.exceptions import ValidationError

from evaluations.catalog import library
from evaluations.models import StoredAgent, Study
from evaluations.studies import deleting, editing, launch, lifecycle
from evaluations.studies.design import StudyRefusedError
from evaluations.studies.preview import preview
from evaluations.studies.rater_draw import draw_of, drawn_from
from tests.support.studies import draft_study
from tests.support.tasks import task, write_pack


def shared(name="pilot", **design):
    usual = {"tasks": 6, "user_kinds": ["rater", "script"], "rater_share": 0.5}
    return draft_study(name, **usual | design)


def launched(name, **design):
    launch.launch_study(study := shared(name, **design))
    return study


def test_every_task_is_as_likely_to_be_drawn_whatever_their_order():
    tasks = [("pack", f"task-{number}") for number in range(10)]
    times = Counter(each for seed in range(500) for each in drawn_from(tasks, seed, 0.3))
    assert times.total() == 1500
    assert all(115 < times[each] < 185 for each in tasks)
    assert drawn_from(tasks, 7, 0.3) == drawn_from(tasks[::-1], 7, 0.6)[:3]


@pytest.mark.django_db
def test_raters_get_the_drawn_tasks_with_every_agent_and_the_script_gets_all():
    study = shared(user_kinds=["rater", "script", "human"], repeat_count=2)
    planned = preview(study)
    assert (planned.sessions, planned.live_sessions) == (42, 18)
    assert sum(each.tasks for each in planned.staffing()) == 3
    assert planned.share_warnings == [
        "The share is 3 tasks. The estimate with people takes at least 15."
    ]
    launch.launch_study(study, planned.fingerprint)
    drawn, draw = {key for _, key in study.frozen["drawn_tasks"]}, draw_of(study)
    assert drawn == {key for key in study.task_keys if draw.holds(("starter", key))}
    assert (draw.tasks, draw.drawn, draw.trials) == (6, 3, 36)
    work = Counter(study.assignments.values_list("kind", "task__key"))
    assert work == {("live", key): 6 for key in drawn} | {
        ("automatic", key): 4 for key in study.task_keys
    }


@pytest.mark.django_db
def test_a_task_that_only_raters_can_play_stays_theirs(tmp_path):
    judged = {"trigger": {"type": "llm_judge", "criterion": "It is saved."}, "instruction": "A."}
    phases = [judged, {"instruction": "B."}]
    tasks = {"judged": task(interactive=True, phases=phases), "a": task(), "b": task()}
    library.import_pack(write_pack(tmp_path / "own", **tasks))
    agent = StoredAgent.objects.create(
        name="big", kind="openai", model="m", endpoint="http://127.0.0.1:9"
    )
    study = launched("pilot", task_packs=["own"], task_keys=[], agents=[agent.name])
    assert (draw_of(study).tasks, draw_of(study).drawn) == (2, 1)
    assert study.assignments.get(task__key="judged").kind == "live"


@pytest.mark.django_db
def test_a_share_needs_a_simulated_user_and_means_nothing_without_raters():
    with pytest.raises(StudyRefusedError, match="must play them all"):
        preview(shared(user_kinds=["rater"]))
    assert draw_of(launched("scripted", user_kinds=["script"])) is None
    for share in (0, 1.5, float("nan")):
        with pytest.raises(ValidationError, match="rater_share"):
            editing.save_study(Study(name="odd", rater_share=share), "")


@pytest.mark.django_db
def test_a_second_draw_is_marked_until_the_first_has_been_played():
    def replaces(**design):
        draft = shared("next", **design)
        found = preview(draft).draw.replaces
        draft.delete()
        return found

    first = launched("first", agents=["noop"])
    lifecycle.cancel(first)
    assert replaces(seed=2) == ("first",)
    assert replaces(seed=2, agents=["solution"]) == replaces(seed=2, tasks=2) == ()
    warning = preview(launched("second", seed=2)).share_warnings[1]
    assert "first drew from these tasks with the seed 1" in warning
    assert replaces(rater_share=0.8) == ()
    first.assignments.update(status="done")
    assert replaces(seed=3) == ()

    first.assignments.update(status="cancelled")
    deleting.delete_study(first)
    assert (replaces(seed=3), replaces()) == (("first",), ())
