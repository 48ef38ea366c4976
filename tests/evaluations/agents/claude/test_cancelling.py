"""Each test leaves the call where it would wait for minutes, unless `cancel` cuts it."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from time import monotonic

import psutil
import pytest

from evaluations.agents.base import CutShortError
from tests.support.agents.claude_driver import TASK, Driver, billed
from tests.support.fake_anthropic import Hang, HttpError, Reply, act, text

PATIENCE = 5


def until(condition):
    deadline = monotonic() + PATIENCE
    while not condition():
        assert monotonic() < deadline
        threading.Event().wait(0.005)


def cut(driver, when):
    with ThreadPoolExecutor(1) as worker:
        deciding = worker.submit(driver.decide)
        try:
            until(when)
        finally:
            driver.cancel.set()
        error = deciding.exception(PATIENCE)
    driver.cancel.clear()
    assert isinstance(error, CutShortError)
    return error


def connections_to(port):
    found = psutil.Process().net_connections("tcp")
    return [connection.status for connection in found if connection.raddr[1:] == (port,)]


@pytest.fixture(autouse=True)
def no_thread_is_left(fake):
    before = set(threading.enumerate())
    yield
    until(lambda: set(threading.enumerate()) <= before)


@pytest.fixture
def deaf_server(monkeypatch):
    """Listens, with room for one connection, and never accepts."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as server:
        port = server.getsockname()[1]
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{port}")
        yield port


def test_nothing_is_sent_once_cancelled(fake):
    driver = Driver()
    driver.cancel.set()
    with pytest.raises(CutShortError):
        driver.decide()
    assert not fake.requests


def test_a_name_lookup_is_not_waited_for(fake, monkeypatch):
    looking, answered = threading.Event(), threading.Event()

    def stuck_resolver(*arguments, **options):
        looking.set()
        answered.wait(60)
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", stuck_resolver)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", fake.url.replace("127.0.0.1", "localhost"))
    try:
        cut(Driver(), looking.is_set)
    finally:
        answered.set()


def test_connecting_is_cut(deaf_server):
    with socket.create_connection(("127.0.0.1", deaf_server)):
        cut(Driver(), lambda: "SYN_SENT" in connections_to(deaf_server))
        assert connections_to(deaf_server) == ["ESTABLISHED"]


def test_a_tls_handshake_is_cut(deaf_server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"https://127.0.0.1:{deaf_server}")
    cut(Driver(), lambda: connections_to(deaf_server) == ["ESTABLISHED"])
    assert not connections_to(deaf_server)


def test_a_stalled_upload_is_cut(deaf_server):
    started = monotonic()
    driver = Driver(kilobytes=6000)
    cut(driver, lambda: connections_to(deaf_server) and monotonic() > started + 1)
    assert not connections_to(deaf_server)


@pytest.mark.parametrize("at", ["headers", "stream"])
def test_a_silent_server_is_hung_up_on_and_the_reply_discarded_whole(fake, at):
    driver = Driver()
    hang = Hang(Reply(text("Deleting."), act("key", text="Delete")), at=at)
    fake.queue(hang)
    cut(driver, hang.started.is_set)
    assert hang.disconnected.wait(PATIENCE)
    driver.messages.append("Keep the originals.")
    driver.decide()
    [message] = fake.requests[-1]["messages"]
    assert [block["text"] for block in message["content"][:2]] == [TASK, "Keep the originals."]


def test_the_tokens_of_a_reply_that_was_cut_are_counted(fake):
    hang = Hang()
    fake.queue(Reply(text("So"), stop_reason="max_tokens"), hang)
    pause = threading.Event()
    error = cut(Driver(), lambda: hang.started.is_set() and not pause.wait(0.5))
    assert error.usage == billed(fake, cut_off=1)


def test_the_wait_before_a_retry_is_cut(fake):
    driver = Driver()
    fake.queue(HttpError(429, headers={"retry-after": "100"}))
    cut(driver, lambda: driver.notices)
    assert len(fake.requests) == 1


def test_a_released_reply_arrives(fake):
    hang = Hang(Reply(text("At last.")))
    fake.queue(hang)
    with ThreadPoolExecutor(1) as worker:
        deciding = worker.submit(Driver().decide)
        assert hang.started.wait(PATIENCE)
        hang.release()
        assert deciding.result(PATIENCE).calls[0].action.text == "At last."
