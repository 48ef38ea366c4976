import csv
import html
import io
import re
import sys
from urllib.parse import urlencode

import pytest
from click.testing import CliRunner
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from deskcraft.cli.report import report as command
from evaluations.analysis.report import TABLES, report
from evaluations.analysis.table_text import as_csv, as_latex, as_markdown, as_text
from evaluations.analysis.trial_groups import Results, Scope
from evaluations.exports.selection import Selection
from evaluations.models import Comparison, Enrolment, Event, KnownAnswer, Session, Study
from evaluations.protocol import events as ev
from evaluations.protocol.setups import Setup
from evaluations.ratings.rubric import DEFAULT
from evaluations.store import traces
from evaluations.visibility.access import viewer_of, visible_sessions
from evaluations.visibility.rating_status import sees_others, with_ratings_kept_from
from tests.support.sessions.result_rows import ran

pytestmark = pytest.mark.django_db
HOSTILE = '=1+1 <script>alert(1)</script> & "so" | 100%'
SAID = "/results/?section=said"
WORK = "How was it to work with?"


def rate(session, name, *, labels=(), first_mistake=None, **answers):
    rater, _ = User.objects.get_or_create(username=name)
    labels = [dict(zip(("seq", "on", "label"), each, strict=True)) for each in labels]
    session.ratings.create(rater=rater, answers=answers, labels=labels, first_mistake=first_mistake)
    return session


def with_steps(session):
    """The steps 7, 8 and 9 have the seqs 10, 20 and 30."""
    for number in (7, 8, 9):
        step = ev.StepTaken(seq=10 * (number - 6), number=number, message='"number":1' * 99)
        Event.objects.create(session=session, seq=step.seq, kind="step", body=traces.to_text(step))
    return session


def table(key, **scope):
    return TABLES[key](Results(Scope(**scope)), "agent")


def texts(key, **scope):
    return {name: [cell.text for cell in cells] for name, cells in table(key, **scope).rows.items()}


def questions():
    return report(Results(Scope()), "agent")["questions"]


def links(page, start="/results/"):
    return {html.unescape(each) for each in re.findall(rf'href="({start}[^"]+)"', page)}


def test_five_for_one_agent_and_one_for_the_other_is_on_the_first_page(visit):
    rate(ran("a", True), "ann", success="yes", collaboration=5)
    rate(ran("a", True, agent="beta"), "ann", success="yes", collaboration=1)
    first, said = (visit("researcher").get(path).text for path in ("/results/", SAID))
    for page in (first, said):
        assert re.search(r"(?s)alpha<.*?>5\.00<.*?beta<.*?>1\.00<", page)
        assert "one rater, so no interval" in page
    assert said.index("5 · Very good: 100%") < said.index("1 · Very poor: 100%")
    assert texts("differences")["collaboration: alpha against beta: Mean"] == ["+4.00", "2"]


def test_only_the_ratings_that_count_do(visit):
    study = Study.objects.create(name="s")
    root = rate(ran("a", True, study=study), "ann", collaboration=5)
    rate(ran("b", True, assisted=True), "ann", collaboration=2)
    rate(ran("c", "error", blame="task", steps=3), "ann", collaboration=2)
    practice = study.assignments.create(kind="practice", task=root.task)
    for columns in (
        {"parent": root},
        {"off_brief": True},
        {"withdrawn": True},
        {"for_audit": True},
        {"assignment": practice},
        {"user_kind": "human"},
        {"trial": root.trial},
    ):
        rate(ran("a", True, **columns), "ann", collaboration=1)
    rate(ran("d", "error", blame="provider"), "ann", collaboration=1)
    rate(root, "gone", collaboration=1, comment="Secret")
    gone = User.objects.get(username="gone")
    Enrolment.objects.create(study=study, rater=gone, withdrawn_at=timezone.now())
    root.rating_drafts.create(rater=gone, content={"answers": {"collaboration": 1}})
    root.rulings.create(researcher=gone, answers={"collaboration": 1}, reason="So.")
    rate(root, "importer", collaboration="five")
    assert texts("answers")["collaboration: alpha: Mean"] == ["3.00", "3", "1"]
    page = visit("researcher").get(SAID).text
    assert "Left out: 5 ratings" in page
    assert "Secret" not in page


