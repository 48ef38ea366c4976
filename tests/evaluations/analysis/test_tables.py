import csv
import io

import pytest

from evaluations.analysis.report import TABLES, report
from evaluations.analysis.table_text import as_csv, as_latex, as_markdown, as_text
from evaluations.analysis.trial_groups import Results, Scope
from evaluations.models import Assignment, Comparison, Event, Rating, Session, Study
from evaluations.protocol import events as ev
from evaluations.store import traces
from tests.support.sessions.protocol import ASK, CLICK, DONE, Table, make_plan
from tests.support.sessions.recorded import failed_check, record, working
from tests.support.sessions.result_rows import ran

pytestmark = pytest.mark.django_db


def table(key, by="agent", **scope):
    return TABLES[key](Results(Scope(**scope)), by)


def texts(key, by="agent"):
    return {name: [cell.text for cell in cells] for name, cells in table(key, by).rows.items()}


@pytest.fixture
def rater(django_user_model):
    return django_user_model.objects.create_user("rater")


def test_the_rate_is_over_results_and_the_rest_stand_beside_it():
    endings = [(True, "")] * 2 + [(False, "")] * 4 + [("cancelled", "")]
    endings += [("error", blame) for blame in ("unknown", "unknown", "task")]
    for key, (outcome, blame) in enumerate(endings):
        ran(str(key), outcome, blame=blame, actions=key + 1, working_seconds=10 * key)
    assert texts("success") == {
        "alpha": ["10", "2", "6", "2", "25.0%", "20.0%", "40.0%", "0.25", "10"]
    }
    assert str(table("agents").rows["unknown"][0]) == (
        "25.0% (2 of 8; 7–59%; 2 with no result: 20–40%)"
    )
    assert texts("causes") == {
        "alpha: It broke, and the blame cannot be told": ["0", "2", "0"],
        "alpha: The task could not be set up or checked": ["0", "0", "1"],
        "alpha: Stopped before its end": ["0", "0", "1"],
    }
    total = report(Results(Scope()), "agent")["total"]
    names = ("trials", "no_result", "sessions", "errors", "cancelled", "success_rate")
    assert [total[name] for name in names] == [10, 2, 10, 3, 1, 0.25]
    assert (total["mean_actions_passed"], total["mean_seconds_passed"]) == (1.5, 5)


def test_a_rescue_is_a_miss_in_every_table_and_its_check_is_shown_beside_it():
    root = ran("a", False, steps=1)
    ran("a", True, assisted=True, steps=1)
    ran("a", "cancelled", end_reason="agent_failing", steps=1)
    ran("a", True, off_brief=True)
    ran("a", True, parent=root, assisted=True)
    ran("a", True, agent="Human baseline", user_kind="human", assisted=True)
    ran("a", True, withdrawn=True)
    ran("a", True, for_audit=True)
    assert texts("success")["alpha"][:5] == ["4", "0", "3", "1", "0.0%"]
    for key in ("agents", "budget", "pass-any", "pass-all"):
        assert {cell for row in texts(key).values() for cell in row} == {"0.0%"}
    kinds = ("Branches: alpha", "Human baseline", "Off the brief: alpha", "Taken over: alpha")
    assert [(name, *row[:2]) for name, row in texts("apart").items()] == [
        (kind, "1", "1") for kind in kinds
    ]


def test_a_group_named_like_the_total_keeps_its_row():
    ran("a", True, agent="All together")
    ran("a", False)
    assert {name: row[:2] for name, row in texts("success").items()} == {
        "All together": ["1", "1"],
        "alpha": ["1", "0"],
        "All together (total)": ["2", "1"],
    }


def test_unknown_usage_is_in_no_mean_and_partial_usage_is_a_lower_bound():
    ran("a", True, tokens=100, cost=0.5, usage_is_partial=True)
    ran("b", True, unmeasured=["tokens"])
    ran("a", True, agent="beta", unmeasured=["tokens"])
    rows = table("costs").rows
    assert [str(cell) for cell in rows["alpha"][4:]] == [
        "≥ 100 (1 trial; 1 unknown)",
        "≥ 0.5000 (1 trial; 1 unknown)",
    ]
    assert [cell.text for cell in rows["beta"][4:]] == ["unknown"] * 2


def test_groups_budgets_and_repeats():
    for outcome, steps in ((True, 3), (True, 9), (False, 2)):
        ran("a", outcome, steps=steps, triggers="agent_asks step_count", task={"interactive": True})
    ran("b", False, steps=20, task={"domain": "chrome"})
    ran("c", True, unmeasured=["steps", "actions"])
    assert [*texts("success", "trigger")] == ["agent_asks", "step_count", "none", "All together"]
    assert [*texts("success", "app_type")][:2] == ["browser", "desktop"]
    assert texts("interactive") == {"alpha": ["50.0%", "66.7%"]}
    assert table("budget").curve == (1, 2, 5, 10, 15, 25)
    assert texts("budget") == {"alpha": ["0.0%", "0.0%", "25.0%", "50.0%", "50.0%", "50.0%"]}
    assert texts("pass-any") == {"alpha": ["55.6%", "100.0%", "100.0%"]}
    assert texts("pass-all") == {"alpha": ["55.6%", "33.3%", "0.0%"]}
    assert table("costs").rows["alpha"][0].detail == "2 trials"


