import html
import re
from urllib.parse import quote

import pytest

from evaluations.analysis.report import SECTIONS
from evaluations.models import Enrolment, Rating, Study
from tests.support.sessions.result_rows import ran

HOSTILE = "a&b=c#<script>alert(1)</script>"


@pytest.fixture
def sessions(people):
    return [
        ran(key, outcome, agent=agent, user_kind=kind, steps=4, rejections=1)
        for key, outcome in (("x", True), ("y", False), ("z", "error"))
        for agent in ("alpha", HOSTILE)
        for kind in ("rater", "model")
    ]


@pytest.mark.parametrize("path", ["", "success.csv", "success/1/?row=All+together"])
def test_results_are_for_researchers(visit, sessions, path):
    statuses = [
        visit(name).get(f"/results/{path}").status_code
        for name in ("anonymous", "rater", "researcher")
    ]
    assert statuses == [302, 403, 200]


@pytest.mark.parametrize("rows", ["first", pytest.param("all", marks=pytest.mark.slow)])
def test_every_number_opens_its_sessions_and_every_table_copies(visit, sessions, rows):
    client, opened, columns = visit("researcher"), {}, set()
    for section in SECTIONS:
        page = client.get("/results/", {"section": section}).text
        assert "<script>alert" not in page
        for link in map(html.unescape, re.findall(r'href="(/results/[\w-]+[/.][^"]+)"', page)):
            column = link.partition("?")[0]
            if rows == "all" or column not in columns or column == "/results/success/3/":
                opened[link] = response = client.get(link)
                assert response.status_code == 200, link
            columns.add(column)
    misses = opened[f"/results/success/3/?&row={quote('alpha · with a rater')}"].context["page"]
    assert {fact.id for fact in misses} == {
        s.id for s in sessions if (s.agent, s.user_kind) == ("alpha", "rater") and not s.score
    }
    assert {link.split("/")[2].split(".")[0] for link in opened} >= {
        *(
            "success",
            "causes",
            "paper",
            "budget",
            "costs",
            "collaboration",
            "paired",
            "gap",
            "order",
        )
    }


@pytest.mark.parametrize(
    "path", ["?by=x", "?section=x", "x.csv", "success.x", "success/99/?row=alpha", "success/1/"]
)
def test_what_does_not_exist_is_not_found(visit, sessions, path):
    assert visit("researcher").get(f"/results/{path}").status_code == 404


@pytest.mark.parametrize("section", SECTIONS)
def test_the_number_of_queries_does_not_grow(
    visit, people, sessions, section, django_assert_max_num_queries
):
    client = visit("researcher")
    for key in range(40):
        session = ran(str(key), True, agent=f"agent {key % 5}")
        Rating.objects.create(session=session, rater=people["rater"], answers={"success": "yes"})
    with django_assert_max_num_queries(24):
        assert client.get("/results/", {"section": section}).status_code == 200


def test_a_researcher_who_rates_learns_nothing_here(visit, people):
    study = Study.objects.create(name="blind", state="running")
    ran("x", True, agent="Falcon", study=study)
    ran("y", True, agent="Heron", rater=people["researcher"])
    client = visit("researcher")
    assert "Falcon" in client.get("/results/").text
    Enrolment.objects.create(study=study, rater=people["researcher"])
    page = client.get("/results/").text
    assert "2 sessions are left out" in page
    assert not re.search("Falcon|Heron", page)


def test_a_session_that_a_researcher_has_claimed_to_review_is_left_out_until_then(visit, people):
    study = Study.objects.create(name="open", state="running", blind=False)
    session, client = ran("x", True, agent="Falcon", study=study), visit("researcher")
    work = {"task": session.task, "subject": session, "rater": people["researcher"]}
    study.assignments.create(kind="review", status="claimed", **work)
    assert "Falcon" not in client.get("/results/").text
    study.assignments.update(status="done")
    assert "Falcon" in client.get("/results/").text


def test_the_results_of_one_study_have_its_header(visit):
    for name in ("one", "two"):
        ran("x", True, study=Study.objects.create(name=name, state="closed"))
    pages = (
        visit("researcher").get(f"/results/?{q}") for q in ("study=one", "study=one&study=two")
    )
    assert [re.findall("<h1>(.*)</h1>", page.text) for page in pages] == [["one"], ["Results"]]
