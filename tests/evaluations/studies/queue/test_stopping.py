"""Each way in which a rater can end a session, and what it then means for the trial."""

import pytest
from django.contrib.auth.models import User

from evaluations.catalog import library
from evaluations.models import Command, Release, Session, Study
from evaluations.sessions import control
from evaluations.sessions.lease import Lease
from evaluations.sessions.trace_writer import TraceWriter
from evaluations.sessions.trials import trials_of
from evaluations.store import traces
from evaluations.studies import branches, lifecycle
from evaluations.studies.queue import claims, next_work, work_reports
from tests.support.pages import as_shown
from tests.support.rater_queue import play, standing, take, visit
from tests.support.sessions.recorded import failed_check, taken_over, working
from tests.support.studies import launched_study

pytestmark = pytest.mark.django_db
ALL_OFF = {"allows_take_over": False, "allows_stop": False, "allows_rewind": False}


class Live:
    """Ann's session in a study of one trial, with the agent under way."""

    def __init__(self, steps=2, **design):
        self.study, (self.ann, self.bo, _) = launched_study(tasks=1, agents=["noop"], **design)
        self.ida = User.objects.create_superuser("ida")
        self.claim = take(self.ann, "live")
        self.session = play(claims.attempt_of(self.claim), working(steps))

    def send(self, user, kind, **fields):
        """Gives the runner's refusal, if any."""
        name = str(Command.objects.count())
        control.submit_command(self.session, user, {"id": name, "kind": kind, **fields})
        self.obey()
        return Command.objects.get(client_id=name).refusal

    def post(self, path, **fields):
        response = visit(self.ann).post(f"/sessions/{self.session.id}/{path}/", fields)
        self.obey()
        return response.json().get("error", "")

    def obey(self):
        if lease := Lease.claim(self.session.id, by_force=True):
            TraceWriter(lease).apply_pending_commands()
        self.session.refresh_from_db()

    def status(self, user):
        return visit(user).get(f"/sessions/{self.session.id}/trace/").json()["status"]

    def counted(self):
        (trial,) = trials_of(Session.objects.all()).values()
        return self.session.end_reason, trial.result, trial.is_tried_again


MISS, OPEN, RUNNING = ("agent_failing", "failed", False), ("stopped", None, True), ("", None, False)


@pytest.mark.parametrize(("why", "counted"), [("agent_failing", MISS), ("leaving", OPEN)])
@pytest.mark.parametrize("way", ["stop", "skip"])
def test_the_answer_decides_whether_it_is_a_miss(way, why, counted):
    live = Live()
    refusal = (
        live.send(live.ann, "stop", why=why) if way == "stop" else live.post("give-back", why=why)
    )
    assert (refusal, live.counted()) == ("", counted)


@pytest.mark.parametrize(("why", "counted"), [("agent_failing", MISS), ("broken", OPEN)])
def test_a_report_asks_too(why, counted):
    live = Live()
    assert live.post("give-back", note="No file.", why=why) == ""
    assert (live.counted(), Release.objects.get().note) == (counted, "No file.")


@pytest.mark.parametrize(("why", "status"), [("agent_failing", "done"), ("leaving", "claimed")])
@pytest.mark.parametrize("way", ["stop", "skip", "report"])
def test_only_a_trial_with_no_result_goes_to_the_next_rater(way, why, status):
    live = Live()
    if way == "stop":
        live.send(live.ann, "stop", why=why)
    elif way == "skip":
        live.post("give-back", why=why)
    else:
        live.post("give-back", why=why.replace("leaving", "broken"), note="No file.")
        work_reports.restore(Release.objects.all())
    next_work.sweep()
    next_work.claim_next(live.bo)
    assert (standing(live.claim), live.bo.sessions.exists()) == (status, why == "leaving")


@pytest.mark.parametrize("fields", [{}, {"why": "broken"}, {"why": "?"}, {"note": "No file."}])
def test_work_is_not_given_back_without_an_answer(fields):
    live = Live()
    assert "say why" in live.post("give-back", **fields)
    assert (live.counted(), standing(live.claim)) == (RUNNING, "claimed")


def test_a_rater_cannot_pass_for_a_researcher():
    live = Live()
    assert "say why" in live.send(live.ann, "stop", by_its_rater=False)
    assert live.counted() == RUNNING


@pytest.mark.parametrize("design", [{}, ALL_OFF])
def test_a_skip_before_the_agent_has_begun_needs_no_answer(design):
    live = Live(steps=0, **design)
    assert not live.status(live.ann)["asks_why"]
    assert (live.post("give-back"), live.counted()) == ("", OPEN)


@pytest.mark.parametrize("design", [{}, ALL_OFF])
def test_a_researchers_stop_is_never_a_miss(design):
    live = Live(**design)
    shown = live.status(live.ida)
    assert (shown["allowed"], shown["asks_why"]) == (["stop"], False)
    assert live.send(live.ida, "stop", why="agent_failing", by_its_rater=True) == ""
    assert live.counted() == OPEN


def test_nor_is_the_systems():
    live = Live(**ALL_OFF)
    lifecycle.cancel(live.study)
    live.obey()
    assert live.counted() == OPEN


def test_what_a_study_turns_off_is_neither_offered_nor_done():
    live = Live(**ALL_OFF)
    shown = live.status(live.ann)
    assert (shown["allowed"], shown["may_branch"]) == (["message", "interrupt", "pause"], False)
    assert "does not let raters take over" in live.send(live.ann, "take_control")
    assert "does not let raters stop" in live.send(live.ann, "stop", why="leaving")
    assert "lets it finish" in live.post("give-back", why="leaving")
    assert "does not let raters rewind" in live.post("branch", step=1)
    assert (live.counted(), Session.objects.count()) == (RUNNING, 1)
    assert live.post("give-back", note="No file.", why="agent_failing") == ""
    assert (live.counted(), standing(live.claim)) == (OPEN, "broken")


def test_a_researchers_branch_is_free_of_the_bars_and_a_raters_is_not():
    live = Live(allows_take_over=False)
    made = [branches.branch_session(live.session, 1, user) for user in (live.ann, live.ida)]
    assert [traces.read_plan(each.id).barred for each in made] == [("take_over",), ()]


def test_going_outside_the_brief_cannot_be_claimed_once_the_verdict_is_known():
    live = Live(blind=False)
    play(live.session, failed_check())
    live.session.ratings.create(rater=live.ann, answers={"success": "no"})
    assert "no longer be changed" in live.post("off-brief", off_brief="true")
    assert live.counted() == ("accepted", "failed", False)


def test_a_take_over_is_a_miss_whatever_the_answer():
    live = Live()
    play(live.session, taken_over())
    assert live.send(live.ann, "stop", why="leaving") == ""
    assert live.counted() == ("stopped", "failed", False)


def test_the_admin_sets_the_bars_and_the_launch_freezes_them(admin_client):
    library.ensure_starter()
    add = "/admin/evaluations/study/add/"
    form = as_shown(admin_client, add)
    assert [form[name] for name in ALL_OFF] == [True, True, True]
    admin_client.post(add, form | {"name": "draft", "allows_stop": ""})
    assert Study.objects.values_list(*ALL_OFF).get() == (True, False, True)

    study, _ = launched_study(allows_rewind=False)
    change = f"/admin/evaluations/study/{study.pk}/change/"
    admin_client.post(change, as_shown(admin_client, change) | {"allows_rewind": "on"})
    assert "May take over; may stop a session; may not rewind" in admin_client.get(change).text
