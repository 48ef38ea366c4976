"""The pools' HTTP API on a real server, and what a worker makes of a server that fails."""

import http.client
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskcraft.launcher.remote_site import own_site
from deskcraft.serving.offers import Offer
from deskcraft.serving.pool import PoolServer
from evaluations import stalls
from evaluations.agents.base import AgentError, Prompt
from evaluations.agents.remote import pool_wire
from evaluations.catalog import library, pools
from evaluations.models import PoolSession
from evaluations.sessions import control, pool_servers, pool_tokens, queueing, remote
from evaluations.sessions.remote import tokens
from evaluations.visibility.blinding import blinded, names_of
from tests.support.installation import wait_for
from tests.support.pools import fall_silent, pooled, serve

BEAT = {"server": "one", "version": "v1", "slots": 1, "wait": 0}


@pytest.fixture(scope="module")
def site():
    with own_site() as address:
        yield address


@pytest.fixture
def token(transactional_db):
    return pool_tokens.create_token(pool_tokens.ensure_pool("ckpt-a"))


def send(site, token, resource, body):
    web = http.client.HTTPConnection(site.removeprefix("http://"))
    headers = {"Authorization": f"Bearer {token}"}
    web.request("POST", f"/remote/pool/{resource}", json.dumps(body), headers)
    return web


def call(*request):
    with closing(send(*request)) as web:
        return (reply := web.getresponse()).status, json.loads(reply.read())


def start():
    task = library.ensure_starter().tasks.first()
    control.start_session(task, control.plan_session(task, pooled(), with_rater=False))
    return queueing.take_next().session_id


def fault_in(session):
    """What ends the worker's wait for a step, and how much of that wait no clock counted."""
    notices = []
    prompt = Prompt((), (), ("Go",), "screen", (80, 60), True, None, notices.append)
    with stalls.waited_out(1), pytest.raises(AgentError) as raised:  # noqa: PT012
        uncounted = stalls.current()
        remote.agent_for(session).decide(prompt, threading.Event())
    assert not notices, "a notice would tell a blind rater that this is a pool"
    return raised.value.blame, str(raised.value), uncounted.seconds


def test_a_waiting_heartbeat_brings_the_session_and_a_repeat_brings_it_again(site, token):
    assert call(site, token, "heartbeat", BEAT)[1]["sessions"] == []
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(call, site, token, "heartbeat", BEAT | {"wait": 60})
        session = start()
    invitation = {
        "session": str(session),
        "path": f"/remote/{session}",
        "token": tokens.token_for(session),
    }
    assert waiting.result()[1]["sessions"] == [invitation]
    assert call(site, token, "heartbeat", BEAT)[1]["sessions"] == [invitation]


def test_a_token_reaches_only_its_own_pool(site, token):
    serve()
    session = start()
    other = pool_tokens.create_token(pool_tokens.ensure_pool("ckpt-b"))
    assert call(site, other, "heartbeat", BEAT)[1]["sessions"] == []
    call(site, other, "give-up", {"server": "one", "session": str(session), "cause": "No."})
    call(site, other, "leave", {"server": "one"})
    assert pool_servers.sessions_of(pool_servers.id_of("ckpt-a", "one")) == [session]
    for wrong in ("", "dcp_x", tokens.token_for(session)):
        assert call(site, wrong, "heartbeat", BEAT)[0] == 401


def test_a_blind_rater_reads_none_of_the_names_that_a_server_announces(site, token):
    call(site, token, "heartbeat", BEAT | {"aliases": ["Agent", "/runs/otter"]})
    said = {"kind": "turn_ended", "actor": "agent", "text": "This agent is Otter, or /runs/otter."}
    for _ in ("while it is served", "after it has left"):
        shown = blinded(said, names_of(pooled()), agents_words=True)
        assert shown["text"] == "This agent is [name], or [name]."
        call(site, token, "leave", {"server": "one"})


def test_malformed_heartbeats_name_their_cause(site, token):
    serve()
    for change, cause in (
        ({"slots": 0}, "slots"),
        ({"version": "two words"}, "version"),
        ({"version": "v2"}, "keeps its version"),
        ({"name": "ckpt-b"}, "is for the pool ckpt-a"),
        ({"playing": ["x"]}, "playing"),
    ):
        status, answer = call(site, token, "heartbeat", BEAT | change)
        assert (status, cause in answer["error"]) == (400, True), answer


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from([*BEAT, "playing"]), st.none() | st.floats() | st.text()))
def test_any_heartbeat_is_read_or_refused(change):
    with suppress(pool_wire.MalformedMessageError):
        beat = pool_wire.parse(pool_wire.Heartbeat, json.dumps(BEAT | change).encode())
        assert beat.version.isascii()
        assert 0 <= beat.wait <= 60


def test_a_server_that_hangs_up_is_given_nothing_until_it_is_heard_again(site, token):
    with closing(send(site, token, "heartbeat", BEAT | {"wait": 60})):
        wait_for(pools.present().exists, "it to join")
    wait_for(lambda: not pools.present().exists(), "the hang-up", seconds=10)
    call(site, token, "heartbeat", BEAT)
    assert pools.present().exists()


def test_a_silent_or_departed_server_is_the_infrastructures_fault(token, settings):
    settings.DESKCRAFT_POOL_SECONDS = 600
    server = serve()
    session = start()
    settings.DESKCRAFT_POOL_SECONDS = 1
    fall_silent(server)
    blame, cause, uncounted = fault_in(session)
    assert (blame, "on gpu-one has been silent" in cause) == ("infrastructure", True)
    assert uncounted > 2 * pools.heartbeat_seconds()
    pool_servers.leave(server)
    assert fault_in(session)[:2] == (
        "infrastructure",
        "The process that served the agent has left.",
    )


def test_a_player_that_cannot_be_made_gives_its_session_up_once(site, token):
    tries = []

    def new_player():
        tries.append(1)
        raise MemoryError("The GPU is full.")

    with PoolServer(site, token, Offer("ckpt-a", "v1", new_player), 1, print).in_background():
        session = start()
        wait_for(PoolSession.objects.exclude(fault="").exists, "it to give up")
        assert fault_in(session)[:2] == ("provider", "MemoryError: The GPU is full.")
    assert (tries, pools.present().count()) == ([1], 0)
