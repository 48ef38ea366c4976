"""The pages and the API of scanners."""

import csv
import json

import pytest
from django.test import Client

from evaluations.accounts import tokens
from evaluations.exports.judgements import visible_judgements
from evaluations.exports.selection import Selection
from evaluations.exports.writer import write_export
from evaluations.imports.batch import Options
from evaluations.imports.importing import at_path, run_import
from evaluations.models import Finding, Scan, Scanner, Session, Study, Tag, TagProposal
from evaluations.scanners import editing
from evaluations.scanners.errors import ScannerRefusedError
from evaluations.visibility.access import OPERATOR, find_viewer
from tests.support.fake_openai import Status
from tests.support.scanning import NO, YES, said, tags_said


@pytest.fixture
def api(admin_user):
    client = Client(headers={"authorization": f"Bearer {tokens.create_token(admin_user, 'a')}"})

    def call(method, path, status=200, **body):
        sent = {} if method == "get" else {"data": body, "content_type": "application/json"}
        response = getattr(client, method)(f"/api/v1/{path}", **sent)
        assert response.status_code == status, response.content
        return response.content and response.json()

    return call


@pytest.mark.slow
def test_a_researcher_makes_a_scanner_sees_its_cost_and_reads_plain_answers(scan_lab, admin_client):
    scan_lab.plant(4)
    form = {"name": "a b", "question": "Stuck?", "model": "reader", "screens": "none"}
    assert "letters, digits" in admin_client.post("/scanners/new/", form).context["error"]
    cost = admin_client.post("/scanners/new/", form | {"name": "stuck"})["Location"] + "?agent=beta"
    page = admin_client.get(cost)
    assert (len(page.context["quote"].sessions), Scan.objects.count()) == (2, 0)
    agreed = {"version": page.context["quote"].version, "cost": page.context["budget"]["value"]}
    for address, sent in (
        (cost, agreed | {"version": "older"}),
        (cost, agreed | {"cost": "much"}),
        (cost + "&sample=-1", agreed),
        (cost + "&study=nowhere", agreed),
    ):
        assert admin_client.post(address, sent).status_code == 400
    home = admin_client.post(cost, agreed)["Location"]
    assert "scanning already" in admin_client.post(cost, agreed).context["error"]
    admin_client.post(f"/scanners/scans/{Scan.objects.get().pk}/stop/")
    assert f'href="{cost}">Resume' in admin_client.get(home).text
    admin_client.post(cost, agreed)
    scan_lab.fake.queue(said(explanation="=cmd() <script>alert(1)</script>"), NO)
    scan_lab.work(Scan.objects.first())

    text = admin_client.get(home).text
    assert ("<script>alert" in text, "&lt;script&gt;alert" in text) == (False, True)
    assert all(words in text for words in ("Model-labelled", "Unchecked", "/replay/?step=2"))
    rows = list(csv.DictReader(admin_client.get(f"{home}answers.csv").text.splitlines()))
    assert {row["explanation"][:5] for row in rows} == {"'=cmd", "It do"}
    assert {row["labelled_by"] for row in rows} == {"model"}
    assert "1 yes</strong>, 1 no" in admin_client.get("/scanners/").text
    text = admin_client.post(f"{home}change/", form | {"question": "Lost?"}, follow=True).text
    assert ("are set aside" in text, "alert(1)" in text) == (True, False)
    admin_client.post(f"{home}delete/")
    assert admin_client.get(home).status_code == 404


@pytest.mark.slow
def test_a_script_does_the_same(scan_lab, api):
    scan_lab.plant(2)
    asked = {"name": "stuck", "question": "Stuck?", "model": "reader", "screens": "none"}
    assert not api("post", "scanners", 201, **asked)["accuracy"]["checked"]
    assert "already" in api("post", "scanners", 400, **asked)["detail"]
    api("post", "scanners/stuck/cost", 422, sample=2)
    scope = {"sample": 2}
    assert api("post", "scanners/stuck/cost", scope=scope)["traces"] == 2
    assert "Give a budget" in api("post", "scanners/stuck/scans", 400, scope=scope)["detail"]
    scan = api("post", "scanners/stuck/scans", 202, scope=scope, budget_cost=1)
    scan_lab.fake.queue(YES, NO, tags_said("loops", "lazy"))
    scan_lab.work(Scan(pk=scan["id"]))
    assert api("post", f"scans/{scan['id']}/stop")["state"] == "finished"
    (answer,) = api("get", "scanners/stuck/answers?answer=yes")["items"]
    assert (answer["steps"], answer["labelled_by"]) == ([2], "model")
    assert api("patch", "scanners/stuck", question="Other?")["answers"]["yes"] == 0
    api("delete", "scanners/stuck", 204)

    assert api("post", "tag-proposals/cost", model="reader")["expected"]["cost"] > 0
    scan_lab.work(Scan(pk=api("post", "tag-proposals", 202, model="reader", budget_cost=1)["id"]))
    loops, lazy = (each["id"] for each in api("get", "tag-proposals")["items"])
    made = api("post", f"tag-proposals/{loops}/accept", name="In circles", scanner=True)
    assert (made["tag"], made["scanner"]) == ("In circles", "in-circles")
    assert api("post", f"tag-proposals/{lazy}/drop")["state"] == "dropped"
    assert [each["name"] for each in api("get", "scanners")["items"]] == ["in-circles", "loops"]


