import csv
import html
import io
import re
import sys
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner
from django.db import connection
from django.test.utils import CaptureQueriesContext

from deskcraft.cli.report import report
from evaluations.accounts import tokens
from evaluations.analysis.compare.matchup import MatchupRefusedError, matchup_of
from evaluations.analysis.trial_groups import Results, Scope
from evaluations.exports.selection import Selection
from evaluations.exports.writer import write_export
from evaluations.models import Enrolment, Pack, Study, Task
from evaluations.protocol.plan import AgentConfig
from evaluations.protocol.setups import Setup
from frontend.views import compare
from tests.support.sessions.recorded import failed_check, passed_check, record, working
from tests.support.sessions.result_rows import ran

pytestmark = pytest.mark.django_db
HOSTILE = "a&b=c#<script>alert(1)</script>"
OUTCOMES = {"+": True, "-": False, "?": "cancelled"}


def run(agent, day, tasks, model="", user="script", **columns):
    """`tasks` has a word for each task, with a sign for each repeat."""
    setup = Setup(agent, (("model", model),) * bool(model), (("user", user),))
    when = datetime(2026, 1, day, tzinfo=UTC)
    return [
        ran(
            f"t{number}",
            OUTCOMES[sign],
            agent,
            user,
            {"definition": {"instruction": f"Do <b>{number}</b>."}},
            setup=setup,
            created_at=when,
            **columns,
        )
        for number, signs in enumerate(tasks.split(), 1)
        for sign in signs.strip(".")
    ]


def chosen(**scope):
    matchup = matchup_of(Results(Scope(**scope)))
    return matchup and (matchup.a, matchup.b)


def link(page, words):
    return html.unescape(re.search(rf'href="([^"]+)"[^>]*>{re.escape(words)}', page.text)[1])


@pytest.fixture
def token(people):
    return {"authorization": f"Bearer {tokens.create_token(people['researcher'], 'script')}"}


@pytest.fixture
def checkpoints():
    """The older sorts last. Of ten tasks, eight have a result for both."""
    return run("zed", 1, "++- + - + +++ + -- + + +"), run(HOSTILE, 2, "+-- - + ? --- + -- +? . -")


def test_the_newest_version_is_set_against_the_one_before():
    assert chosen() is None
    run("ours", 1, "+ + + + +", "step-900")
    run("theirs", 2, "+ + + + +")
    assert chosen() == ("ours", "theirs")
    run("ours", 3, "+ + + + +", "step-1000")
    pair = ("ours · step-900", "ours · step-1000")
    assert chosen() == pair
    # A baseline that is run again, a session by hand, and other conditions.
    run("ours", 4, "+", "step-900")
    run("noop", 5, "-")
    assert chosen() == pair
    run("lonely", 6, "+ + + + +", user="rater")
    assert chosen() == tuple(f"{label} · with the script" for label in pair)
    assert chosen(users=["script"], b="theirs") == ("ours · step-900", "theirs")
    assert chosen(users=["script"], a="theirs") == ("theirs", "ours · step-1000")


def test_a_name_outlasts_a_change_of_the_filters():
    for user in ("script", "rater"):
        run("ours", 1, "+", "small", user), run("ours", 2, "+", "large", user)
    run("ours", 3, "+ +", "huge")
    named = {"a": "ours · large · with a rater", "b": "ours · small · with a rater"}
    assert chosen(**named, users=["rater"]) == ("ours · large", "ours · small")
    a, b = chosen(**named, pools=["users"])
    assert (a, b) == ("ours · large (users pooled)", "ours · small (users pooled)")
    assert chosen(a=a, b="huge") == (
        "ours · large · with the script",
        "ours · huge · with the script",
    )
    with pytest.raises(MatchupRefusedError, match="not one of the agents"):
        chosen(**named, users=["script"])


def test_the_agents_of_one_study_are_in_the_order_of_their_names():
    study = Study.objects.create(name="both")
    for name, day in (("step-1000", 1), ("step-900", 2)):
        (session,) = run(name, day, "+")
        session.assignment = study.assignments.create(kind="automatic", task=session.task)
        session.save()
    assert chosen() == ("step-900", "step-1000")


@pytest.mark.parametrize(
    ("a", "b", "cause"),
    [
        ("ours", "large", "“ours” could be any of: “ours · large"),
        ("nobody", "", "“nobody” is not one of the agents"),
        ("large", "ours · large", "A and B are both"),
        ("", "theirs", "No other agent has a result on a task of “theirs"),
        ("large", "theirs", "differ in their users as well"),
    ],
)
def test_a_pair_that_cannot_be_compared_is_refused_with_the_cause(visit, token, a, b, cause):
    run("ours", 1, "+", "large"), run("ours", 1, "+", "small"), run("theirs", 1, "+", user="rater")
    with pytest.raises(MatchupRefusedError, match=cause):
        chosen(a=a, b=b)
    client, asked = visit("researcher"), {"a": a, "b": b, "table": "a-passed"}
    page = client.get("/compare/", asked)
    assert (cause in page.text, page.context["view"]) == (True, "grid")
    assert client.get("/results/a-passed.csv", asked).status_code == 404
    assert cause in client.get("/api/v1/report", asked, headers=token).json()["detail"]


