import json
import shutil

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from evaluations.accounts.people import actor_name
from evaluations.analysis.report import report as results_report
from evaluations.analysis.trial_groups import Results, Scope
from evaluations.catalog import library
from evaluations.exports.jsonl import export_zip
from evaluations.exports.selection import Selection
from evaluations.exports.writer import write_export
from evaluations.imports import by_name, removal
from evaluations.models import (
    Assignment,
    Comparison,
    Enrolment,
    Import,
    KnownAnswer,
    Pack,
    Rating,
    Session,
    Study,
)
from evaluations.protocol import events as ev
from evaluations.protocol.branching import inherit
from evaluations.protocol.fold import fold
from evaluations.protocol.plan import Origin
from evaluations.ratings.counting import counted_sessions
from evaluations.sessions import rechecks
from evaluations.store import traces
from evaluations.studies import adjudication
from evaluations.studies.judging import submit_rating
from evaluations.visibility.access import Viewer
from tests.support.import_samples import TABLE, interactive_run, run
from tests.support.pack_samples import write_folder
from tests.support.releases import FOLDER, exported_lines, holds
from tests.support.sessions.recorded import delivered, failed_check, record, working
from tests.support.tasks import task, write_pack

RUBRIC = [{"key": "tidy", "prompt": "Is it tidy?", "kind": "yes_no"}]


class Move:
    """From one installation to another, which is this one emptied."""

    def __init__(self, folder, settings):
        self.folder, self.settings = folder, settings

    def export(self, name="first", **filters):
        write_export("jsonl", Selection(**filters), self.folder / name)
        return self.folder / name

    def empty(self):
        for model in (Import, Assignment, Session, Study, Pack, User):
            model.objects.all().delete()
        shutil.rmtree(self.settings.MEDIA_ROOT)


@pytest.fixture
def move(bring, tmp_path, settings):
    return Move(tmp_path, settings)


def lines(folder):
    return [json.loads(each) for each in (folder / "sessions.jsonl").read_text().splitlines()]


def rewrite(folder, rows):
    (folder / "sessions.jsonl").write_text("".join(json.dumps(each) + "\n" for each in rows))
    return folder


def contents(folder):
    files = {path.name: path.read_bytes() for path in folder.glob("*/*")}
    return [each | {"imported_from": None} for each in lines(folder)], files


def branch_of(parent, rater):
    origin = Origin(session=str(parent.id), step=2)
    *events, branched = inherit(list(traces.read_events(parent.id)), origin, actor_name(rater))
    end = ev.SessionEnded(outcome="cancelled", end_reason="stopped")
    events += traces.stamp([branched, end], after=len(events))
    same = {"task": parent.task, "study": parent.study, "agent": parent.agent, "rater": rater}
    summary = traces.summary(fold(events))
    branch = Session.objects.create(parent=parent, branch_step=2, **same, **summary)
    traces.insert(branch.id, events)
    return branch


@pytest.fixture
def study(bring, tmp_path):
    """Two sessions and a branch, with every kind of judgement."""
    pack = library.import_pack(write_pack(tmp_path / "office", note=task()))
    later = library.import_pack(write_pack(tmp_path / "office", note=task(instruction="Again.")))
    study = Study.objects.create(name="pilot", rubric=RUBRIC, instructions="Look closely.")
    ann, bo = (User.objects.create_user(name, password="a password") for name in ("ann", "bo"))
    lead = User.objects.create_superuser("lead")
    trace = [*working(2, "NUL \0, half \ud83d"), delivered({"a.txt": b"Hi"}), *failed_check()]
    one, other = (record(rater, trace, pack.tasks.get()) for rater in (ann, None))
    Session.objects.update(study=study)
    Session.objects.filter(pk=other.pk).update(off_brief=True)
    one.refresh_from_db()
    submit_rating.rate_session(
        one, ann, {"tidy": "no"}, labels={"5": "wrong"}, first_mistake=5, seconds=9
    )
    Rating.objects.create(session=one, rater=bo, answers={"tidy": "yes"})
    adjudication.rule(one, lead, {"tidy": "no"}, "It is not.")
    KnownAnswer.objects.create(session=other, researcher=lead, answers={"tidy": "yes"})
    check = traces.to_text(traces.load_state(one.id).check)
    one.rechecks.create(task=later.tasks.get(), outcome="failed", score=0, body=check)
    rechecks.adopt(one.id)
    work = Assignment.objects.create(study=study, kind="comparison", task=one.task)
    Comparison.objects.create(assignment=work, rater=bo, left=other, right=one, choice="left")
    branch_of(one, ann)
    return study


