"""A run as a study, and the rows that its trials fall into."""

from dataclasses import replace

import pytest

from evaluations.agents.registry import parse_spec
from evaluations.analysis.report import TABLES, report
from evaluations.analysis.trial_groups import Results, Scope
from evaluations.catalog import library
from evaluations.catalog.stored_agents import resolve_agent
from evaluations.guardrails.choice import PolicyChoice
from evaluations.models import Session, StoredAgent, Study
from evaluations.protocol.plan import Limits
from evaluations.studies import deleting, launch, lifecycle, runs, scheduler
from evaluations.studies.design import Arm, StudyRefusedError, setup_of_arm
from tests.support.runs import design_of, started
from tests.support.studies import end_session
from tests.support.tasks import task, write_pack

pytestmark = pytest.mark.django_db


def finished(design, outcome="passed"):
    run = started(design)
    scheduler.feed_run(run)
    for session in run.own_sessions.all():
        end_session(session, outcome)
    lifecycle.close(run)
    return run


def rates(**scope):
    groups = report(Results(Scope(**scope)), "agent")["groups"]
    return {group["name"]: group["success_rate"] for group in groups}


def test_another_model_under_other_rules_and_limits_is_another_row():
    StoredAgent.objects.create(name="ours", kind="openai", model="small")
    finished(design_of(agent=resolve_agent("ours")))
    StoredAgent.objects.update(model="large")
    changed = {"rules": "benchmark", "limits": Limits(steps=1)}
    finished(design_of(agent=resolve_agent("ours"), **changed), "failed")
    assert rates() == {
        "ours · large · benchmark rules · step limit 1": 0,
        "ours · small · collaborative rules · step limit 100": 1,
    }
    assert TABLES["pass-any"](Results(Scope()), "agent").columns == ("Agent", "k = 1")
    assert rates(pools=["rules", "limits"]) == {"ours · large": 0, "ours · small": 1}
    assert rates(pools=["versions", "rules", "limits", "users"]) == {
        "ours (versions, rules, limits pooled)": 0.5
    }


def test_scripts_and_remote_agents_share_a_row_only_if_they_are_the_same(tmp_path):
    for name, action in (("a", "done"), ("b", "fail")):
        (tmp_path / f"{name}.json").write_text(f'[{{"action": "{action}"}}]')
    for spec in 2 * [f"script:{tmp_path}/a.json", "remote", "remote:ours"]:
        finished(design_of(agent=parse_spec(spec)))
    finished(design_of(agent=parse_spec(f"script:{tmp_path}/b.json")))
    assert {name: len(facts) for name, facts in Results(Scope()).by_agent.items()} == {
        "ours": 2,
        "remote · starter-remote": 1,
        "remote · starter-remote-2": 1,
        "Scripted (script) · a.json": 2,
        "Scripted (script) · b.json": 1,
    }


def test_a_task_whose_content_changed_is_no_repeat(tmp_path):
    for words, outcome in (("Wait.", "passed"), ("Wait longer.", "failed")):
        write_pack(tmp_path / words / "pack", one=task(instruction=words))
        pack = library.resolve_pack(str(tmp_path / words / "pack"))
        finished(design_of(tasks=list(pack.tasks.all())), outcome)
    assert "versions of 1 task" in TABLES["success"](Results(Scope()), "agent").note
    assert len(TABLES["pass-any"](Results(Scope()), "agent").columns) == 2
    assert TABLES["pass-any"](Results(Scope(pools=["tasks"])), "agent").columns[-1] == "k = 2"


def test_planned_and_started_trials_share_their_row(settings):
    settings.DESKCRAFT_SESSIONS = 1
    scheduler.feed_run(started(design_of(repeats=3, limits=Limits(steps=7, cost=2))))
    assert [len(facts) for facts in Results(Scope()).by_agent.values()] == [3]


def test_only_the_same_settings_find_a_run_again():
    run = started(design := design_of())
    assert list(runs.earlier(design_of())) == [run]
    tasks = list(library.ensure_starter().tasks.all())
    assert design_of(tasks=tasks).key == design_of(tasks=tasks[::-1]).key
    for change in (
        {"repeats": 2},
        {"name": "other"},
        {"rules": "benchmark"},
        {"limits": Limits(steps=1)},
        {"policy": PolicyChoice(risk="high")},
        {"agent": parse_spec("solution")},
        {"tasks": tasks},
    ):
        assert not runs.earlier(replace(design, **change))


def test_a_name_is_numbered_after_a_finished_run_and_otherwise_refused():
    assert [finished(design_of(name="a")).name for _ in range(2)] == ["a", "a-2"]
    started(design_of(name="b"))
    Study.objects.create(name="c")
    for name, cause in (("b", "has other settings.*discard"), ("c", "A study is named c")):
        with pytest.raises(StudyRefusedError, match=cause):
            runs.preview(design_of(name=name, repeats=2))