def test_the_lists_add_up_to_the_paired_difference(visit, token, checkpoints):
    asked = {"table": ["a-passed", "b-passed"]}
    found = visit("researcher").get("/api/v1/report", asked, headers=token).json()
    tables = {table["key"]: table["rows"] for table in found["tables"]}
    assert "grid" not in tables
    assert [
        (row["name"], *(c["text"] for c in row["cells"][:3])) for row in tables["a-passed"]
    ] == [
        ("made/t5", "Do <b>5</b>.", "3 of 3", "0 of 3"),
        ("made/t2", "Do <b>2</b>.", "Passed", "Failed"),
        ("made/t10", "Do <b>10</b>.", "Passed", "Failed"),
        ("made/t1", "Do <b>1</b>.", "2 of 3", "1 of 3"),
    ]
    assert [row["name"] for row in tables["b-passed"]] == ["made/t3"]
    listed = [row["cells"] for row in tables["a-passed"] + tables["b-passed"]]
    gap = found["compared"]["difference"]
    assert (found["compared"]["a"], gap["count"]) == ("zed", 8)
    assert sum(b["value"] - a["value"] for _, a, b, *_ in listed) / 8 == pytest.approx(gap["value"])
    assert gap["value"] == tables["paired"][0]["cells"][2]["value"]
    outcomes = {str(each.id): each.outcome for side in checkpoints for each in side}
    assert [(outcomes[a["text"]], outcomes[b["text"]]) for *_, a, b in listed] == [
        *[("passed", "failed")] * 4,
        ("failed", "passed"),
    ]


def test_the_command_and_the_export_have_the_lists(tmp_path, monkeypatch):
    monkeypatch.setattr(sys.modules["deskcraft.cli.report"], "open_home", lambda: None)
    for name, ending in (("old", passed_check), ("new", failed_check)):
        agent = AgentConfig(kind="anthropic", model=name, name=name)
        record(None, [*working(), *ending()], agent=agent)
    printed = CliRunner().invoke(report, ["--a", "old", "--format", "csv"]).output
    [row] = csv.DictReader(io.StringIO(printed))
    assert (row["A: old"], row["B: new"]) == ("1.0", "0.0")
    assert CliRunner().invoke(report, ["--b", "nobody"]).exit_code == 2
    for selection, names in (({}, {"grid", "a-passed"}), ({"outcomes": ["failed"]}, set())):
        write_export("csv", Selection(**selection), tmp_path)
        assert {path.stem for path in tmp_path.glob("summary/*")} == names


def test_the_paired_difference_opens_the_lists(visit, checkpoints):
    client = visit("researcher")
    page = client.get(link(client.get("/results/?section=rivals"), "-29.2 points"))
    assert (page.context["matchup"].a, [row[0] for row in page.context["rows"]]) == (
        "zed",
        ["made/t5", "made/t2", "made/t10", "made/t1"],
    )
    for words in ("-29.2 points", "B did worse than A, by 29.2 points", "Left out: 2 tasks"):
        assert words in page.text
    assert not re.search("<script>alert|<b>", page.text)
    assert "B did better" in client.get("/compare/" + link(page, "Swap")).text


def test_a_lead_opens_the_tasks_that_make_it(visit):
    run("new", 2, "+ + -"), run("old", 1, "+ - -")
    client = visit("researcher")
    page = client.get(link(client.get("/results/?section=rivals"), "+33.3 points"))
    assert ("+33.3 points" in page.text, [row[0] for row in page.context["rows"]]) == (
        True,
        ["made/t2"],
    )


def test_the_same_two_under_other_conditions_are_offered(visit):
    for user in ("script", "rater"):
        run("old", 1, "+", user=user), run("new", 2, "-", user=user)
    run("old", 1, "+", user="model"), run("third", 1, "+", user="model")
    page = visit("researcher").get("/compare/?a=old · with the script&b=new · with the script")
    assert [each[:2] for each in page.context["elsewhere"]] == [
        ("old · with a rater", "new · with a rater")
    ]


def test_next_goes_through_the_list_and_back_to_it(visit, checkpoints):
    client = visit("researcher")
    pairs = [row[-1] for row in client.get("/compare/").context["rows"]]
    following = [client.get("/compare/next/?" + each.partition("?")[2]).url for each in pairs]
    assert following[:-1] == pairs[1:]
    assert client.get(following[-1]).context["view"] == "a-passed"


