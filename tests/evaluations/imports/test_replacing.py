"""The second time round: corrections, removals and interruptions."""

import random
import shutil

import pytest

from evaluations.analysis.report import report as results_report
from evaluations.analysis.trial_groups import Results, Scope
from evaluations.exports.selection import Selection
from evaluations.exports.writer import write_export
from evaluations.imports import by_name, removal, replacing
from evaluations.imports.batch import Options
from evaluations.imports.errors import ImportRefusedError
from evaluations.imports.importing import at_path, run_import
from evaluations.models import Assignment, Export, Import, Pack, Rating, Session, Study, Task
from evaluations.ops.backup.verification import verify
from evaluations.store import traces
from evaluations.studies import launch
from evaluations.studies.judging import submit_rating
from evaluations.studies.queue import next_work
from tests.support.import_samples import ACTIONS, ANSWERS, events, row, run
from tests.support.pack_samples import write_folder, write_zip
from tests.support.studies import enrol


def table(*results, more=""):
    rows = (f"t{n},{each}{more and ',x'}\n" for n, each in enumerate(results))
    return f"task,success{more}\n{''.join(rows)}"


def rate():
    total = results_report(Results(Scope()), "agent")["total"]
    return total["passed"], total["trials"]


def counts(report):
    return report.imported, report.changed, report.already_stored, report.removed


def ids():
    return set(Session.objects.values_list("pk", flat=True))


@pytest.fixture
def load(bring, tmp_path):
    def load(files, folder="out", **options):
        shutil.rmtree(tmp_path / folder, ignore_errors=True)
        return bring(write_folder(tmp_path / folder, files), **options)

    return load


@pytest.fixture
def files(settings):
    return lambda: {each for each in settings.MEDIA_ROOT.rglob("*") if each.is_file()}


def test_a_corrected_row_replaces_the_wrong_one(bring):
    bring(table(1, 1, 0))
    before = ids()
    report = bring(table(1, 0, 0))
    assert (counts(report), rate(), ids()) == ((0, 1, 2, 0), (1, 3), before)
    assert report.changes == [
        {"place": "row 3", "cause": "t1: outcome passed → failed, score 1 → 0"}
    ]
    assert report.agents_before == {"Unknown agent": {"passed": 2, "failed": 1}}


@pytest.mark.parametrize("column", [",model", ",domain", ",note", ",run", ",description"])
def test_an_added_column_adds_no_session(bring, column):
    bring(table(1, 0))
    assert (counts(bring(table(1, 0, more=column))), rate()) == ((0, 2, 0, 0), (1, 2))
    assert Task.objects.count() == 2


def test_a_corrected_agent_leaves_none_of_the_old_name(bring, load):
    for agent in ("typo", "otter"):
        bring(table(1, 0), agent=agent)
        load(run(), agent=agent)
    assert list(Session.objects.values_list("agent", flat=True)) == ["otter"] * 3


def test_equal_rows_of_two_tables_both_count(bring):
    bring(table(1, 1, 1, 0), "monday.csv")
    bring(table(1, 1, 0, 0), "tuesday.csv")
    assert rate() == (5, 8)
    (warning,) = bring(table(1, 1, 0, 0), "wednesday.csv").warnings
    assert (warning["place"], rate()) == ("tuesday", (7, 12))


def test_a_corrected_description_is_still_the_task_of_the_other_import(bring):
    bring("task,domain,success\na,oss,1\n", "one.csv")
    bring("task,success\na,0\n", "other.csv")
    bring("task,domain,success\na,os,1\n", "one.csv")
    assert Task.objects.get().domain == "os"
    removal.remove(by_name.find("one"))
    assert Task.objects.get().domain == ""


def test_a_namesake_from_another_folder_replaces_nothing_unless_it_is_named(bring):
    bring(table(1, 1), "week1/results.csv")
    with pytest.raises(ImportRefusedError, match=r"came from .*week1.*give --name results"):
        bring(table(1, 0), "week2/results.csv")
    assert rate() == (2, 2)
    bring(table(1, 0), "week2/results.csv", name="week2")
    assert rate() == (3, 4)
    bring(table(0), "week3/results.csv", name="results")
    assert rate() == (1, 3)