def test_a_known_answer_item_counts_once_however_many_review_it():
    known = ran("a", True)
    for name in "abcdefgh":
        rate(known, name, collaboration=5)
    KnownAnswer.objects.create(
        session=known, researcher=User.objects.first(), answers={"collaboration": 1}
    )
    rate(ran("b", True), "a", collaboration=1)
    found = texts("answers")
    assert found["collaboration: alpha: Mean"][:2] == ["3.00", "9"]
    assert found["collaboration: alpha: 5 · Very good"][:2] == ["50.0%", "8"]


def test_studies_share_a_question_only_if_it_is_the_same():
    usual = DEFAULT[1].model_dump()
    rubrics = {
        "same": [usual | {"optional": True}],
        "flipped": [usual | {"options": usual["options"][::-1]}],
        "worded": [usual | {"prompt": "Was it rude?"}, usual | {"key": "again"}],
    }
    rate(ran("a", True), "ann", collaboration=5)
    for answer, (name, rubric) in enumerate(rubrics.items(), 1):
        study = Study.objects.create(name=name, rubric=rubric)
        rate(ran("a", True, study=study), "ann", collaboration=answer, again=4)
    found = table("ratings")
    assert dict(zip(found.columns[1:], texts("ratings")["alpha"], strict=True)) == {
        f"{WORK} (collaboration, no study, same) Mean, 1 to 5": "3.00",
        f"{WORK} (collaboration, flipped) Mean, 1 to 5": "2.00",
        "Was it rude? Mean, 1 to 5": "3.00",
        f"{WORK} (again) Mean, 1 to 5": "4.00",
    }
    assert len(table("answers").rows) == 4 * 6
    assert table("ratings", studies=["flipped"]).columns[1:] == (f"{WORK} Mean, 1 to 5",)


def test_every_kind_of_question_is_in_the_json():
    rubric = [
        {"key": "safe", "prompt": "Safe?", "kind": "yes_no"},
        {"key": "fault", "prompt": "What?", "kind": "choice", "options": ["Slow", "Lost", "Rude"]},
        {"key": "ease", "prompt": "Easy?", "kind": "scale", "options": list("123")},
        {"key": "why", "prompt": "Why?", "kind": "text"},
    ]
    study = Study.objects.create(name="s", rubric=rubric)
    for task in "abcd":
        one, other = (ran(task, True, agent, study=study) for agent in ("alpha", "beta"))
        for name in ("ann", "bo"):
            rate(one, name, safe="yes", fault="lost", ease=3, why="")
            rate(
                other, name, safe="no" if task < "d" else "yes", fault="lost", ease=1 + (task < "c")
            )
    rate(ran("e", True, study=study), "ann", fault="rude", why="Because.")
    safe, fault, ease, why = questions()
    assert [(each["answer"], each["value"]) for each in safe["differences"]] == [("yes", 0.75)]
    assert [each["value"] for each in fault["agents"][0]["shares"]] == [0, 0.8, 0.2]
    assert [each["answer"] for each in fault["differences"]] == ["lost", "rude"]
    assert fault["agents"][0]["mean"] is None
    assert table("ratings").columns[2] == "What? “Lost”"
    mean = ease["agents"][1]["mean"]
    assert [mean[name] for name in ("value", "count", "ratings", "raters")] == [1.5, 4, 8, 2]
    assert 1 < mean["interval"][0] < 1.5 < mean["interval"][1] < 3
    assert ease["alpha"]["interval"][0] < ease["alpha"]["value"] == 1
    assert [each["text"] for each in why["agents"][0]["comments"]] == ["Because."]


def test_a_difference_is_over_common_tasks_and_like_conditions():
    for task, agent, answer in (
        *(("a", "alpha", 5), ("a", "alpha", 3), ("a", "beta", 1)),
        *(("b", "alpha", 2), ("b", "beta", 3), ("only alpha", "alpha", 1)),
    ):
        rate(ran(task, True, agent), "ann", collaboration=answer)
    unlike = Setup("gamma", (), (("user", "model"),))
    rate(ran("a", True, "gamma", setup=unlike), "ann", collaboration=1)
    assert list(texts("differences").values()) == [["+1.00", "5"]]


