"""The queue's side of parking, with this process as the host. Others test real machines."""

import threading

import pytest
from django.utils import timezone

from evaluations.models import Host, Session
from evaluations.ops.fleet_overview import Overview
from evaluations.runner import sweep
from evaluations.sessions import parking, queueing
from tests.support.fleet import add_host
from tests.support.sessions.local_host import ASK, work

pytestmark = pytest.mark.usefixtures("cramped")


ON = "cramped:large"


@pytest.fixture(autouse=True)
def one_slot(settings):
    settings.DESKCRAFT_PARK_SECONDS = 0.2
    settings.DESKCRAFT_SESSIONS = 1


def parked(start, **options):
    live = start(ASK, on=ON, **options)
    work().join()
    assert live.row.is_parked
    return live


def test_it_frees_its_slot_and_goes_before_new_sessions_when_its_rater_returns(start, settings):
    away = parked(start)
    sweep.sweep()
    assert (Overview().free_slots, Overview().desktops[0].note) == (1, "Parked on disk")
    assert not queueing.take_next()
    other = start(rater=False, on=ON)
    work().join()
    assert other.row.outcome == "passed"

    settings.DESKCRAFT_PARK_SECONDS = 60
    newer = start(rater=False, on=ON)
    away.send("message", "That one")
    work()
    away.until("turn_ended")
    assert newer.row.is_queued
    kinds = [each.kind for each in away.events()]
    assert kinds[kinds.index("question") :][:4] == [
        "question",
        "parked",
        "unparked",
        "user_message",
    ]
    assert away.row.takeovers == 0


def test_a_rater_at_the_console_keeps_the_desktop_and_brings_it_back(start, settings):
    away = parked(start)
    settings.DESKCRAFT_PARK_SECONDS = 60
    parking.note_rater(away.id)
    work()
    away.until("unparked")
    assert 30 < parking.seconds_until_away(away.id, away.state) <= 60


def test_a_reply_that_comes_while_it_is_being_saved_is_not_kept_waiting(start, cramped):
    live = start(ASK, on=ON)
    cramped.may_park = lambda: live.send("message", "Just in time") or True
    work().join()
    assert list(parking.due_here()) == [live.row]


def test_with_no_room_it_stays_parked_on_its_desktop(start, cramped):
    away = parked(start)
    name, cramped.refuses = away.row.desktop_name, True
    away.send("message", "That one")
    work().join()
    assert (away.row.desktop_name, list(parking.due_here())) == (name, [away.row])


def test_a_desktop_that_cannot_be_saved_goes_on(start, cramped):
    live, tried = start(ASK, on=ON), threading.Event()
    cramped.may_park = tried.set
    work()
    assert tried.wait(60)
    live.send("message", "That one")
    live.until("turn_ended")
    assert not live.events("parked")


def test_a_stop_needs_no_worker(start):
    away = parked(start)
    away.send("stop")
    assert away.row.outcome == "cancelled"


def test_the_time_to_reply_still_runs_out(start):
    away = parked(start, reply_seconds=2)
    threading.Event().wait((away.row.wake_at - timezone.now()).total_seconds())
    work().join()
    assert away.row.end_reason == "rater_timeout"


def test_no_secret_is_parked(start, monkeypatch):
    monkeypatch.setenv("DESKCRAFT_TASK_SECRET_PIN", "a long secret")
    assert parking.may_park(start(ASK, on=ON).state)
    assert not parking.may_park(start(ASK, on=ON, policy={"secrets": ["pin"]}).state)


def test_a_lost_host_ends_its_own_sessions_once_its_silence_has_been_watched(start):
    stranded, own, held = parked(start), parked(start), start()
    add_host("lost", silent_for=3600)
    queueing.take_next()
    Session.objects.filter(id__in=[stranded.id, held.id]).update(desktop_host="lost")
    sweep.sweep_site()
    assert not stranded.state.end, "the database may have been away, and the host not"
    Host.objects.update(missed_at=Host.objects.get(name="lost").seen_at)
    sweep.sweep()
    sweep.sweep_site()
    assert (stranded.row.end_reason, stranded.row.blame) == ("host_lost", "infrastructure")
    assert (own.state.end, held.state.end) == (None, None)