def test_a_renamed_import_is_not_doubled_by_its_file(bring):
    bring(table(1, 0))
    by_name.rename(by_name.find("results.csv"), "pilot")
    assert (bring(table(1, 0)).name, rate()) == ("pilot", (1, 2))
    with pytest.raises(ImportRefusedError, match="give --name pilot"):
        bring(table(1, 1))
    bring(table(1), name="other")
    with pytest.raises(ImportRefusedError, match="another import has the name"):
        by_name.rename(by_name.find("other"), "pilot")


def test_a_run_in_two_imports_counts_once_and_goes_with_the_last(load, bring, tmp_path, files):
    load(run())
    bring(write_zip(tmp_path / "sent.zip", run()))
    assert (len(removal.remove(by_name.find("out")).shared), rate()) == (1, (1, 1))
    assert verify(lambda *_: None).problems == []
    removal.remove(by_name.find("sent"))
    assert (rate(), files(), Pack.objects.count(), Import.objects.count()) == ((0, 0), set(), 0, 0)


def test_a_log_with_the_same_times_and_other_words_is_another_run(load):
    for words in ("one", "other"):
        load(run(rows=[row(1, "DONE", response=words)]), words)
    assert rate() == (2, 2)


def test_a_dry_run_and_a_file_with_nothing_good_change_nothing(bring, tmp_path, files):
    bring(table(1, 0))
    assert bring(table("maybe")).good == 0
    origin = at_path(write_folder(tmp_path / "out", run()))
    report = run_import(origin, Options(name="results", study="spring"), dry_run=True)
    assert counts(report) == (1, 0, 0, 2)
    assert (rate(), files(), Study.objects.count(), Task.objects.count()) == ((1, 2), set(), 0, 2)


def test_an_interrupted_replacement_leaves_the_earlier_import_whole(load, monkeypatch, files):
    load(run("a", actions=["DONE"]) | run("b", actions=["DONE"]))
    before = (snapshot(), files())

    def interrupt(**_):
        raise KeyboardInterrupt

    corrected = run("a", actions=["DONE"], score="0") | run("c")
    with monkeypatch.context() as patch:
        patch.setattr(replacing.removal, "delete_leftovers", interrupt)
        with pytest.raises(KeyboardInterrupt):
            load(corrected)
    assert (snapshot(), files()) == before
    assert (counts(load(corrected)), rate()) == ((1, 1, 0, 1), (1, 2))


def test_an_import_that_is_overtaken_is_read_again(bring, tmp_path):
    (path := tmp_path / "slow.csv").write_text(table(1, 1))
    rivals = [table(0, 0, 0)]

    def overtake(report):
        if rivals:
            bring(rivals.pop(), name="slow")

    report = run_import(at_path(path), Options(name="slow"), before_storing=overtake)
    assert (counts(report), rate()) == ((0, 2, 0, 1), (2, 2))


def test_a_session_that_stays_keeps_its_rating_and_its_labels_their_steps(load, admin_user):
    shots = dict.fromkeys((row(1, "")["screenshot_file"],))
    load(run(**shots))
    session, second = Session.objects.get(), events("step")[1].seq
    submit_rating.rate_session(
        session, admin_user, ANSWERS, labels={str(second): "wrong"}, first_mistake=second
    )
    assert counts(load(run(score="0"), agent="heron")) == (0, 1, 0, 0)
    rating, moved = Rating.objects.get(session=session), events("step")[1].seq
    assert (rating.session.agent, rating.session.outcome) == ("heron", "failed")
    assert (moved, rating.labels[0]["seq"], rating.first_mistake) == (second + 1,) * 3


def test_a_rating_never_passes_to_another_run_of_the_task(load, admin_user):
    load(run())
    submit_rating.rate_session(Session.objects.get(), admin_user, ANSWERS)
    report = load(run(actions=["FAIL"], score="0"))
    assert (counts(report), report.set_aside, rate()) == ((1, 0, 0, 1), 1, (0, 1))
    assert Rating.objects.get().session.withdrawn
    load(run())
    assert (rate(), Session.objects.get().ratings.count()) == ((1, 1), 1)


@pytest.fixture
def reviewed(load):
    """Of three sessions, a rater has reviewed one and holds the next."""
    three = run("a") | run("b") | run("c")
    load(three, study="spring")
    rater = enrol(study := Study.objects.get(), "ann")
    launch.launch_study(study)
    submit_rating.rate_session(next_work.claim_next(rater).subject, rater, ANSWERS)
    next_work.claim_next(rater)
    return three, rater