def test_another_installation_exports_the_same(study, move, bring, tmp_path):
    bring(TABLE)
    bring(write_folder(tmp_path / "out", run() | interactive_run()))
    record(None, [*working(0), *failed_check()])
    first = move.export()
    move.empty()
    report = bring(tmp_path / shutil.make_archive(str(first), "zip", first))
    assert (report.imported, report.judgements, report.problems, report.warnings) == (11, 6, [], [])
    assert contents(move.export("second")) == contents(first)
    assert Session.objects.exclude(parent=None).get().parent.ratings.count() == 2
    assert Session.objects.filter(task__pack__name="starter").count() == 1

    again = bring(first)
    assert (again.imported, again.already_stored, again.judgements) == (0, 11, 0)
    assert contents(move.export("third")) == contents(first)


def test_people_stay_pseudonyms_who_cannot_sign_in(study, move, bring):
    first = move.export()
    move.empty()
    bring(first)
    assert User.objects.count() == 3
    for user in User.objects.all():
        assert user.username == f"imported-{user.pseudonym.name}"
        assert not (user.is_active)
        assert not (user.is_staff)
        assert not (user.has_usable_password())


def test_its_pages_open_and_a_study_of_the_same_name_is_left_alone(study, move, bring, client):
    first = move.export()
    move.empty()
    ours = Study.objects.create(name="pilot")
    bring(first)
    copy = Study.objects.get(name="pilot-2", state="closed")
    assert (ours.sessions.count(), copy.sessions.count()) == (0, 3)
    client.force_login(User.objects.create_superuser("root"))
    session = f"/sessions/{copy.sessions.get(rechecks__isnull=False).id}"
    assert client.get(f"{session}/trace/").json()["status"]["rating"] == {"tidy": "no"}
    assert "Is it tidy?" in client.get(f"{session}/replay/").text
    for page in ("overview", "raters", "quality", "change"):
        assert client.get(f"/admin/evaluations/study/{copy.pk}/{page}/").status_code == 200
    assert client.get("/results/").status_code == 200
    assert [client.post(f"{session}/{each}/").status_code for each in ("recheck", "solution")] == [
        400
    ] * 2


def test_parts_of_an_export_come_together_in_any_order(study, move, bring):
    first = move.export()
    whole, (one, other, branch) = contents(first), lines(first)
    move.empty()
    report = bring(rewrite(first, [branch, one | {"ratings": one["ratings"][:1]}]), name="one")
    assert "left out until their other session" in report.warnings[0]["cause"]
    report = bring(rewrite(first, [one, other]), name="other")
    assert (report.imported, report.judgements) == (1, 3)
    assert contents(move.export("second")) == whole
    assert str(Session.objects.get(pk=branch["session"]).parent_id) == one["session"]


def test_a_lacking_file_is_reported_and_comes_with_a_later_import(study, move, bring):
    first = move.export()
    whole = contents(first)
    move.empty()
    (kept,) = (first / "deliverables").iterdir()
    kept.write_bytes(b"Changed")
    assert f"{kept.name} is damaged" in bring(first / "sessions.jsonl").warnings[0]["cause"]
    assert lines(move.export("second"))[0]["missing_files"] == [f"deliverables/{kept.name}"]
    kept.write_bytes(b"Hi")
    bring(first)
    assert contents(move.export("third")) == whole


