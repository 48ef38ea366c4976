from datetime import timedelta

import pytest
from django.contrib.auth.models import User

from evaluations.analysis.human_comparison import with_people
from evaluations.analysis.report import report
from evaluations.analysis.table_text import as_csv
from evaluations.analysis.trial_groups import Results, Scope
from evaluations.exports.selection import Selection
from evaluations.exports.writer import write_export
from evaluations.models import Assignment, Enrolment, Session, Study
from evaluations.studies.withdrawal import withdraw
from tests.support.drawn_study import drawn_study, number_of, play_rows, play_through
from tests.support.sessions.result_rows import ran
from tests.support.studies import enrol

pytestmark = pytest.mark.django_db
AGENT = "Scripted (noop), with the script"
NAME = f"{AGENT}, in shared"


@pytest.fixture
def study(tmp_path):
    """Of 60 tasks, 20 are drawn. With anybody, the agent passes those with even numbers."""
    made = drawn_study(tmp_path)
    play_rows(made, lambda each: number_of(each) % 2 == 0)
    return made


def rows(**scope):
    return with_people(Results(Scope(**scope)), "agent").rows


def refusal():
    estimate, _, _, saved, basis = rows()[NAME]
    assert (estimate.estimate, estimate.text, saved.text) == (None, "No estimate", "–")
    return basis.text


def live(count=20):
    chosen = Session.objects.filter(user_kind="rater").order_by("task__key")[:count]
    return Session.objects.filter(pk__in=[each.pk for each in chosen])


def width(cell):
    low, high = cell.estimate.interval
    return high - low


def test_a_simulation_that_predicts_people_narrows_the_interval_and_another_saves_nothing(study):
    helped, alone, simulated, saved, basis = found = rows()[NAME]
    assert alone.estimate.value == live().filter(outcome="passed").count() / 20 != 0.5
    assert abs(helped.estimate.value - 0.5) < abs(alone.estimate.value - 0.5) / 5
    assert (simulated.estimate.value, simulated.estimate.count) == (0.5, 60)
    assert 10 < int(saved.text) <= 20 * ((width(alone) / width(helped)) ** 2 - 1)
    assert basis.text == "10 raters played 20 tasks, drawn at random."
    assert str(rows(pools=["users"])[NAME][0]) == str(helped)
    results = Results(Scope())
    [table] = (each for each in report(results, "agent")["tables"] if each["key"] == "with-people")
    assert [each["text"] for each in table["rows"][0]["cells"]] == [each.text for each in found]
    assert f'{NAME}",{helped.estimate.value:.6f}'[:-1] in as_csv(with_people(results, "agent"))
    assert not rows(viewer=enrol(study, "lead"))

    study.sessions.filter(user_kind="script").update(outcome="passed")
    helped, alone, _, saved, _ = rows()[NAME]
    assert (helped.estimate.value, helped.estimate.interval) == (
        alone.estimate.value,
        alone.estimate.interval,
    )
    assert str(saved) == "0 (it did not help)"


def test_sessions_that_somebody_chose_stay_out_of_the_estimate(study):
    before, drawn = str(rows()[NAME][0]), live().first()
    for undrawn in study.sessions.exclude(task__in=live().values("task"))[:5]:
        added = {"user_kind": "rater", "rater": drawn.rater, "setup": drawn.setup}
        Session.objects.filter(pk=ran("spare", True, "noop", study=study).pk).update(
            task=undrawn.task, **added
        )
    assert str(rows()[NAME][0]) == before
    estimate, alone, *_, basis = rows()[AGENT]
    assert (estimate.estimate, alone.estimate.count) == (None, 5)
    assert "No study drew these raters’ tasks" in basis.text


def test_raters_who_had_every_task_are_refused_nothing():
    for user in ("rater", "script"):
        ran("a", True, "noop", user)
    assert not rows()
    ran("b", True, "noop", "script")
    assert [cells[0].text for cells in rows().values()] == ["No estimate"]