@pytest.mark.parametrize("repeats", [1, 2])
def test_a_run_goes_on_after_faults_and_needs_retry_only_if_it_has_a_result(repeats):
    run = started(design_of(repeats=repeats))
    for _ in range(3):
        scheduler.feed_run(run)
        for session in run.sessions.exclude(stage="ended").order_by("assignment"):
            is_lost = session.assignment.repeat == 1
            end_session(session, "error" if is_lost else "passed", blame="provider" * is_lost)
    scheduler.settle()
    runs.finish(run)
    run.refresh_from_db()
    assert run.state == {1: "paused", 2: "closed"}[repeats]
    runs.resume(run, retry=run.state == "closed")
    scheduler.feed_run(run)
    end_session(run.sessions.get(stage="preparing"))
    assert (rates(), run.sessions.count()) == ({"Scripted (noop)": 1}, 3 + repeats)


def test_workers_leave_a_remote_run_to_its_command_which_starts_all_of_it(settings):
    settings.DESKCRAFT_SESSIONS = 1
    run = started(design_of(agent=parse_spec("remote"), repeats=3))
    scheduler.feed()
    assert not run.sessions.exists()
    scheduler.feed_run(run)
    assert run.sessions.count() == 3


def test_a_run_within_a_study_has_its_limits_and_budget_and_is_found_by_either_name(settings):
    settings.DESKCRAFT_SESSIONS = 1
    study = Study.objects.create(name="capped", limits={"steps": 5}, budget_tokens=10)
    run = started(design_of(within=study, repeats=2, name="mine"))
    scheduler.feed_run(run)
    end_session(study.sessions.get(), tokens=10)
    scheduler.feed_run(run)
    assert "budget of 10 tokens" in runs.why_stalled(run)
    for name in ("capped", "mine"):
        (group,) = report(Results(Scope(studies=[name])), "agent")["groups"]
        assert (group["passed"], group["no_result"], group["conditions"]["steps"]) == (1, 1, 5)
    with pytest.raises(StudyRefusedError, match="budget"):
        runs.resume(run)


def test_deleting_a_run_within_a_study_takes_its_own_sessions_alone():
    study = Study.objects.create(name="outer")
    doomed, kept = (finished(design_of(within=study)) for _ in range(2))
    deleting.delete_study(doomed)
    deleting.finish_deletions()
    assert list(Session.objects.all()) == [kept.own_sessions.get()]
    assert len(Results(Scope()).trials) == 1


def plan_of(run):
    return launch.plan_attempt(run.assignments.first())


def test_the_benchmarks_rules_choose_what_the_user_does_not_and_versions_stay_apart():
    gpt = {"agent": parse_spec("openai:gpt-5.4")}
    plan = plan_of(started(design_of(**gpt, rules="benchmark", name="a")))
    assert (plan.agent.options, plan.rules_edition) == ({"effort": "xhigh"}, 2)
    limits = plan.limits
    assert (limits.working_seconds, limits.check_wait_seconds, limits.busy_seconds) == (None, 20, 0)
    timed = design_of(**gpt, rules="benchmark", limits=Limits(working_seconds=3600), name="a")
    assert not runs.earlier(timed)
    assert timed.all_limits.working_seconds == 3600
    finished(design_of(**gpt, rules="benchmark"))
    finished(design_of(**gpt), "failed")
    assert rates(pools=["rules", "limits"]) == {
        "gpt-5.4 · effort xhigh": 1,
        "gpt-5.4 · default effort": 0,
    }


def test_a_study_that_0_3_launched_ends_under_its_own_rules_in_a_row_of_its_own():
    design = design_of(agent=parse_spec("openai:gpt-5.4"), rules="benchmark")
    old = started(design)
    del old.frozen["rules_edition"]
    old.frozen["agents"]["gpt-5.4"]["options"] = {}
    old.limits = Limits().model_dump(exclude={"check_wait_seconds", "busy_seconds"})
    old.save()
    plan = plan_of(old)
    assert (plan.rules_edition, plan.limits, plan.agent.options) == (1, Limits(), {})
    scheduler.feed_run(old)
    session = end_session(old.own_sessions.get(), "failed")
    assert session.setup == setup_of_arm(old, Arm("gpt-5.4", "script")).text
    lifecycle.close(old)
    finished(design)
    assert rates(pools=["versions"]) == {
        "gpt-5.4 · benchmark (0.3) rules": 0,
        "gpt-5.4 · benchmark rules": 1,
    }