def test_the_grid_keeps_no_result_apart_and_each_cell_opens_its_sessions(
    visit, checkpoints, monkeypatch
):
    monkeypatch.setattr(compare, "GRID_PAGE", 8)
    client = visit("researcher")

    def grid(**asked):
        rows = client.get("/compare/", {"view": "grid", **asked}).context["rows"]
        return {name.removeprefix("made/"): marks for name, _, marks in rows}

    first = grid()
    assert {name: [str(mark.cell) for mark in first[name]] for name in ("t1", "t4", "t8")} == {
        "t1": ["2 of 3", "1 of 3"],
        "t4": ["Passed", "No result"],
        "t8": ["Passed", "Passed (1 with no result)"],
    }
    assert [mark.kind for mark in grid(page=2)["t9"]] == ["passed", "unplanned"]
    older, newer = checkpoints
    assert first["t2"][0].url == f"/sessions/{older[3].id}/replay/"
    behind = client.get(first["t1"][1].url)
    assert {trial.id for trial in behind.context["page"]} == {each.id for each in newer[:3]}
    assert (
        client.get(html.unescape(re.search(r'"(/compare/\?[^"]+)', behind.text)[1])).context["view"]
        == "grid"
    )
    assert [list(grid(show=show)) for show in ("split", "unsolved", "open")] == [
        ["t1", "t2", "t3", "t5", "t10"],
        ["t7"],
        ["t4", "t8"],
    ]
    assert list(grid(task="T1")) == ["t1", "t10"]
    rows = list(csv.DictReader(io.StringIO(client.get("/results/grid.csv").text)))
    columns = (HOSTILE, f"{HOSTILE}: count", f"{HOSTILE}: no result")
    assert [[rows[at][name] for name in columns] for at in (0, 3, 8)] == [
        ["0.333333", "3", "0"],
        ["", "", "1"],
        ["", "", "0"],
    ]


def test_a_changed_task_is_not_paired_unless_its_versions_are_pooled(visit):
    run("old", 1, "+")
    (session,) = run("new", 2, "-")
    pack = Pack.objects.create(name="made", version=2)
    session.task = Task.objects.create(pack=pack, key="t1", content_hash="f" * 64)
    session.save()
    client = visit("researcher")
    page = client.get("/compare/?a=old&b=new")
    assert "pool their versions" in page.text
    assert [row[0] for row in page.context["rows"]] == [
        "made/t1 · version unknown",
        "made/t1 · version ffffffff",
    ]
    assert [row[0] for row in client.get("/compare/?pool=tasks").context["rows"]] == ["made/t1"]


def test_the_number_of_queries_does_not_grow(visit, checkpoints):
    client = visit("researcher")

    def queries():
        with CaptureQueriesContext(connection) as made:
            for view in ("a-passed", "grid"):
                assert client.get("/compare/", {"view": view}).context["rows"]
        return len(made)

    few = queries()
    run("third", 3, "+ " * 20), run("fourth", 4, "- " * 20)
    assert queries() == few


def test_a_branch_opens_beside_its_original_for_a_researcher(visit, people):
    original, branch = (record(people["rater"], [*working(), *failed_check()]) for _ in "ab")
    branch.parent, branch.branch_step = original, 1
    branch.save()
    replay = f"/sessions/{original.id}/replay/"
    assert link(visit("researcher").get(replay), "Side by side") == (
        f"/compare/{original.id}/{branch.id}/"
    )
    assert "Side by side" not in visit("rater").get(replay).text


def test_a_researcher_who_rates_learns_nothing_here(visit, people, token):
    study = Study.objects.create(name="blind", state="running")
    run("Falcon", 1, "+", study=study), run("Heron", 2, "-", study=study)
    client = visit("researcher")
    assert "Falcon" in client.get("/compare/").text
    Enrolment.objects.create(study=study, rater=people["researcher"])
    assert not re.search("Falcon|Heron", client.get("/compare/").text)

    other = record(None, [*working(2), *passed_check()])
    own = record(people["researcher"], [*working(1), *failed_check()])
    for a, b in ((own, other), (other, own)):
        assert client.get(f"/compare/{a.id}/{b.id}/").status_code == 403
    address = f"/api/v1/compare/{own.id}/{other.id}"
    assert client.get(address, headers=token).status_code == 403
    own.ratings.create(rater=people["researcher"], answers={"success": "no"})
    assert client.get(address, headers=token).json()["b"]["words"].startswith("B drags from 300")
    assert "until A stops, and B goes on" in client.get(f"/compare/{own.id}/{other.id}/").text