def test_the_trace_counts_needed_questions_and_rejections():
    played = Table(make_plan("agent_asks", "agent_asks", "agent_done")).step(ASK).script_replies()
    played.step(DONE).command("message", "Ask me first.").step(ASK).script_replies().step(CLICK)
    columns = traces.summary(played.state)
    names = ("phases_needing_a_question", "phases_with_their_question", "rejections", "triggers")
    assert [columns[name] for name in names] == [2, 1, 1, "agent_asks"]


def test_collaboration(rater):
    asked = {"phases_needing_a_question": 2, "phases_with_their_question": 1}
    one = ran("a", True, rejections=1, response_seconds=60, **asked)
    ran("b", False, rejections=2, response_seconds=120, phases_needing_a_question=2)
    for seq, purpose in ((5, "interruption"), (6, "feedback")):
        body = traces.to_text(
            ev.UserSpoke(purpose=purpose, text='"purpose":"interruption"', phase=1)
        )
        Event.objects.create(session=one, seq=seq, kind="user_message", body=body)
    labels = [
        (3, "question", "needed"),
        (5, "guidance", "followed"),
        (6, "guidance", "not_followed"),
    ]
    labels = [dict(zip(("seq", "on", "label"), each, strict=True)) for each in labels]
    Rating.objects.create(session=one, rater=rater, answers={}, labels=labels)
    assert texts("collaboration") == {"alpha": ["25.0%", "0.0%", "100.0%", "50.0%", "3.0"]}


def test_agents_are_paired_on_their_common_tasks_and_ranked(rater):
    study = Study.objects.create(name="s")
    ran("only alpha", False)
    for key, (outcome, choice) in zip(
        "xyz", [(False, "right"), (False, "right"), (True, "tie")], strict=True
    ):
        right, left = ran(key, True), ran(key, outcome, agent="beta")
        work = Assignment.objects.create(study=study, kind="comparison", task=left.task)
        Comparison.objects.create(
            assignment=work, rater=rater, left=left, right=right, choice=choice
        )
    assert texts("paired") == {"alpha against beta": ["100.0%", "33.3%", "+66.7 points"]}
    assert texts("ranking") == {"alpha": ["+0.80", "2.5", "3"], "beta": ["-0.80", "0.5", "3"]}


def test_people_against_simulation_and_against_the_check(rater):
    for key in "xy":
        for agent, with_rater in (("alpha", True), ("beta", False)):
            session = ran(key, with_rater, agent=agent, user_kind="rater")
            answers = {"success": "yes" if key == "x" else "no", "collaboration": 3}
            Rating.objects.create(session=session, rater=rater, answers=answers)
            ran(key, agent == "beta" or key == "x", agent=agent, user_kind="model")
    assert texts("gap") == {
        "alpha, with a model": ["100.0%", "50.0%", "+50.0 points"],
        "beta, with a model": ["0.0%", "100.0%", "-100.0 points"],
    }
    assert texts("order") == {"A model": ["alpha > beta", "beta > alpha", "Yes"]}
    assert list(texts("confusion").values()) == [["1", "1", "0", "50.0%"]] * 2


def test_text_and_json_say_what_a_table_counts_and_leaves_out():
    for number in range(9):
        ran("a", True, agent=f"agent {number}")
    note = as_text(table("agents")).splitlines()[1]
    assert note.endswith("These are the 8 agents with most trials.")
    assert report(Results(Scope()), "agent")["tables"][1]["note"] == note
    assert as_text(table("ranking")).splitlines()[1:] == ["No rater has compared two sessions yet."]


def test_costs_have_a_row_for_all_together():
    ran("a", True, actions=2, app_type="browser")
    ran("b", True, actions=5)
    means = {name: row[0] for name, row in texts("costs", "app_type").items()}
    assert means == {"browser": "2.00", "desktop": "5.00", "All together": "3.50"}


def test_what_an_imported_row_does_not_say_is_not_shown():
    ran("a", True, user_kind="", unmeasured=["steps"])
    assert list(texts("pass-any")) == ["alpha"]
    assert texts("collaboration") == {}
    assert table("budget").when_empty == "No trial here has a count of steps."


@pytest.mark.parametrize("name", ["+1", "-a", "@a", " =1", "\t=1", "\uff1d1"])
def test_a_report_guards_formulas_as_the_export_does(name):
    ran("a", True, agent=name)
    _, row = csv.reader(io.StringIO(as_csv(table("success"))))
    assert row[0] == f"'{name}"


def test_names_stay_text_in_every_format():
    ran("a", True, agent="=1+1 | a_b\n100% & <i>")
    found = table("success")
    head, row = csv.reader(io.StringIO(as_csv(found)))
    assert row[0].startswith("'=1+1")
    assert dict(zip(head, row, strict=True))["Success: low"] == "0.206549"
    assert r"| =1+1 \| a\_b 100% \& \<i\> | 1 |" in as_markdown(found)
    assert r"=1+1 \textbar{} a\_b 100\% \& \textless{}i\textgreater{} & 1 &" in as_latex(found)


def test_a_session_from_an_earlier_release_is_filled_in_from_its_trace(rater):
    record(rater, [*working(), *failed_check()])
    Session.objects.update(summary_version=0, user_kind="", risk="")
    assert [*texts("success", "user"), *texts("success", "risk")] == ["rater", "low"]
