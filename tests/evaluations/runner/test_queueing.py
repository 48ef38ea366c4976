"""The queue and the sweep, with this process as the host and its threads as the workers."""

import os
import threading
import uuid

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from evaluations.fleet import backends, hosts
from evaluations.fleet.offers import Offer
from evaluations.models import Host, Session
from evaluations.protocol.events import failure
from evaluations.runner import run_session, sweep
from evaluations.runner.run_session import run_next_in_queue
from evaluations.sessions import control, queueing
from tests.support.fleet import add_host
from tests.support.races import expire, race
from tests.support.sessions.local_host import ASK, work
from tests.support.tasks import task
from vmcontrol.errors import DesktopError
from vmcontrol.interfaces import DesktopSpec

pytestmark = pytest.mark.usefixtures("cramped")


def taken():
    """The sessions that eight workers take, all looking at once."""
    return {lease.session_id for lease in race(*[queueing.take_next] * 8) if lease}


def test_the_oldest_sessions_get_the_slots(start, settings):
    settings.DESKCRAFT_SESSIONS = 2
    first, second, third, _ = (start() for _ in range(4))
    assert taken() == {first.id, second.id}
    expire(first)
    assert not taken(), "a session that waits for a new worker keeps its slot"
    control.end_by_force(first.id, failure("x", "unknown", ""))
    assert taken() == {third.id}


def test_a_full_backend_keeps_its_order_and_holds_up_no_other(start):
    small, large, later_small = (
        start(on=f"cramped:{size}") for size in ("small", "large", "small")
    )
    other = start()
    assert taken() == {small.id, other.id}
    assert large.row.is_queued
    assert later_small.row.is_queued


def copies(live, count):
    """Rows without a trace, which are enough to stand in the queue."""
    fields = Session.objects.values().get(id=live.id)
    rows = (Session(**fields | {"id": uuid.uuid4()}) for _ in range(count))
    return Session.objects.bulk_create(rows)


def effort(work):
    """The queries that it makes, and the rows that they give."""
    with CaptureQueriesContext(connection) as made:
        work()
    rows = 0
    for sql in (each["sql"] for each in made if each["sql"].startswith("SELECT")):
        with connection.cursor() as cursor:
            cursor.execute(sql)
            rows += len(cursor.fetchall())
    return len(made), rows


@pytest.mark.parametrize("work", [lambda: next(queueing._startable()), queueing.end_hopeless])
def test_a_long_queue_costs_no_more_queries_or_rows_than_a_short_one(start, work):
    add_host("other", Offer(image="studio", room=1))
    for_another_host = start(on="libvirt:studio")
    added = copies(for_another_host, 300)
    ours = start()
    added += copies(ours, 300)
    long = effort(work)
    assert queueing.take_next().session_id == ours.id
    Session.objects.filter(id__in=[each.id for each in added[1:-1]]).delete()
    short = effort(work)
    Session.objects.filter(id__in=[each.id for each in added]).delete()
    assert long[0] == short[0]
    assert long[1] <= short[1] < 20


def test_sessions_that_need_different_things_keep_their_order(start):
    config = [{"type": "execute", "parameters": {"command": "git --version"}}]
    made = [start(definition=task(config=config) if n % 2 else None) for n in range(4)]
    assert made[0].row.task.needs != made[1].row.task.needs
    Session.objects.filter(id=made[0].id).update(for_audit=True)
    in_turn = [queueing.take_next().session_id for _ in made]
    assert in_turn == [each.id for each in (*made[1:], made[0])]


def test_a_queued_session_runs_once_there_is_room(start):
    first, second = start(ASK, on="cramped:large"), start(rater=False, on="cramped:small")
    worker = work()
    first.until("question")
    run_next_in_queue()
    assert second.row.is_queued
    first.send("stop")
    worker.join()
    run_next_in_queue()
    assert second.end().outcome == "passed"
    assert second.until("desktop_ready").desktop == {"image": "small"}


