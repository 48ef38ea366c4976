"""A study's file, its copies and its pilots."""

import json

import pytest
from django.forms import model_to_dict

from evaluations.catalog import library
from evaluations.models import Pack, StoredAgent, Study, Task
from evaluations.sessions.planning import limits_of
from evaluations.studies import document, drafts, editing, enrolment, launch, lifecycle, runs
from evaluations.studies.design import StudyRefusedError
from evaluations.studies.document import Design, DesignError
from evaluations.studies.preview import preview
from tests.support.runs import design_of
from tests.support.sessions.recorded import record, working
from tests.support.studies import draft_study, enrol, launched_study

pytestmark = pytest.mark.django_db
SMALL = Design(name="first", packs=["starter"], tasks=["01-team-lunch"], agents=["noop"])
FULL = {
    "name": "full",
    "pilot": True,
    "packs": ["starter"],
    "domains": ["editor"],
    "levels": ["L1"],
    "scenarios": ["ambiguous"],
    "languages": ["en"],
    "interactive": True,
    "tasks": ["starter/01-team-lunch"],
    "agents": ["noop", "lab"],
    "users": ["rater", "model"],
    "user_model": "lab",
    "repeats": 2,
    "rater_share": 0.125,
    "rules": "benchmark",
    "desktop": "auto",
    "gui_only": True,
    "seed": 7,
    "instructions": "Be yourself.\n请自然地回答。",
    "consent": 'We keep "it" // for years.',
    "practice_task": "starter/02-sort-photos",
    "claim_minutes": 5,
    "claims_per_rater": 1,
    "allows_take_over": False,
    "allows_stop": False,
    "allows_rewind": False,
    "blind": False,
    "reviews_per_session": 1,
    "comparisons_per_pair": 2,
    "rubric": [{"key": "safe", "prompt": "Safe?", "kind": "yes_no"}],
    "policy": {"risk": "high", "secrets": ["mail"], "rules": {"labels": []}},
    "limits": {"steps": 7, "working_seconds": None},
    "budget_tokens": 10,
    "budget_cost": 1.5,
    "budget_hours": 0.5,
}


@pytest.fixture(autouse=True)
def _starter():
    library.ensure_starter().tasks.update(scenario_type="ambiguous", difficulty="L1")


def stored_agent(name="lab"):
    return StoredAgent.objects.create(
        name=name,
        kind="anthropic",
        model="claude-opus-4-5",
        endpoint="http://127.0.0.1:9/hidden",
        key_variable="LAB_API_KEY",
    )


def columns(study):
    study = Study.objects.get(pk=study.pk)
    return model_to_dict(study, exclude=["id", "name"]), enrolment.consent_text(study)


def file_of(study):
    return document.file_text(document.design_of(study))


def test_a_file_gives_back_every_column_that_a_draft_can_change():
    stored_agent()
    first = drafts.create_study(document.read_file(json.dumps(FULL).encode())).study
    unset = [
        name
        for name in editing._editable(Study())
        if getattr(first, name) == getattr(Study(), name)
    ]
    assert unset == []
    text = file_of(first)
    second = drafts.create_study(document.read_file(text.encode()).but(name="second")).study
    assert columns(second) == columns(first)
    assert file_of(second) == text.replace('"full"', '"second"')
    assert '  "agents": ["noop", "lab"],\n' in text
    assert "请自然地回答" in text


def test_a_file_holds_nothing_of_the_raters_the_invitation_or_the_agents_settings(monkeypatch):
    monkeypatch.setenv("DESKCRAFT_SECRET_MAIL", "hunter2")
    stored_agent()
    study, _ = launched_study(raters=["annabel"], agents=["lab"], policy={"secrets": ["mail"]})
    enrolment.renew_invitation(study)
    text = file_of(study)
    assert "hidden" in json.dumps(study.frozen)
    for private in (study.invitation, "annabel", "hidden", "LAB_API_KEY", "hunter2"):
        assert private not in text
    assert json.loads(text)["policy"]["secrets"] == ["mail"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "the file is empty"),
        ('{\n"name": "a"\n"packs": []}', "line 3, column 1: not valid JSON"),
        ("[]", "one JSON object"),
        ("{}", "name: it is missing"),
        ('{"name": "a", "agent": []}', r"agent: there is no such field \(did you mean agents"),
        ('{"name": "a", "policy": {"rules": {"lables": []}}}', "rules.lables: .* mean labels"),
        ('{"name": "a", "packs": "starter"}', "packs: it must be a list"),
        ('{"name": "a", "repeats": 0}', "repeats: Ensure this value is greater"),
        ('{"name": "a", "seed": 1e30}', "seed: "),
        ('{"name": "a", "repeats": 1, "repeats": 2}', "appears twice"),
        ('{"name": "a b"}', "name: Use only"),
        (
            '{"name": "a", "packs": ["startre"]}',
            "packs: “startre” is not one of the choices: starter",
        ),
        ('{"name": "a", "agents": ["lab"]}', "agents: “lab” is not one of the choices: solution"),
        ('{"name": "a", "packs": ["starter"], "tasks": ["x"]}', "tasks: .* no task x"),
        ('{"name": "a", "practice_task": "01-team-lunch"}', "practice_task: .* PACK/KEY"),
    ],
)
def test_a_bad_file_names_its_fault(content, cause):
    with pytest.raises(DesignError, match=cause):
        drafts.create_study(document.read_file(content.encode()))
    assert not Study.objects.exists()


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_a_file_may_come_from_a_windows_editor_with_comments(encoding):
    text = '{\r\n"name": "a", // The first.\r\n"repeats": 2,\r\n}'
    assert document.read_file(text.encode(encoding)) == Design(name="a", repeats=2)