def test_labels_mistakes_and_comments_open_their_step(visit):
    labels = [(10, "step", "right"), (21, "question", "not_needed"), (30, "step", "wrong")]
    session = with_steps(ran("a", False))
    rate(session, "ann", labels=labels, first_mistake=30, comment="Lost.")
    rate(ran("a", True, agent="beta"), "ann", collaboration=3)
    assert texts("labels") == {
        "alpha": ["1", "1", "1", "1", "1", "9", "1"],
        "beta": ["1", "0", "0", "0", "0", "–", "0"],
    }
    listed = table("moments")
    assert [(listed.names[row][-1], cells[0].text) for row, cells in listed.rows.items()] == [
        *(("Right", "7"), ("Not needed", "8"), ("First mistake", "9"), ("Wrong", "9"))
    ]
    client, replay = visit("researcher"), f"/sessions/{session.id}/replay/"
    assert links(client.get(SAID).text, "/sessions/") == {f"{replay}?step={n}" for n in (8, 9)}
    behind = client.get("/results/labels/2/?row=alpha").text
    in_list = urlencode({"list": "/results/labels/2/?row=alpha"})
    steps = ("", "step=7&", "step=8&", "step=9&")
    assert links(behind, "/sessions/") == {f"{replay}?{step}{in_list}" for step in steps}


def test_each_number_opens_its_own_sessions_and_text_stays_text(visit):
    rubric = [
        {"key": "kind", "prompt": HOSTILE, "kind": "choice", "options": [HOSTILE, "007"]},
        {"key": "why", "prompt": HOSTILE, "kind": "text"},
    ]
    study = Study.objects.create(name="s", rubric=rubric)
    one, other = ran("a", True, HOSTILE, study=study), ran("b", True, HOSTILE, study=study)
    rate(one, HOSTILE, kind=HOSTILE.lower(), why=HOSTILE)
    rate(other, "ann", kind="007", why="1,5")
    rate(rate(ran("a", True, study=study), "ann", kind="007"), "bo", kind=HOSTILE.lower())
    rate(other, "bo", kind="007")
    client, opened = visit("researcher"), []
    pages = [client.get(path) for path in (SAID, "/results/?table=comments")]
    for link in links(pages[0].text):
        pages.append(response := client.get(link))
        opened.append((response.context["row"], {each.id for each in response.context["page"]}))
    assert (f"{HOSTILE} (kind) / {HOSTILE} / 007", {other.id}) in opened
    assert not any("<script>alert" in page.text for page in pages)

    _, *rows = csv.reader(io.StringIO(as_csv(table("comments"))))
    assert sorted(row[-1] for row in rows) == [f"'{HOSTILE}", "1,5"]
    _, *rows = csv.reader(io.StringIO(written := as_csv(table("answers"))))
    assert rows[0][:3] == [f"'{HOSTILE} (kind)", f"'{HOSTILE}", f"'{HOSTILE}"]
    assert '"007"' in written
    assert r"\<script\>" in as_markdown(table("comments"))
    assert as_latex(table("answers")).startswith(r"\begin{tabular}{lllrrr}")
    assert as_text(table("answers")).count("(kind)") == 1


def test_two_agents_get_their_preferences_in_place_of_a_ranking(visit):
    study = Study.objects.create(name="s")
    for task, choice in zip("abcd", ("right", "right", "tie", "left"), strict=True):
        left, right = ran(task, True, agent="beta"), ran(task, True)
        Comparison.objects.create(
            assignment=study.assignments.create(kind="comparison", task=left.task),
            rater=User.objects.create(username=task),
            left=left,
            right=right,
            choice=choice,
            comment=f"On {task}.",
        )
    assert texts("preferences") == {"alpha against beta": ["62.5%", "2", "1", "1", "0"]}
    client = visit("researcher")
    page = client.get("/results/?section=rivals").text
    assert 'id="preferences"' in page
    assert 'id="ranking"' not in page
    assert 'id="ranking"' in client.get("/results/?table=ranking").text
    behind = client.get("/results/preferences/3/", {"row": "alpha against beta"}).text
    assert re.findall(r"On \w\.", behind) == ["On d."] * 2
    assert re.findall(r"(Lost to|Preferred to) <[^>]+>(\w+)", behind) == [
        *(("Lost to", "beta"), ("Preferred to", "alpha"))
    ]