def test_practice_and_audits_stay_out_of_the_results(study, move, bring):
    first = move.export()
    one, other, _ = lines(first)
    move.empty()
    assert bring(rewrite(first, [one | {"practice": True}, other | {"audit": True}])).imported == 2
    assert not counted_sessions(Session.objects.all()).exists()


def test_our_own_old_export_does_not_bring_back_a_withdrawn_rater(study, move, bring):
    first = move.export()
    ann = User.objects.get(username="ann")
    Enrolment.objects.create(study=study, rater=ann, withdrawn_at=timezone.now())
    Session.objects.filter(rater=ann).delete()
    report = bring(first)
    assert (report.imported, report.already_stored, report.refused) == (0, 1, 2)
    assert report.problems[0]["cause"] == "its rater has withdrawn from the study"


def changed(row, place, **fields):
    events = list(row["events"])
    events[place] = events[place] | fields
    return row | {"events": events}


SPOILED = {
    "event 3 cannot follow event 1": lambda row: row | {"events": row["events"][::2]},
    "had not ended": lambda row: row | {"events": row["events"][:-1]},
    "needs a later release": lambda row: row | {"format_version": 2},
    "Extra inputs are not permitted": lambda row: changed(row, 1, novelty=1),
    "is not a stored file's name": lambda row: changed(row, 3, image="../../secret-key"),
    "has no zone": lambda row: changed(row, 1, at="2026-01-01T00:00:00"),
    "end_reason: Ensure": lambda row: changed(row, -1, end_reason="x" * 99),
    "ratings.0.rater": lambda row: row | {"ratings": [row["ratings"][0] | {"rater": "admin"}]},
    "first mistake must be": lambda row: (
        row | {"ratings": [row["ratings"][0] | {"first_mistake": 2}]}
    ),
    "it has no events": lambda row: [1],
}


def test_each_bad_line_is_reported_and_leaves_nothing(study, move, bring):
    first = move.export()
    one, other, _ = lines(first)
    move.empty()
    clash = one | {"session": other["session"], "events": lines(first)[2]["events"]}
    rewrite(first, [*(spoil(one) for spoil in SPOILED.values()), other, clash])
    with (first / "sessions.jsonl").open("a") as file:
        file.write(json.dumps(one)[:500])
    report = bring(first)
    causes = [*SPOILED, "another trace is stored", "cut short"]
    for problem, cause in zip(report.problems, causes, strict=True):
        assert cause in problem["cause"]
    assert [str(each.id) for each in Session.objects.all()] == [other["session"]]
    assert not Rating.objects.exists()


def test_a_raters_download_is_refused(study, bring):
    rater = Viewer(researcher=False, drives=True, has_rated=True)
    with export_zip(study.sessions.first(), rater) as download:
        (problem,) = bring(download.read(), "download.zip").problems
    assert "a rater's download" in problem["cause"]


def test_the_first_releases_export_comes_in_whole(move, bring):
    report = bring(FOLDER / "0.3/export.zip")
    assert (report.imported, report.judgements, report.problems, report.warnings) == (2, 6, [], [])
    then = [line | {"imported_from": "jsonl"} for line in exported_lines("0.3")]
    assert holds(lines(move.export()), then)


def test_the_fields_that_a_later_release_adds_are_passed_over(study, move, bring):
    first = move.export()
    one, *_ = lines(first)
    move.empty()
    later = one | {"novelty": 1, "task_details": one["task_details"] | {"novelty": 1}}
    assert bring(rewrite(first, [later])).imported == 1