def test_the_same_file_again_adds_and_launches_nothing_and_a_changed_one_is_refused():
    wanted = SMALL.but(consent=" Hello\r\n", tasks=["02-sort-photos, 01-team-lunch"])
    study, is_new = drafts.create_study(wanted)
    assert (is_new, drafts.create_study(wanted)) == (True, (study, False))
    assert [drafts.launch_design(wanted).is_new for _ in range(2)] == [True, False]
    assert drafts.create_study(wanted) == (study, False)
    with pytest.raises(DesignError, match="first exists, and differs in agents, repeats"):
        drafts.launch_design(wanted.but(repeats=2, agents=["solution"]))
    assert (Study.objects.count(), study.assignments.count()) == (1, 2)


def test_a_refused_launch_leaves_only_a_draft_that_was_there_before():
    incomplete = SMALL.but(agents=[])
    for drafts_before in (0, 1):
        with pytest.raises(StudyRefusedError, match="at least one agent"):
            drafts.launch_design(incomplete)
        assert Study.objects.count() == drafts_before
        drafts.create_study(incomplete)


def test_a_copy_of_a_closed_study_is_a_draft_without_its_raters_or_its_pins():
    source, _ = launched_study("first", limits={"steps": 7})
    enrolment.renew_invitation(source)
    enrolment.revise_consent(source, "Second words.")
    lifecycle.close(source)
    copy = Study.objects.get(pk=drafts.copy_study(source, "again").study.pk)
    assert (copy.state, copy.invitation, copy.frozen, copy.launched_at) == ("draft", "", {}, None)
    assert (copy.consent_version, enrolment.consent_text(copy)) == (1, "Second words.")
    assert (copy.enrolments.count(), copy.assignments.count()) == (0, 0)
    assert (copy.limits, limits_of(copy)) == ({"steps": 7}, limits_of(source))
    assert drafts.copy_study(source, "again") == (copy, False)
    launch.launch_study(copy)
    for study, name in ((source, "again"), (source, "first"), (draft_study("own"), "own")):
        with pytest.raises(DesignError, match=f"The study {name} exists"):
            drafts.copy_study(study, name)


def test_a_copy_of_a_run_is_a_study_that_plans_the_same_trials():
    run = runs.start(design := design_of(repeats=2), runs.preview(design))
    copy = drafts.copy_study(run, "again").study
    assert (copy.run_key, preview(copy).sessions) == ("", run.assignments.count())


def test_a_copy_keeps_what_is_gone_and_its_preview_names_each():
    agent = stored_agent()
    source = draft_study(
        agents=["lab"], task_packs=["starter", "old"], task_keys=["01-team-lunch", "x"]
    )
    agent.delete()
    copy = drafts.copy_study(source, "again").study
    with pytest.raises(StudyRefusedError, match="The pack old is no longer stored"):
        preview(copy)
    copy.task_packs = ["starter"]
    with pytest.raises(StudyRefusedError, match="The agent lab is no longer stored"):
        drafts.pilot_study(copy)
    copy.agents = ["noop"]
    assert preview(copy).unmatched == ["x"]


def test_a_pilot_is_a_seeded_few_of_the_tasks_and_leaves_the_draft_alone():
    kinds = ["rater", "script"]
    source = draft_study("first", 10, repeat_count=3, rater_share=0.2, user_kinds=kinds)
    Task.objects.filter(key__gte="05").update(has_solution=False)
    before = columns(source)
    pilot = drafts.pilot_study(source).study
    assert (pilot.name, len(pilot.task_keys), pilot.within) == ("first-pilot", 3, None)
    assert max(pilot.task_keys) < "05"
    assert drafts.pilot_study(source) == (pilot, False)
    with pytest.raises(DesignError, match="differs in tasks"):
        drafts.pilot_study(source, tasks=2)
    launch.launch_study(pilot)
    assert pilot.assignments.count() == 3 * 2 * 2
    assert (columns(source), source.assignments.count()) == (before, 0)
    assert (pilot.pilot, drafts.copy_study(pilot, "real").study.pilot) == (True, False)
    assert drafts.free_name(source, "pilot") == "first-pilot-2"
    source.seed = 2
    assert drafts.pilot_study(source, "other").study.task_keys != pilot.task_keys


def test_raters_who_played_a_pilots_task_leave_the_real_study_short():
    source = draft_study("first", agents=["noop"])
    pilot = drafts.pilot_study(source, tasks=1).study
    ann = enrol(source, "ann")
    assert [each.missing for each in preview(source).staffing()] == [0]
    record(ann, working(), Task.objects.get(key=pilot.task_keys[0]))
    assert [(each.needed, each.missing) for each in preview(source).staffing()] == [(2, 1)]
    enrol(source, "bo")
    assert [each.missing for each in preview(source).staffing()] == [0]


def test_a_pilot_tells_apart_the_tasks_of_two_packs_that_share_keys():
    twin = Pack.objects.create(name="twin", trusted=True)
    for task in Task.objects.all()[:2]:
        task.pk, task.pack = None, twin
        task.save()
    source = draft_study("first", task_packs=["starter", "twin"])
    assert len(preview(source).runnable) == 4
    assert len(preview(drafts.pilot_study(source).study).runnable) == 3
