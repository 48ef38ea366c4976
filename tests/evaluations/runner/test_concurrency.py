"""The races between workers and raters. `test_postgres.py` runs these on PostgreSQL too."""

import threading

import pytest

from evaluations.models import Command
from evaluations.protocol import events as ev
from evaluations.protocol.commands import CommandRefusedError
from evaluations.sessions import control
from evaluations.sessions.lease import Lease, LeaseLostError
from evaluations.sessions.trace_writer import TraceWriter
from evaluations.store import traces
from tests.support.races import expire, race


@pytest.fixture
def live(start):
    """With no worker: the tests hold the lease themselves."""
    session = start()
    yield session
    control.end_by_force(session.id, ev.failure("shutdown", "infrastructure", ""))


@pytest.fixture
def trace(live):
    writer = TraceWriter(Lease.claim(live.id))
    writer.append(ev.DesktopReady(), ev.UserSpoke(purpose="instruction", text="Go", phase=1))
    return writer


def test_one_of_many_workers_gets_the_lease(live):
    for fence in (1, 2, 3):
        leases = race(*[lambda: Lease.claim(live.id)] * 8)
        assert [lease.fence for lease in leases if lease] == [fence]
        expire(live)


def test_a_holder_that_was_replaced_cannot_append(live, trace):
    expire(live)
    TraceWriter(Lease.claim(live.id)).append(ev.Recovered())
    with pytest.raises(LeaseLostError):
        trace.append(ev.AgentNotice(text="late"))
    assert (live.events()[-1].kind, live.row.last_seq) == ("recovered", 4)


def test_a_message_sent_many_times_at_once_is_stored_once(live, trace):
    race(*[lambda: live.send("message", "Wait", id="same")] * 8)
    trace.apply_pending_commands()
    live.send("message", "Wait", id="same")
    trace.apply_pending_commands()
    assert [said.text for said in live.events("user_message")] == ["Go", "Wait"]


def test_nothing_is_appended_after_a_command_is_acknowledged(live, trace):
    def work():
        while trace.append_unless_commanded(ev.AgentNotice(text="an intent")):
            threading.Event().wait(0.001)

    def interrupt():
        live.send("message", "Wait")
        return live.row.last_seq

    for _ in range(25):
        _, acknowledged_at = race(work, interrupt)
        assert live.row.last_seq == acknowledged_at
        trace.apply_pending_commands()


def test_a_command_that_races_the_end_is_never_left_waiting(live, trace):
    def send():
        try:
            live.send("message", "Too late?")
        except CommandRefusedError:
            return 0
        return 1

    stored = race(lambda: trace.abort(ev.failure("x", "unknown", "")), *[send] * 6)[1:]
    assert list(Command.objects.values_list("status", flat=True)) == ["refused"] * sum(stored)


def test_any_text_survives_the_database(live, trace):
    record = {"z": "\0 \ud83d", "a": [1.0, 2**70]}
    trace.append(ev.StepTaken(number=1, record=record))
    live.send("message", "nul \0, 好 😀")
    trace.apply_pending_commands()
    assert list(live.events("step")[0].record.items()) == list(record.items())
    assert traces.load_state(live.id).messages == ("nul \0, 好 😀",)


def test_a_queued_session_stops_without_a_worker(live):
    live.send("stop")
    assert live.row.outcome == "cancelled"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"kind": "dance"}, "kind"),
        ({"kind": "stop", "id": ""}, "needs an id"),
        ({"kind": "stop", "id": "a\0"}, "id"),
        ({"kind": "message", "text": "x" * 10_001}, "at most 10,000 characters"),
        ({"kind": "message", "text": "\ud83d"}, "half of a character"),
    ],
)
def test_a_malformed_command_is_refused_and_not_stored(live, fields, message):
    with pytest.raises(CommandRefusedError, match=message):
        live.send(**fields)
    assert not Command.objects.exists()
