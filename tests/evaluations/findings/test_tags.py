import csv
import json

import pytest
from django.contrib.auth.models import User

from benchmarks.scripted_traces import Script
from evaluations.exports.selection import Selection
from evaluations.exports.writer import write_export
from evaluations.findings import listing, tags
from evaluations.findings.tags import TagRefusedError
from evaluations.imports import labels, removal
from evaluations.models import Finding, Import, Scanner, Session, Study, Tag, TagReview
from evaluations.store import traces
from evaluations.studies import purging, withdrawal
from tests.support.findings import looping, places
from tests.support.import_samples import run
from tests.support.pack_samples import write_folder
from tests.support.studies import launched_study


@pytest.fixture
def ann(db):
    return User.objects.create(username="ann", is_staff=True)


def tagged(session):
    found = listing.of_session(session)["findings"]
    return [
        (each["name"], each["step"], each["note"]) for each in found if each["source"] != "flag"
    ]


def exported(folder, name="jsonl"):
    write_export(name, Selection(), folder)
    return folder


def test_a_tag_follows_a_new_name_and_a_merge_and_goes_only_by_consent(ann):
    session, slow, lost = looping(), tags.create("Slow"), tags.create("lost")
    tags.put(session, slow, ann, 2, "first")
    tags.put(session, slow, ann, 2, "again")
    tags.put(session, lost, ann, 2, "other")
    tags.put(session, lost, ann)
    # Its new name is a flag's, which must stay as it is through all that follows.
    tags.edit(slow, " loop ", "")
    Scanner.objects.create(name="lost", question="Is it lost?", tag=lost)
    tags.merge(lost, slow)
    assert Scanner.objects.get().tag == slow
    assert tagged(session) == [("loop", 2, "again\nother"), ("loop", None, "")]
    with pytest.raises(TagRefusedError, match="has just been deleted or merged"):
        tags.put(session, lost, ann)
    with pytest.raises(TagRefusedError, match="has 2 uses"):
        tags.delete(slow, with_uses=1)
    tags.delete(slow, with_uses=2)
    assert places(session) == {("flag", "loop", 2), ("flag", "false_done", 5)}
    assert not Tag.objects.exists()


def test_bad_tags_are_refused_with_their_cause(ann):
    session, tag, other = looping(), tags.create("Étrange"), tags.create("other")
    for change, cause in (
        (lambda: tags.create("étrange "), "already"),
        (lambda: tags.edit(other, "ÉTRANGE", ""), "already"),
        (lambda: tags.create(" "), "1 to 100"),
        (lambda: tags.create("a\0"), "printable"),
        (lambda: tags.merge(tag, tag), "itself"),
        (lambda: tags.put(session, tag, ann, 6), "no step 6: it has 5 steps"),
        (lambda: tags.put(session, tag, ann, 0), "no step 0"),
        (lambda: tags.put(session, tag, ann, 1, "x" * 2001), "at most 2,000"),
        (lambda: tags.put(Session(stage="working"), tag, ann), "not ended"),
    ):
        with pytest.raises(TagRefusedError, match=cause):
            change()
    assert tagged(session) == []


def test_findings_leave_with_a_withdrawn_raters_work(ann, tmp_path):
    study, _ = launched_study(raters=[ann])
    own, others, tag = looping(ann), looping(), tags.create("slow")
    Session.objects.update(study=study)
    colleague = User.objects.create(username="bo")
    for session in Session.objects.all():
        tags.put(session, tag, ann, 1, "Ann's")
        tags.put(session, tag, colleague, 2, "Bo's")
        tags.mark_reviewed(session, ann)
    withdrawal.withdraw(place := study.enrolments.get())
    assert (tagged(own), tagged(others)) == ([], [("slow", 2, "Bo's")])
    assert (tags.uses(), listing.of_session(others)["reviewed"]) == ({"slow": 1}, False)
    line = json.loads((exported(tmp_path / "out") / "sessions.jsonl").read_text())
    assert ("Ann's" not in json.dumps(line), line["tag_reviews"]) == (True, [])
    assert purging.purge(place)
    assert set(Finding.objects.values_list("session", "author")) == {
        (others.id, None),
        (others.id, colleague.pk),
    }
    assert not TagReview.objects.exists()


def test_findings_come_back_from_an_export_once_and_leave_when_retracted(ann, bring, tmp_path):
    session = looping()
    tags.put(session, tags.create("slow", "It dawdles."), ann, 3, "=here")
    tags.mark_reviewed(session, ann)
    session.findings.create(source="scanner", name="stuck", step=2, seq=9, note="It is stuck.")
    with (exported(tmp_path / "csv", "csv") / "findings.csv").open(encoding="utf-8-sig") as file:
        rows = {each["name"]: (each["made_by"], each["step"]) for each in csv.DictReader(file)}
    assert rows == {
        "loop": ("system", "2"),
        "stuck": ("model", "2"),
        "slow": ("person", "3"),
        "false_done": ("system", "5"),
    }
    file = exported(tmp_path / "out") / "sessions.jsonl"
    line, before = json.loads(file.read_text()), places(session)
    for model in (Session, Tag, Study, User):
        model.objects.all().delete()

    bring(file.parent)
    session = Session.objects.get()
    assert places(session) == before
    again = json.loads((exported(tmp_path / "again") / "sessions.jsonl").read_text())
    assert (again["findings"], again["tag_reviews"]) == (line["findings"], line["tag_reviews"])

    tags.edit(Tag.objects.get(), "sluggish", "")
    bring(file.parent)
    assert tagged(session) == [("stuck", 2, "It is stuck."), ("sluggish", 3, "=here")]
    file.write_text(json.dumps(line | {"findings": [], "tag_reviews": []}))
    bring(file.parent)
    assert (tagged(session), TagReview.objects.count()) == ([("stuck", 2, "It is stuck.")], 0)

    astray = [each | {"step": 6} for each in line["findings"]]
    file.write_text(json.dumps(line | {"findings": astray}))
    assert "a step that the trace lacks" in str(vars(bring(file.parent)))


def test_a_tag_follows_its_step_in_a_corrected_import_and_outlives_the_import(ann, bring, tmp_path):
    first, second, third = (f"pyautogui.click({n}00, 5)" for n in (1, 2, 3))
    bring(write_folder(tmp_path / "results", run(actions=[first, second, third])))
    session = Session.objects.get()
    tags.put(session, tag := tags.create("slow"), ann, 1, "gone")
    tags.put(session, tag, ann, 3, "moved")
    marks = labels.marks_of([session.id])[session.id]
    corrected = Script("screen").click(200, 5).click(300, 5).stamped()
    session.events.all().delete()
    traces.insert(session.id, corrected)
    assert labels.move(session.id, marks) == 1
    assert tagged(session) == [("slow", 2, "moved"), ("slow", None, "gone")]
    assert removal.remove(Import.objects.get()).judged == {session.id}
