import json
import zipfile

import jsonschema
import pytest

from evaluations.exports.jsonl import export_zip
from evaluations.exports.record import SessionRecord, schema_text
from evaluations.models import Session, Study
from evaluations.protocol.events import parse_event
from evaluations.protocol.policy import Policy
from evaluations.store import traces
from evaluations.visibility.access import Viewer
from tests.support.sessions import recorded
from tests.support.sessions.played import Stage, click, lines_of, person, rows_of


def test_the_published_schema_is_current(pytestconfig):
    published = pytestconfig.rootpath / "docs/sessions.schema.json"
    is_current = published.read_text() == schema_text()
    assert is_current, "Run: python -m codegen"


def test_every_line_fits_the_schema_beside_it_and_a_damaged_one_does_not(lab, export):
    files = recorded.delivered({"a.txt": b"a"})
    recorded.record(person(), [*recorded.working(2), files, *recorded.failed_check()])
    out = export("jsonl")
    validator = jsonschema.Draft202012Validator(
        json.loads((out / "sessions.schema.json").read_text())
    )
    lines = lines_of(out)
    assert len(lines) == 7
    for line in lines:
        validator.validate(line)
        assert list(line) == list(SessionRecord.model_fields)
        SessionRecord.model_validate(line)
    line = lines[5]
    nameless = {name: value for name, value in line["events"][0].items() if name != "kind"}
    for damage in ({"outcome": "won"}, {"events": [nameless]}, {"rater": "Rosa"}, {"new": 1}):
        assert not validator.is_valid(line | damage)
    assert {path.parent.name for path in out.glob("*/*")} == {
        "images",
        "motion",
        "evidence",
        "deliverables",
    }


def test_a_line_holds_the_whole_trace_and_all_that_was_said_of_it(lab, export):
    lines = {line["session"]: line for line in lines_of(export("jsonl"))}
    for session, line in lines.items():
        assert list(map(parse_event, line["events"])) == list(traces.read_events(session))
    failed, rival = lines[lab.failed], lines[lab.rival]
    assert (failed["split"], failed["user_kind"], rival["user_kind"]) == ("test", "rater", "script")
    assert failed["task_details"].items() >= {"domain": "writer", "pack_version": 1}.items()
    assert failed["study_details"]["instructions"] == "Be fair."
    assert [each["key"] for each in failed["study_details"]["rubric"]][:1] == ["success"]
    [comparison] = failed["comparisons"]
    assert rival["comparisons"] == [comparison]
    assert (comparison["left"], comparison["choice"]) == (lab.failed, "right")
    authors = (failed["rater"], comparison["rater"], failed["known_answer_by"])
    assert failed["made_by"] == {
        "agent": "model",
        "script": "script",
        "system": "system",
        **dict.fromkeys(authors, "person"),
    }
    assert lines[lab.scripted]["made_by"]["agent"] == "script"
    assert lines[lab.guarded]["triggers"] == ["agent_asks"]


def test_a_session_that_needs_a_review_keeps_its_ratings(export):
    Stage(policy=Policy(review=True)).step(click(1)).end().rate()
    [line] = lines_of(export("jsonl"))
    assert (line["review"], len(line["ratings"])) == ("due", 1)


def test_practice_is_marked_here_and_left_out_of_the_other_formats(export):
    study = Study.objects.create(name="pilot")
    practice = Stage(study=study).end()
    work = study.assignments.create(kind="practice", task=practice.task)
    Session.objects.update(assignment=work)
    practice.rewind(1, shade=0).command("resume").end()
    assert [line["practice"] for line in lines_of(export("jsonl"))] == [True, True]
    assert not rows_of(export("parquet"))
    assert rows_of(export("parquet", sessions=[practice.row.id]))


@pytest.mark.parametrize("blind", [False, True])
def test_a_raters_download_tells_nothing_new_of_the_task_or_of_others(lab, blind):
    session = Session.objects.get(id=lab.failed)
    rater = Viewer(False, drives=True, has_rated=True, blind=blind, user_id=session.rater_id)
    with export_zip(session, rater) as file:
        line = json.loads(zipfile.ZipFile(file).read("sessions.jsonl"))
    assert not line.keys() & {"task_details", "study_details", "triggers"}
    assert (line["comparisons"], line["known_answer_by"]) == ([], None)
    assert ("agent" in line["made_by"]) != blind
    assert list(line["made_by"].values()).count("person") == 1
