import asyncio
import gc
import time

import pytest

from evaluations.models import Command
from evaluations.protocol.events import AgentNotice
from evaluations.store import pubsub, traces
from evaluations.store.screen_packets import Packet, peek
from evaluations.visibility import session_cache
from frontend.live import consumer, rate_limit
from frontend.live.screen_queue import MOST_PACKETS
from tests.support.sessions.recorded import record, working
from tests.support.sockets import HOST, Socket, command, until

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def session(people, private_redis):
    return record(people["rater"], working())


@pytest.fixture
def rater(visit):
    return visit("rater")


class Runner:
    """The lease holder's side of Redis."""

    def __init__(self, session, server):
        self._session = session
        self._requests = server.client.pubsub(ignore_subscribe_messages=True)
        self._requests.subscribe(pubsub.runner_channel(session.id))

    def was_asked_for_keyframe(self):
        message = self._requests.get_message()
        return message is not None and message["data"] == pubsub.KEYFRAME_WANTED

    def show(self, number, keyframe=False):
        packet = Packet(number, (), keyframe).to_bytes()
        pubsub.publish(pubsub.screen_channel(self._session.id), packet)


def numbers(socket):
    return [peek(packet)[0] for packet in socket.packets]


def seqs(socket):
    return [event["seq"] for update in socket.of_type("update") for event in update["events"]]


async def add_event(session):
    notice = traces.stamp([AgentNotice(text="News.")], after=session.last_seq)
    await asyncio.to_thread(traces.insert, session.id, notice)
    pubsub.publish(pubsub.changes_channel(session.id))


def run(*sockets):
    """Run the decorated coroutine function at once, with these sockets open."""

    async def connected(story, remaining):
        if not remaining:
            return await story(*sockets)
        async with remaining[0]:
            return await connected(story, remaining[1:])

    return lambda story: asyncio.run(connected(story, sockets))


@pytest.mark.parametrize(
    ("origin", "host"),
    [
        ("http://127.0.0.1:8001", HOST),
        ("http://localhost:8000", HOST),
        ("null", HOST),
        (None, HOST),
        ("http://site.invalid", "site.invalid"),
    ],
)
def test_a_page_from_elsewhere_gets_no_socket(origin, host, session, rater):
    @run(Socket(rater, session, origin=origin, host=host))
    async def _(socket):
        assert socket.closed
        assert not socket.accepted


def test_a_viewer_resumes_after_its_last_event_and_a_hint_brings_the_next(
    session, rater, monkeypatch
):
    monkeypatch.setattr(consumer, "POLL_SECONDS", 600)

    @run(Socket(rater, session, "after=6"))
    async def _(socket):
        # The second update follows the subscription.
        await until(lambda: len(socket.of_type("update")) > 1)
        await add_event(session)
        await until(lambda: seqs(socket) == [7, 8, 9])


def test_ten_viewers_of_a_new_event_cost_one_trip_to_the_database(session, rater, monkeypatch):
    monkeypatch.setattr(consumer, "POLL_SECONDS", 600)
    reads, since = [], session_cache.SessionCache.since
    monkeypatch.setattr(
        session_cache.SessionCache, "since", lambda *given: reads.append(1) or since(*given)
    )

    @run(*(Socket(rater, session) for _ in range(10)))
    async def _(*sockets):
        await until(lambda: len(sockets[0].of_type("update")) > 1)
        await add_event(session)
        await until(lambda: all(9 in seqs(each) for each in sockets))
        reads.clear()
        session.last_seq += 1
        await add_event(session)
        await until(lambda: all(seqs(each) == list(range(1, 11)) for each in sockets))
        assert len(reads) == 1


def test_a_command_sent_twice_is_stored_once(session, rater):
    @run(Socket(rater, session))
    async def _(socket):
        for _ in range(2):
            assert await socket.ask(command("message", text="Hi")) == {
                "type": "stored",
                "id": "one",
            }

    assert Command.objects.count() == 1


def test_bad_messages_get_an_error_and_the_socket_lives_on(session, rater):
    malformed = ["", "{", "[]", "[" * 100_000, "x" * 300_000, b"\0", '{"type": "command"}']
    malformed += ['{"type": "command", "command": {"id": 5}}']
    refused = [command("explode"), command("message", text="x" * 10_001), command("pause", "")]
    refused += [command("pause", "a b"), command("pause", seen_seq=-1), command("pause", extra=1)]

    @run(Socket(rater, session, "after=nonsense"))
    async def _(socket):
        for kind, messages in (("error", malformed), ("refused", refused)):
            for message in messages:
                reply = await socket.ask(message)
                assert reply["type"] == kind
                assert reply["reason"]
        assert (await socket.ask(command("pause")))["type"] == "stored"

    assert Command.objects.count() == 1