def test_removal_sets_raters_work_aside_and_importing_again_brings_it_back(
    reviewed, load, tmp_path
):
    three, rater = reviewed
    effects = removal.remove(by_name.find("out"))
    assert (len(effects.deleted), len(effects.judged), rate()) == (1, 2, (0, 0))
    assert isinstance(next_work.claim_next(rater), next_work.NothingToDo)
    assert write_export("jsonl", Selection(), tmp_path / "export").sessions == 0
    assert load(three, "elsewhere", study="spring").imported == 3
    assert (rate(), Rating.objects.count(), Import.objects.get().name) == ((3, 3), 1, "elsewhere")
    for _ in range(2):
        submit_rating.rate_session(next_work.claim_next(rater).subject, rater, ANSWERS)
    assert [each.status for each in Assignment.objects.all()] == ["done"] * 3


def test_ratings_are_deleted_only_on_request(reviewed, files):
    removal.remove(by_name.find("out"))
    assert (Rating.objects.count(), verify(lambda *_: None).problems) == (1, [])
    removal.remove(by_name.find("out"), with_ratings=True)
    assert (Session.objects.count(), Import.objects.count(), files()) == (0, 0, set())


def test_an_import_stays_in_its_study_and_leaves_it_only_where_unjudged(reviewed, load, bring):
    load(reviewed[0] | run("d", score="0"))
    assert Study.objects.get().sessions.count() == 4
    assert "3 stored earlier did not move" in load(reviewed[0], study="autumn").warnings[0]["cause"]
    for study in ("tpyo", "typo"):
        bring(table(1), study=study)
    session = Session.objects.get(imported_from="table")
    assert (session.study.name, traces.read_plan(session.id).study) == ("typo", "typo")


def test_an_export_that_is_being_written_starts_again(bring):
    bring(table(1))
    for state in ("running", "done"):
        Export.objects.create(format="jsonl", state=state)
    removal.remove(by_name.find("results"))
    assert sorted(Export.objects.values_list("state", flat=True)) == ["done", "queued"]


def snapshot():
    """Without ids and the times of importing."""
    found = []
    for each in Session.objects.filter(withdrawn=False).select_related("task__pack"):
        trace = [event.model_dump(exclude={"at"}) for event in traces.read_events(each.id)]
        del trace[0]["plan"]["task_hash"]
        task = (each.task.pack.name, each.task.key, each.task.domain)
        owners = sorted(each.import_entries.values_list("owner__name", flat=True))
        found.append(repr((task, each.agent, each.outcome, each.setup, owners, trace)))
    return sorted(found)


@pytest.mark.parametrize("seed", range(8))
def test_any_history_ends_as_importing_the_final_files_once(bring, load, admin_user, seed):
    chance = random.Random(seed)

    def version(name):
        options = {"name": name, "agent": chance.choice(["", "otter", "heron"])}
        keys = chance.choices("abc", k=chance.randint(1, 4))
        if name.startswith("table"):
            head, cell = chance.choice([("", ""), (",domain", ",os"), (",steps", ",4")])
            rows = (f"{key},{chance.choice(['1', '0', 'error'])}{cell}\n" for key in keys)
            text = f"task,success{head}\n{''.join(rows)}"
            return lambda: bring(text, f"{name}.csv", **options)
        files = {}
        for key in keys:
            actions = [f"pyautogui.write('{name}')", *ACTIONS[: chance.randint(0, 1)]]
            files |= run(key, actions, chance.choice(["1", "0", None]))
        return lambda: load(files, name, **options)

    final = {}
    for _ in range(12):
        name = chance.choice(["table 1", "table 2", "folder 1", "folder 2"])
        move = (
            chance.choice(["correct", "correct", "repeat", "remove", "rate"])
            if name in final
            else "correct"
        )
        if move == "remove":
            del final[name]
            removal.remove(by_name.find(name))
        elif move == "rate":
            session = Session.objects.get(pk=removal.sessions_of(by_name.find(name))[0])
            Rating.objects.get_or_create(session=session, rater=admin_user, answers={})
        else:
            final[name] = version(name) if move == "correct" else final[name]
            given, report = Rating.objects.count(), final[name]()
            assert Rating.objects.count() == given
            assert move == "correct" or counts(report) == (0, 0, report.good, 0)
    after_history = (snapshot(), rate())
    assert verify(lambda *_: None).problems == []
    for each in Import.objects.all():
        removal.remove(each, with_ratings=True)
    assert (Session.objects.count(), Task.objects.count()) == (0, 0)
    for once in final.values():
        once()
    assert (snapshot(), rate()) == after_history