def test_a_researcher_who_rates_blind_learns_nothing(scan_lab, admin_client, admin_user, api):
    study = scan_lab.plant(2).study
    scan = scan_lab.scan(YES, sample=1, agents=["beta"], outcomes=["failed"])
    scan_lab.propose(tags_said("telltale"))
    home, decision = f"/scanners/{scan_lab.scanner.pk}/", {"decision": "accept"}
    decision["proposal"] = TagProposal.objects.get().pk
    pages = (home, f"{home}answers.csv", f"{home}scan/", "/scanners/proposals/")

    def seen():
        texts = [admin_client.get(page).text for page in pages]
        paths = ("scanners", "scanners/loops/answers", f"scans/{scan.pk}", "tag-proposals")
        texts += [str(api("get", path)) for path in paths]
        return [any(w in text for w in ("beta", "It shows", "telltale")) for text in texts]

    assert all(seen())
    Study.objects.update(state="running", blind=True)
    study.enrolments.create(rater=admin_user)
    assert not any(seen())
    assert admin_client.post("/scanners/proposals/", decision).status_code == 400
    assert (Tag.objects.count(), Scanner.objects.count()) == (0, 1)


@pytest.mark.slow
def test_findings_count_a_scanner_among_what_it_answered_and_say_if_it_is_checked(
    scan_lab, admin_client
):
    first, *_ = scan_lab.plant(6).sessions
    scan_lab.scan(YES, NO, Status(500), agents=["beta"])
    Finding.objects.create(session_id=first, source="scanner", name="foreign")
    page = admin_client.get("/findings/")
    causes = {each.name: each for each in page.context["counts"].causes}
    bars = causes["loops"].bars
    assert (causes["loops"].trials, causes["loops"].of) == (1, 2)
    assert {bar.of for bar in bars if "alpha" in bar.agent} == {0}
    for words in ("Not scanned", "Unchecked: it is tied to no tag.", "findings were imported"):
        assert words in page.text
    assert causes["loops"].as_json()["accuracy"]["checked"] is False
    with pytest.raises(ScannerRefusedError, match="Imported findings"):
        editing.create("foreign", "Why?", "reader")


@pytest.mark.slow
def test_an_export_tells_a_no_from_a_failed_call_and_from_never_asked(scan_lab, tmp_path):
    scan_lab.plant(4)
    scan_lab.scan(YES, NO, Status(500), sample=3)
    write_export("jsonl", Selection(), tmp_path / "jsonl")
    lines = map(json.loads, (tmp_path / "jsonl/sessions.jsonl").read_text().splitlines())
    given = sorted([each["answer"] for each in line["scanner_answers"]] for line in lines)
    assert given == [[], ["failed"], ["no"], ["yes"]]
    write_export("csv", Selection(), tmp_path / "csv")
    rows = csv.DictReader((tmp_path / "csv/scanner_answers.csv").read_text().splitlines())
    assert {(row["answer"], row["steps"], row["made_by"]) for row in rows} == {
        ("yes", "2", "model"),
        ("no", "", "model"),
        ("failed", "", "model"),
    }
    session = Session.objects.get(scan_answers__state="no")
    session.rater = scan_lab.planted.raters[0]
    session.save()
    own = visible_judgements(session, find_viewer(session.id, session.rater))
    assert (own.scanner_answers, len(visible_judgements(session, OPERATOR).scanner_answers)) == (
        [],
        1,
    )


@pytest.mark.slow
def test_an_export_names_the_model_and_its_import_brings_no_old_answer_back(scan_lab, tmp_path):
    scan_lab.plant(1)
    scan_lab.scan(YES)
    write_export("jsonl", Selection(), out := tmp_path / "export")
    (finding,) = json.loads((out / "sessions.jsonl").read_text())["findings"]
    assert finding["made_by"] == "model"
    assert finding["description"] == "Asked of chat:reader-8b: Did it go in circles?"
    editing.change(scan_lab.scanner, question="Other?")
    Session.objects.all().delete()
    run_import(at_path(out), Options())
    assert (Session.objects.count(), Finding.objects.count()) == (1, 0)
