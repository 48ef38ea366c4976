import contextlib

import pytest

from evaluations.catalog import library
from evaluations.models import Assignment, StoredAgent, Study, Task
from evaluations.sessions.control import SessionRefusedError
from evaluations.store import traces
from evaluations.studies import launch
from evaluations.studies.design import StudyRefusedError
from evaluations.studies.languages import describe_some, language_of
from evaluations.studies.preview import preview
from tests.support.studies import draft_study, enrol, launched_study
from tests.support.tasks import task, write_pack

pytestmark = pytest.mark.django_db


def store_agent(name="big", **fields):
    usual = {"kind": "openai", "model": "first", "endpoint": "http://127.0.0.1:9"}
    return StoredAgent.objects.create(name=name, **usual | fields)


def study_of(folder, tasks, **design):
    library.import_pack(write_pack(folder / "own", **tasks))
    return draft_study(**{"task_packs": ["own"], "task_keys": [], "agents": ["noop"]} | design)


def order(study):
    rows = study.assignments.order_by("position")
    return list(rows.values_list("task__key", "agent", "user_kind", "repeat"))


def test_a_launch_makes_what_the_preview_counted_and_only_once():
    store_agent()
    kinds = ["rater", "script", "model", "human"]
    study = draft_study(tasks=3, user_kinds=kinds, user_model="big", repeat_count=2)
    planned, second_click = preview(study), Study.objects.get()
    assert (planned.sessions, planned.live_sessions) == (42, 18)
    assert launch.launch_study(study, planned.fingerprint)
    assert not launch.launch_study(second_click, planned.fingerprint)
    assert len(order(study)) == len(set(order(study))) == 42
    assert study.assignments.filter(kind="live").count() == 18


@pytest.mark.parametrize("meanwhile", ["launched", "edited"])
def test_a_launch_yields_to_what_happens_while_it_plans(monkeypatch, meanwhile):
    def overtaken(study):
        monkeypatch.undo()
        if meanwhile == "launched":
            launch.launch_study(Study.objects.get())
        else:
            Study.objects.update(agents=["noop"])
        return preview(study)

    study = draft_study()
    monkeypatch.setattr(launch, "preview", overtaken)
    with contextlib.suppress(StudyRefusedError):
        assert not launch.launch_study(study)
    assert study.assignments.count() == (4 if meanwhile == "launched" else 0)


def test_the_order_follows_the_seed_and_ids_do_not_tell_the_agent():
    a, b, c = (launched_study(n, 10, seed=seed)[0] for n, seed in (("a", 1), ("b", 1), ("c", 2)))
    assert order(a) == order(b) != order(c)
    agents = list(a.assignments.order_by("id").values_list("agent", flat=True))
    assert set(agents[::2]) == {"solution", "noop"}


def test_a_launch_pins_the_agents_the_pack_and_the_defaults(tmp_path, settings):
    agent = store_agent()
    study = study_of(tmp_path, {"t": task()}, agents=["big"], user_kinds=["script"])
    launch.launch_study(study)
    agent.delete()
    settings.DESKCRAFT_REPLY_SECONDS, settings.DESKCRAFT_DESKTOP = 7, "attach"
    library.import_pack(write_pack(tmp_path / "own", t=task(instruction="Something else.")))
    plan = traces.read_plan(launch.start_attempt(study.assignments.get(), None).id)
    assert (plan.agent.model, plan.phases[0].instruction) == ("first", "Do it.")
    assert (plan.desktop.backend, plan.limits.reply_seconds) == ("sandbox", 900)


def test_a_study_that_changed_since_its_preview_is_not_launched():
    agent = store_agent()
    study = draft_study(agents=["big"])
    seen = preview(study).fingerprint
    agent.model = "second"
    agent.save()
    with pytest.raises(StudyRefusedError, match="changed since"):
        launch.launch_study(study, seen)
    assert not study.assignments.exists()


def test_tasks_are_chosen_by_every_filter(tmp_path):
    tasks = {
        "wanted": task(id="wanted", difficulty="L1", scenario_type="correction"),
        "hard": task(id="hard", difficulty="L3", scenario_type="correction"),
        "plain": task(id="plain", difficulty="L1"),
    }
    study = study_of(tmp_path, tasks, task_levels=["L1"], task_scenarios=["correction"])
    assert [each.task.key for each in preview(study).runnable] == ["wanted"]
    study.task_domains = ["elsewhere"]
    with pytest.raises(StudyRefusedError, match="No task matches"):
        preview(study)


def test_the_preview_says_which_tasks_cannot_run_and_why(tmp_path):
    tasks = {key: task(id=key) for key in ("fine", "needy", "warm-up")}
    study = study_of(tmp_path, tasks, agents=["solution", "noop"])
    Task.objects.filter(key="needy").update(needs=["sudo"])
    study.practice_task, study.agents = Task.objects.get(key="warm-up"), ["noop", "solution"]
    planned = preview(study)
    assert {cause: [t.key for t, _ in rows] for cause, rows in planned.left_out.items()} == {
        "needs sudo": ["needy"],
        "no solution, for solution with a rater": ["fine"],
        "the practice task": ["warm-up"],
    }
    assert planned.sessions == 1