def test_a_withdrawn_raters_results_leave_the_estimate(study):
    Study.objects.update(state="closed")
    withdraw(Enrolment.objects.create(study=study, rater=live().first().rater))
    helped, alone, *_, basis = rows()[NAME]
    assert alone.estimate.count == 18
    assert basis.text.startswith("9 raters played 20 tasks, drawn at random. The intervals allow")
    Session.objects.filter(withdrawn=True).update(outcome="passed")
    assert rows()[NAME][0].estimate == helped.estimate
    Session.objects.filter(withdrawn=True).update(outcome="failed")
    assert rows()[NAME][0].estimate == helped.estimate


def test_there_is_no_estimate_until_the_drawn_trials_are_played_or_if_many_are_lost(study):
    whole = rows()[NAME][0].estimate
    live(2).update(outcome="cancelled", end_reason="stopped")
    assert "Raters have 2 of 20 trials to go" in refusal()
    assert rows()[NAME][1].no_result == 2
    Study.objects.update(state="closed")
    helped, *_, basis = rows()[NAME]
    assert "any result of 2 trials" in basis.text
    assert helped.estimate.interval[0] < whole.interval[0] < whole.interval[1]
    assert helped.estimate.interval[1] > whole.interval[1]

    # A third gets its result only from a second rater. A skip tells nothing before the first step.
    again = live(3).exclude(outcome="cancelled").get()
    left = ran("spare", "cancelled", end_reason="stopped", trial=again.trial, rater=again.rater)
    first = Session.objects.filter(pk=left.pk)
    first.update(created_at=again.created_at - timedelta(1), study=study, task=again.task)
    assert rows()[NAME][0].estimate == helped.estimate
    first.update(steps=4)
    assert "3 of the 20 drawn trials have no result, or were begun again" in refusal()


def test_the_other_refusals_name_their_cause(study):
    simulated = study.sessions.filter(user_kind="script")
    running = simulated.filter(pk=simulated.first().pk)
    running.update(stage="working")
    assert "The simulated user has 1 trial to go" in refusal()
    running.update(stage="ended")
    live().update(rater=live().first().rater)
    assert "Only 1 rater played" in refusal()
    simulated.filter(task__in=live(6).values("task")).update(outcome="error", blame="task")
    assert "Raters had 14 tasks, and it takes 15" in refusal()
    Study.objects.update(rater_draw=study.rater_draw | {"last_ticket": "f" * 16})
    assert "Raters had every task" in refusal()
    Study.objects.update(rater_draw=study.rater_draw | {"last_ticket": "0" * 16})
    assert "trials that the study did not draw" in refusal()
    Study.objects.update(rater_draw=study.rater_draw | {"replaces": ["first"]})
    assert "drawn again: the study first" in refusal()
    Study.objects.update(seed=2)
    assert "seed or share was changed" in refusal()


@pytest.mark.slow
def test_a_played_study_has_its_estimate_on_the_page_and_after_an_import(bring, client, tmp_path):
    study = drawn_study(tmp_path, 32, rater_share=0.5, repeat_count=2)
    play_through(study, lambda each: number_of(each) % 8 < (5 if each.kind == "live" else 4))
    before = [*map(str, rows()[NAME])]
    assert before[-1] == "6 raters played 16 tasks, drawn at random."
    client.force_login(User.objects.create_superuser("lead"))
    assert before[-1] in client.get("/results/?section=people").text
    assert "from 96 trials" in client.get("/results/with-people/1/", {"row": NAME}).text

    write_export("csv", Selection(), tmp_path / "tables")
    exported = (tmp_path / "tables/summary/with-people.csv").read_bytes().decode("utf-8-sig")
    assert exported == as_csv(with_people(Results(Scope()), "agent"))

    write_export("jsonl", Selection(), folder := tmp_path / "export")
    for model in (Assignment, Session, Study):
        model.objects.all().delete()
    bring(folder)
    assert [*map(str, rows()[NAME])] == before
    assert Study.objects.get().rater_share == 0.5
    Session.objects.filter(user_kind="script", outcome="failed").first().delete()
    assert "The import has 95 trials, and the study had 96" in refusal()