def test_signing_out_ends_an_open_socket(session, rater):
    @run(Socket(rater, session), Socket(rater, session))
    async def _(talking, silent):
        await asyncio.to_thread(rater.logout)
        talking.send(command("stop"))
        await until(lambda: talking.closed and silent.closed)

    assert not Command.objects.exists()


@pytest.mark.parametrize("change", [{"is_active": False}, {"password": "!"}], ids=str)
def test_a_removed_raters_open_socket_closes(change, session, rater, django_user_model):
    @run(Socket(rater, session))
    async def _(socket):
        await django_user_model.objects.filter(pk=session.rater_id).aupdate(**change)
        await until(lambda: socket.closed)


def test_a_change_to_the_account_reaches_an_open_socket(
    private_redis, people, rater, django_user_model
):
    session = record(None, working())
    session.rater = people["rater"]
    session.save()

    @run(Socket(rater, session))
    async def _(socket):
        def may_seat_rater():
            return socket.of_type("update")[-1]["status"]["may_seat_rater"]

        assert not may_seat_rater()
        await django_user_model.objects.filter(pk=session.rater_id).aupdate(is_staff=True)
        await until(may_seat_rater)


def test_a_socket_whose_access_cannot_be_checked_closes(session, rater, monkeypatch):
    def unreachable(*_):
        raise TimeoutError

    @run(Socket(rater, session))
    async def _(socket):
        monkeypatch.setattr(consumer, "find_viewer", unreachable)
        await until(lambda: socket.closed)


def test_a_closed_socket_lets_go_of_the_trace_without_the_collector(session, rater, request):
    gc.disable()
    request.addfinalizer(gc.enable)

    async def story():
        async with Socket(rater, session):
            assert session.id in session_cache._open
        await until(lambda: session.id not in session_cache._open)

    asyncio.run(story())


def test_a_flood_of_commands_is_slowed_and_none_is_lost(session, rater, monkeypatch):
    monkeypatch.setattr(rate_limit, "BURST", rate_limit.COMMAND)
    began = time.monotonic()

    @run(Socket(rater, session))
    async def _(socket):
        for number in range(7):
            socket.send(command("message", str(number), text="Hello"))
        await until(lambda: len(socket.of_type("stored")) == 7)

    assert time.monotonic() - began >= 5 * rate_limit.COMMAND / rate_limit.PER_SECOND
    assert Command.objects.count() == 7


def test_one_account_opens_only_so_many_sockets_at_once(session, rater, monkeypatch):
    monkeypatch.setattr(consumer, "MOST_SOCKETS_EACH", 2)
    for _ in range(2):

        @run(*(Socket(rater, session) for _ in range(3)))
        async def _(*sockets):
            assert [each.accepted for each in sockets] == [True, True, False]


def test_a_keyframe_is_asked_for_after_a_join_or_a_gap_until_it_comes(
    session, rater, private_redis
):
    runner = Runner(session, private_redis)

    @run(Socket(rater, session))
    async def _(socket):
        await until(runner.was_asked_for_keyframe)
        runner.show(1)
        await until(runner.was_asked_for_keyframe)
        runner.show(2, keyframe=True)
        await until(lambda: socket.packets)
        for number in (3, 5, 6):
            runner.show(number)
        await until(runner.was_asked_for_keyframe)
        runner.show(7, keyframe=True)
        await until(lambda: 7 in numbers(socket))
        assert numbers(socket) == [2, 3, 7]


def test_a_stalled_viewer_holds_up_neither_others_nor_its_own_commands(
    session, rater, visit, private_redis
):
    runner = Runner(session, private_redis)
    total = 4 * MOST_PACKETS

    @run(Socket(rater, session), Socket(visit("researcher"), session))
    async def _(stalled, watcher):
        await until(runner.was_asked_for_keyframe)
        channel = pubsub.screen_channel(session.id)
        assert private_redis.client.pubsub_numsub(channel)[0][1] == 1
        stalled.reading.clear()
        for number in range(total):
            runner.show(number, keyframe=number == 0)
            await until(lambda number=number: number in numbers(watcher))
        stalled.send(command("interrupt", "a"))
        stalled.send(command("stop", "b"))
        await until(lambda: len(watcher.of_type("update")[-1]["status"]["commands"]) == 2)
        stalled.reading.set()
        await until(runner.was_asked_for_keyframe)
        assert numbers(watcher) == list(range(total))
        assert numbers(stalled) == list(range(MOST_PACKETS + 1))

    assert Command.objects.count() == 2


def test_without_redis_the_trace_still_arrives_and_pictures_return_with_it(
    session, rater, private_redis
):
    @run(Socket(rater, session))
    async def _(socket):
        private_redis.stop()
        await add_event(session)
        await until(lambda: 9 in seqs(socket))
        assert (await socket.ask(command("pause")))["type"] == "stored"
        private_redis.start()
        runner = Runner(session, private_redis)
        await until(runner.was_asked_for_keyframe)
        runner.show(1, keyframe=True)
        await until(lambda: socket.packets)