@pytest.mark.parametrize(
    ("design", "cause"),
    [
        ({"task_packs": []}, "one pack"),
        ({"agents": []}, "one agent"),
        ({"agents": ["gone"]}, "no longer stored"),
        ({"user_kinds": []}, "plays the user"),
        ({"user_kinds": ["model"]}, "Choose the model"),
        ({"agents": ["big"], "budget_cost": 5}, "no prices"),
        ({"repeat_count": 30_000}, "holds 100,000"),
        ({"desktop": "sandbox:nope"}, "None of the"),
    ],
)
def test_an_unfinished_design_is_refused_with_the_cause(design, cause):
    store_agent()
    with pytest.raises(StudyRefusedError, match=cause):
        launch.launch_study(draft_study(**design))
    assert Study.objects.get().state == "draft"


@pytest.mark.parametrize(
    ("design", "needed"),
    [
        ({"repeat_count": 3}, 3),
        ({"user_kinds": ["rater", "human"]}, 2),
        ({"reviews_per_session": 2}, 3),
        ({"reviews_per_session": 2, "user_kinds": ["script"]}, 2),
        ({"comparisons_per_pair": 2, "agents": ["noop", "big"]}, 4),
    ],
)
def test_raters_are_counted_for_each_language(tmp_path, design, needed):
    store_agent()
    study = study_of(tmp_path, {"a": task(), "b": task(id="b", instruction="删除文件")}, **design)
    enrol(study, "ann", ["en", "zh"])
    enrol(study, "bo")
    rows = [(each.language, each.needed, each.eligible) for each in preview(study).staffing()]
    assert rows == [("en", needed, 2), ("zh", needed, 1)]


@pytest.mark.parametrize(
    ("fields", "language"),
    [
        ({"language": "de-AT"}, "de"),
        ({"language": "Chinese"}, "zh"),
        ({"language": ["odd"]}, "en"),
        ({"instruction": "把 /home/user/Desktop/quarterly_report.xlsx 中的 Sheet1 排序"}, "zh"),
        ({"instruction": "Type “你好世界” in the editor."}, "en"),
        ({"instruction": "在 VS Code 中安装 Python extension"}, "zh"),
        ({"instruction": "Rename the file to 年度报告"}, "en"),
        ({"instruction": "把标题改成 Welcome to the Show"}, "zh"),
        ({"instruction": "Sort A–Z"}, "en"),
        ({"instruction": "写真を全部削除して"}, "ja"),
        ({"instruction": "Удалите файл a.txt"}, "ru"),
    ],
)
def test_a_tasks_language_is_its_key_or_its_script(fields, language):
    assert language_of(Task(definition=task(**fields))) == language


def test_baselines_and_practice_start_with_their_own_agents():
    practice = library.ensure_starter().tasks.last()
    study, (ann, *_) = launched_study(user_kinds=["rater", "human"], practice_task=practice)
    baseline = study.assignments.filter(user_kind="human").first()
    assert traces.read_plan(launch.start_attempt(baseline, ann).id).agent.is_human
    first = Assignment.objects.create(study=study, kind="practice", task=practice)
    assert traces.read_plan(launch.start_attempt(first, ann).id).agent.kind == "solution"
    Study.objects.update(state="paused")
    with pytest.raises(SessionRefusedError, match="paused"):
        launch.start_attempt(baseline, ann)


@pytest.mark.parametrize(("agents", "pairs", "raters"), [(["noop"], 0, 2), (None, 2, 4)])
def test_the_preview_counts_no_comparison_of_a_human_baseline(agents, pairs, raters):
    design = {"user_kinds": ["rater", "human"], "agents": agents or ["solution", "noop"]}
    planned = preview(draft_study(tasks=1, comparisons_per_pair=2, **design))
    assert (planned.comparisons, planned.staffing()[0].needed) == (pairs, raters)


@pytest.mark.parametrize(
    "change",
    [
        {"blind": False},
        {"reviews_per_session": 2},
        {"comparisons_per_pair": 1},
        {"allows_stop": False},
        {"instructions": "Be strict."},
        {"limits": {"steps": 3}},
        {"seed": 2},
    ],
)
def test_a_preview_goes_stale_with_anything_that_the_launch_freezes(change):
    study = draft_study(tasks=1)
    seen = preview(study).fingerprint
    study.invitation, study.budget_hours = "link", 1
    assert preview(study).fingerprint == seen
    Study.objects.update(**change)
    with pytest.raises(StudyRefusedError, match="changed since"):
        launch.launch_study(study, seen)


def test_the_sweep_tells_new_tasks_languages_before_a_form_asks():
    tasks = draft_study().task_keys
    describe_some()
    assert set(Task.objects.filter(key__in=tasks).values_list("language", flat=True)) == {"en"}