def test_our_osworld_export_is_read_back(move, bring, tmp_path):
    def story(session):
        return [
            [call.action for call in each.calls if call.action.action != "done"]
            if each.kind == "step"
            else (each.purpose, each.text, each.actor.partition(":")[0])
            for each in traces.read_events(session.id)
            if each.kind in ("step", "user_message")
        ]

    ours = record(User.objects.create_user("ann"), [*working(31), *failed_check()])
    told = story(ours)
    write_export("osworld", Selection(), tmp_path / "osworld")
    assert bring(tmp_path / "osworld").already_stored == 1
    Session.objects.all().delete()
    assert bring(tmp_path / "osworld").warnings == []
    theirs = Session.objects.get()
    assert (theirs.task, theirs.agent, theirs.user_kind) == (ours.task, ours.agent, "rater")
    assert (theirs.outcome, story(theirs)) == ("failed", told)


def rate():
    total = results_report(Results(Scope()), "agent")["total"]
    return {name: total[name] for name in ("passed", "failed", "trials", "no_result", "sessions")}


@pytest.fixture
def retried(study):
    """Beside the study: a trial whose second attempt fails its check, and passes a mended one."""
    lost = record(None, [*working(1), ev.failure("desktop_lost", "infrastructure", "Gone.")])
    again = record(None, [*working(1), *failed_check()])
    Session.objects.filter(pk=again.pk).update(trial=lost.trial)
    mended = traces.load_state(again.id).check.model_copy(update={"score": 1})
    again.rechecks.create(task=again.task, outcome="passed", score=1, body=traces.to_text(mended))
    rechecks.adopt(again.id)


def test_an_export_gives_the_rate_of_the_installation_that_wrote_it(retried, move, bring):
    here, first = rate(), move.export()
    assert here == {"passed": 1, "failed": 1, "trials": 3, "no_result": 1, "sessions": 4}
    move.empty()
    bring(first)
    assert rate() == here


def test_lines_with_no_trial_are_trials_of_their_own_until_a_later_export(retried, move, bring):
    here, first = rate(), move.export()
    whole = lines(first)
    move.empty()
    bring(rewrite(first, [{k: v for k, v in each.items() if k != "trial"} for each in whole]))
    assert rate()["trials"] == 4
    bring(rewrite(first, whole), name="later")
    assert rate() == here


def test_a_branch_without_its_parent_is_no_trial(study, move, bring):
    first = move.export()
    one, _, branch = lines(first)
    move.empty()
    bring(rewrite(first, [branch]), name="branch")
    assert rate()["trials"] == 0
    bring(rewrite(first, [one]), name="parent")
    removal.remove(by_name.find("parent"))
    assert ([str(each.id) for each in Session.objects.all()], rate()["trials"]) == (
        [branch["session"]],
        0,
    )


def test_a_later_export_takes_back_what_its_origin_has(study, move, bring):
    first = move.export()
    one, other, branch = lines(first)
    move.empty()
    bring(first)
    ours = Rating.objects.create(
        session_id=one["session"], rater=User.objects.create_user("cy"), answers={}
    )
    fewer = [one | {"ratings": one["ratings"][:1], "comparisons": []}, other | {"comparisons": []}]
    assert bring(rewrite(first, fewer)).removed == 1
    assert not Session.objects.filter(pk=branch["session"]).exists()
    assert (Rating.objects.exclude(pk=ours.pk).count(), Rating.objects.count()) == (1, 2)
    assert not Comparison.objects.exists()


def test_removing_an_export_leaves_nothing_of_it(study, move, bring, settings):
    first = move.export()
    one, other, branch = lines(first)
    move.empty()
    bring(rewrite(first, [one, other | {"practice": True}, branch]))
    assert len(removal.remove(by_name.find("first")).deleted) == 3
    assert not any(model.objects.exists() for model in (Session, Study, Pack, Assignment, Import))
    assert [each for each in settings.MEDIA_ROOT.rglob("*") if each.is_file()] == []


def test_removing_our_own_export_leaves_what_ran_here(study, move, bring):
    assert bring(move.export()).already_stored == 3
    removal.remove(by_name.find("first"))
    assert (Session.objects.count(), Rating.objects.count()) == (3, 2)
