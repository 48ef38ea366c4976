import logging
import socket
import traceback
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from threading import Event

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evaluations.agents.base import AgentError
from evaluations.agents.claude.calls import read_calls
from evaluations.agents.claude.replies import BrokenStreamError, ReplyReader
from evaluations.agents.shared import retrying
from tests.support.agents.claude_driver import Driver, billed
from tests.support.fake_anthropic import Hang, HttpError, RawStream, Reply, act, text
from tests.support.fake_anthropic.events import events_of

ERROR_FIRST = RawStream(b"event: error\ndata: busy\n\n")


class RecordedWaits(Event):
    def __init__(self):
        super().__init__()
        self.waits = []

    def wait(self, timeout=None):
        self.waits.append(timeout)
        return False


def impatient(*arguments, **options):
    driver = Driver(*arguments, **options)
    driver.cancel = RecordedWaits()
    return driver


@pytest.mark.parametrize(
    "failure",
    [
        *(HttpError(status) for status in (408, 409, 429, 500, 504, 529)),
        Reply(act("type", text="wrong"), breaks=HttpError(529)),
        Reply(act("type", text="wrong"), breaks=HttpError(500)),
        Reply(act("type", text="wrong"), breaks="drop"),
        RawStream(b""),
        RawStream(b"<html>Sign in to the wifi</html>"),
        RawStream(b"event: message_start\ndata: {oops\n\n"),
        RawStream(b"event: message_start\ndata: \xff\n\n"),
        RawStream(b"event: message_start\ndata: [1]\n\n"),
        ERROR_FIRST,
    ],
)
def test_a_passing_failure_is_announced_and_the_same_request_sent_again(fake, failure):
    driver = impatient()
    fake.queue(failure, Reply(text("Done.")))
    decision = driver.decide()
    assert [call.action.action for call in decision.calls] == ["done"]
    assert fake.digests == [fake.digests[0]] * 2
    assert len(driver.notices) == 1
    assert "Retry 1 of 8" in driver.notices[0]
    was_declined = isinstance(failure, HttpError) or failure is ERROR_FIRST
    assert decision.usage == billed(fake, cut_off=0 if was_declined else 1)


def test_waits_double_up_to_a_cap_and_then_it_gives_up(fake):
    driver = impatient()
    fake.responder = lambda request: Reply(text("So"), breaks=HttpError(529, "Overloaded"))
    with pytest.raises(AgentError, match=r"Overloaded.*Gave up after 9 tries") as caught:
        driver.decide()
    for wait, most in zip(driver.cancel.waits, [1, 2, 4, 8, 16, 30, 30, 30], strict=True):
        assert 0.75 * most <= wait <= most
    assert (caught.value.blame, caught.value.usage) == ("provider", billed(fake, cut_off=9))


def test_retry_after_is_obeyed_in_seconds_or_as_a_date_and_ignored_as_nonsense(fake):
    driver = impatient()
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=100), usegmt=True)
    for value in ("nan", "soon", "47", date):
        fake.queue(HttpError(429, headers={"retry-after": value}))
    driver.decide()
    first, second, seconds, until_date = driver.cancel.waits
    assert first <= retrying.FIRST_BACKOFF_SECONDS < second < seconds == 47 < until_date <= 100


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (HttpError(400, "Retention is required."), "refused the request.*Retention is required"),
        (HttpError(402), "out of credit"),
        (HttpError(403), "not allowed to use claude-opus-5-6"),
        (HttpError(413), "too large"),
        (HttpError(429, code="enforced_spend_limit_reached"), "spend limit. See its billing"),
        (HttpError(429, headers={"retry-after": "3600"}), "wait of 3600 s"),
        (HttpError(500, headers={"x-should-retry": "false"}), "said 500"),
        (HttpError(307, headers={"location": "/v1/messages"}), "redirects"),
        (Reply(text("So"), breaks=HttpError(402)), "out of credit"),
    ],
)
def test_a_lasting_failure_names_its_cause_at_once(fake, failure, cause):
    fake.queue(failure)
    with pytest.raises(AgentError, match=cause):
        impatient().decide()
    assert len(fake.requests) == 1


def test_a_wrong_key_is_named(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-another-dummy")
    with pytest.raises(AgentError, match="Check ANTHROPIC_API_KEY"):
        impatient().decide()


def test_a_misspelt_model_is_named():
    with pytest.raises(AgentError, match="claude-opsu-5-6 was not found"):
        impatient("claude-opsu-5-6").decide()


def test_a_server_that_is_down_is_named(monkeypatch):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{not_listening.getsockname()[1]}"
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://{address}")
        with pytest.raises(AgentError, match=f"{address}.*Gave up after 2 tries"):
            impatient(retries=1).decide()


def test_a_stream_that_stays_silent_is_given_up_and_retried(fake):
    hang = Hang()
    fake.queue(hang)
    assert impatient(silence_seconds=1).decide().calls[0].action.action == "done"
    assert hang.disconnected.wait(5)


def test_the_key_reaches_no_record_notice_error_or_log(fake, caplog):
    caplog.set_level(logging.DEBUG)
    driver = impatient()
    echo = f"Bad token {fake.api_key}"
    fake.queue(HttpError(500, echo), Reply(act("key", text="a")), HttpError(401, echo))
    driver.step()
    with pytest.raises(AgentError, match=r"Bad token \[key\]") as caught:
        driver.decide()
    assert caught.value.__context__ is None
    seen = [driver.steps, driver.notices, traceback.format_exception(caught.value), caplog.text]
    assert "Sending HTTP Request" in caplog.text
    assert fake.api_key not in repr([*seen, vars(driver.agent)])


def _places(value):
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in children:
        yield value, key
        if isinstance(child, dict | list):
            yield from _places(child)


@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
@settings(
    derandomize=True, deadline=None, max_examples=400, suppress_health_check=list(HealthCheck)
)
@given(st.data(), st.sampled_from([None, -1, 7, "x", [], {}]))
def test_a_stream_with_any_one_value_spoilt_is_read_or_called_broken(data, spoilt):
    content = [text("Hi."), {"type": "tool_use", "id": "a", "name": "b", "input": {"c": 1}}]
    events = events_of(Reply(*content), content, "model", {"input_tokens": 5})
    places = list(_places(events))
    holder, key = places[data.draw(st.integers(0, len(places) - 1))]
    holder[key] = spoilt
    reader = ReplyReader()
    try:
        for event in events:
            reader.read(event)
        reply = reader.finish()
    except BrokenStreamError:
        return
    assert len(read_calls([reply], {"fields": {"tools": [{"type": "other"}]}})) == 1


def test_fields_and_blocks_that_the_sdk_does_not_know_are_kept_as_given():
    content = [
        text("Hi.") | {"tone": "warm"},
        {"type": "thinking", "thinking": "Hm.", "signature": "s", "depth": 2},
        {"type": "not_invented_yet", "payload": {"a": [1]}},
        {"type": "tool_use", "id": "a", "name": "b", "input": {"c": 1}, "toolset_name": "d"},
    ]
    events = events_of(Reply(*content), content, "model", {"input_tokens": 5})
    events[-2]["delta"]["mood"] = "calm"
    events[-2]["usage"]["dreams"] = 3
    reader = ReplyReader()
    for event in events:
        reader.read(event)
    reply = reader.finish()
    assert (reply["content"], reply["mood"], reply["usage"]["dreams"]) == (content, "calm", 3)