def test_a_table_that_adds_nothing_is_hidden_until_it_does(visit, monkeypatch):
    monkeypatch.setattr(sys.modules[command.callback.__module__], "open_home", lambda: None)

    def shown():
        paths = ("/results/", "/results/?section=effort")
        pages = "".join(visit("researcher").get(path).text for path in paths)
        return set(re.findall(r'class="card result" id="([\w-]+)"', pages))

    ran("a", False, steps=3)
    assert shown() == {"success", "costs"}
    in_json = {each["key"]: each for each in report(Results(Scope()), "agent")["tables"]}
    assert in_json["pass-any"]["rows"]
    printed = (CliRunner().invoke(command, args).output for args in ([], ["--table", "pass-any"]))
    assert ["pass@k" in each for each in printed] == [False, True]
    ran("a", True, steps=3)
    ran("b", True, task={"domain": "chrome", "interactive": True})
    assert shown() == {
        *("success", "costs", "agents", "interactive", "budget", "pass-any", "pass-all")
    }


def test_a_researcher_sees_no_rating_of_a_session_that_they_are_to_judge(visit, people):
    me, sessions = people["researcher"], []
    kinds = (("running", False), ("running", True), ("closed", True))
    studies = [Study.objects.create(name=f"{s}-{b}", state=s, blind=b) for s, b in kinds]
    for study in (*studies, None):
        for duty in ("none", "drives", "reviews", "must", "begun"):
            for has_rated in (False, True):
                rater = me if duty == "drives" else people["rater"]
                must = duty in ("must", "begun")
                session = ran("a", True, study=study, rater=rater, needs_review=must)
                if duty == "reviews" and study:
                    work = {"task": session.task, "subject": session, "status": "claimed"}
                    study.assignments.create(kind="review", rater=me, **work)
                if duty == "begun":
                    rate(session, "other").rating_drafts.create(rater=me, revision=1)
                sessions.append(rate(session, "researcher") if has_rated else session)
    kept = {s for s in visible_sessions(me) if not sees_others(s, viewer_of(s, me))}
    assert set(with_ratings_kept_from(me)) == kept

    Session.objects.exclude(id=(review := sessions[6]).id).delete()
    assert list(Selection().matching(viewer=me)) == [review]
    rate(review, "rater", collaboration=1, comment="Dreadful")
    assert (list(Selection().matching(viewer=me)), Selection().hidden_from(me)) == ([], 1)
    page = visit("researcher").get(SAID).text
    assert "1 rating is left out for you" in page
    assert "Dreadful" not in page + visit("researcher").get("/results/comments.csv").text
    assert "The check passed" not in visit("researcher").get("/results/confusion.csv").text
    rate(review, "researcher", collaboration=5)
    assert "Dreadful" in visit("researcher").get(SAID).text
    assert "The check passed" in visit("researcher").get("/results/confusion.csv").text
    assert list(Selection().matching(viewer=me)) == [review]


def test_the_number_of_queries_does_not_grow(visit):
    client, counts = visit("researcher"), []
    for size in (1, 6):
        for number in range(size):
            study = Study.objects.create(name=f"{size}-{number}")
            session = with_steps(ran(str(number), True, f"agent {number % 3}", study=study))
            said = {"labels": [(20, "step", "wrong")], "first_mistake": 20, "comment": "So."}
            rate(session, str(number), collaboration=3, **said)
        with CaptureQueriesContext(connection) as queries:
            for path in (SAID, "/results/labels/1/?row=agent+0", "/results/moments.csv"):
                assert client.get(path).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]