def test_a_start_that_finds_no_room_costs_the_session_nothing(start, cramped, monkeypatch):
    live = start(rater=False, on="cramped:small")
    cramped.refuses = True
    monkeypatch.setattr(run_session, "MAX_LEASE_HOLDERS", 2)
    for _ in range(3):
        run_next_in_queue()
    assert (live.row.is_queued, live.row.last_seq, live.row.desktop_host) == (True, 1, "")
    cramped.refuses = False
    run_next_in_queue()
    assert (live.end().outcome, live.events("recovered")) == ("passed", [])


def test_a_stop_that_comes_as_a_session_is_put_back_is_not_lost(start):
    live = start()
    lease = queueing.take_next()
    live.send("stop")
    queueing.put_back(lease)
    assert live.row.outcome == "cancelled"


def test_a_session_is_left_to_the_host_that_has_its_image(start):
    add_host("other", Offer(image="studio", room=1))
    live = start(on="libvirt:studio")
    sweep.sweep()
    assert not taken()
    assert live.row.is_queued


def test_a_session_is_left_to_the_host_that_has_what_its_task_needs(start, cramped):
    other = add_host("other", Offer(image="small", capabilities=["sudo"]))
    other.backends[1]["name"] = "cramped"
    other.save()
    config = [{"type": "execute", "parameters": {"command": "sudo true"}}]
    live = start(definition=task(config=config), on="cramped:small")
    assert not taken()
    assert live.row.is_queued


def test_a_session_whose_image_goes_while_it_waits_ends_with_the_cause(start, cramped):
    spared, live, second = (start(on=f"cramped:{size}") for size in ("small", "large", "large"))
    del cramped.sizes["large"]
    sweep.sweep()
    sweep.sweep_site()
    end = live.state.end
    assert (end.end_reason, end.blame) == ("desktop_unavailable", "infrastructure")
    assert "there is no image 'large'" in end.cause
    assert (spared.row.is_queued, second.state.end.cause) == (True, end.cause)


def test_a_stop_does_not_wait_for_the_boot_and_leaves_no_desktop(start, cramped):
    cramped.may_boot.clear()
    live = start(on="cramped:small")
    worker = work()
    assert cramped.booting.wait(60)
    live.send("stop")
    worker.join()
    assert live.row.outcome == "cancelled"
    (boot,) = (thread for thread in threading.enumerate() if thread.name == "boot")
    cramped.may_boot.set()
    boot.join()
    assert not cramped.names()


def test_a_lost_desktop_has_the_backends_explanation(start, cramped):
    live = start(ASK, on="cramped:small")
    work()
    live.until("question")
    cramped.destroy(live.row.desktop_name)
    assert live.end().cause.endswith("; its power was cut")


def test_the_sweep_does_its_work_though_one_backend_fails(cramped, monkeypatch, settings):
    def broken(_):
        raise DesktopError("out of order")

    broken_kind = backends.Kind("Broken", broken, lambda: settings.DESKCRAFT_HOME)
    monkeypatch.setattr(backends, "KINDS", {"broken": broken_kind, **backends.KINDS})
    cramped.start("orphan", DesktopSpec(800, 600, "large")).close()
    sweep.sweep()
    assert not cramped.names()
    reports = {each.name: each for each in hosts.reports(hosts.live_hosts().get())}
    assert reports["broken"].default.problem == "out of order"
    assert [offer.image for offer in reports["cramped"].images] == ["small", "large"]


def test_the_sweep_collects_old_checkpoints_and_forgets_old_hosts(settings, tmp_path):
    settings.DESKCRAFT_VM_STATE = tmp_path
    settings.DESKCRAFT_CHECKPOINT_DAYS = 2
    for name, days in (("old", 3), ("recent", 1)):
        host = add_host(name, silent_for=3 * days * 86_400)
        folder = tmp_path / ".checkpoints" / name
        folder.mkdir(parents=True)
        used = host.seen_at.timestamp() + 2 * days * 86_400
        os.utime(folder, (used, used))
    sweep.sweep()
    assert [path.name for path in (tmp_path / ".checkpoints").iterdir()] == ["recent"]
    assert {host.name for host in Host.objects.all()} == {"recent", settings.DESKCRAFT_HOST}
