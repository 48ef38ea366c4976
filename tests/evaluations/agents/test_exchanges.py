"""What is kept of each step's request and reply."""

import json
import re
from base64 import b64encode

import pytest

from evaluations.agents.base import Decision, Exchange
from evaluations.agents.remote.wire import parse_step
from evaluations.guardrails.secrets import Vault
from evaluations.protocol import events as ev
from evaluations.store.exchanges import ExchangeReader, ExchangeWriter
from evaluations.store.hashed_files import EXCHANGES, IMAGES
from tests.support import fake_anthropic as claude
from tests.support.agents.claude_driver import frame
from tests.support.agents.fake_models import CLAUDE, MODELS, PROVIDERS
from tests.support.agents.in_memory import CLICK, DONE, Table, error

pytestmark = pytest.mark.usefixtures("stored_files")


def keeping(agent, **options):
    table = Table(agent, **options)
    table.store, table.as_step = IMAGES, ExchangeWriter([], Vault([])).step
    return table


def kept(steps):
    """With the images put back, as anyone who reads a `jsonl` export would."""
    reader = ExchangeReader(steps)

    def encoded(name):
        assert name[0] in reader.images
        return b64encode(IMAGES.get(name[0])).decode()

    texts = (json.dumps(dict(reader.read(step.exchange))) for step in steps)
    return [json.loads(re.sub(r"[0-9a-f]{64}\.(png|jpeg|webp)", encoded, each)) for each in texts]


@pytest.mark.parametrize("spec", MODELS)
def test_the_kept_request_is_what_the_server_received(cast, spec):
    model = cast(spec)
    model.play(CLICK, {"action": "ask", "text": "Which?"}, CLICK, DONE)
    table = keeping(model.create(), size=(2800, 168)).run()
    table.send("message", "Those from Köln 😀.")
    table.agent = model.create()
    table.as_step = ExchangeWriter(table.of(ev.StepTaken), Vault([])).step
    exchanges = kept(table.run().of(ev.StepTaken))
    assert [each["request"] for each in exchanges] == model.fake.requests
    assert len(exchanges) == 4
    assert DONE["text"] in json.dumps(exchanges[-1]["reply"])
    assert not model.fake.rejections


@pytest.mark.parametrize("spec", PROVIDERS)
def test_a_step_keeps_the_attempt_that_gave_it_and_no_key(cast, spec):
    model = cast(spec)
    model.fake.queue(error(model, 500))
    model.play({"action": "done", "text": f"I saw {model.fake.api_key}."})
    [exchange] = kept(keeping(model.create()).run().of(ev.StepTaken))
    assert exchange["request"] == model.fake.requests[1]
    assert "I saw [key]." in json.dumps(exchange["reply"])


def test_claudes_request_for_notes_is_not_the_steps(cast):
    model = cast(CLAUDE)
    model.play(CLICK)
    model.fake.queue(error(model, 400, "prompt is too long"), claude.Reply(claude.text("Notes.")))
    model.play(DONE)
    exchanges = kept(keeping(model.create()).run().of(ev.StepTaken))
    assert [each["request"] for each in exchanges] == [model.fake.requests[n] for n in (0, 3)]


def test_a_long_session_stores_each_message_and_image_once():
    writer, messages, steps, sent = ExchangeWriter([], Vault([])), [], [], []
    for number in range(60):
        url = "data:image/png;base64," + b64encode(frame(number % 3, (64, 64))).decode()
        messages += [{"content": [{"image_url": url}, {"text": f"{number} " * 300}]}, {"n": 1}]
        sent.append({"request": {"model": "m", "messages": [*messages]}, "reply": "Yes."})
        steps.append(writer.step(number + 1, Decision(exchange=Exchange(**sent[-1]))))
    assert kept(steps) == sent
    assert [len(step.images) for step in steps] == [1] * 3 + [0] * 57
    assert max(len(EXCHANGES.get(step.exchange)) for step in steps) < 1500


def test_secrets_and_credentials_are_not_stored(monkeypatch):
    monkeypatch.setenv("DESKCRAFT_TASK_SECRET_PIN", "hunter-two")
    monkeypatch.setenv("LAB_TOKEN", "token-of-the-lab")
    said = [{"role": "user", "content": "hunter-two token-of-the-lab"}]
    request = {"messages": said, "max_tokens": 5, "api_key": "abc", "extra_headers": {"a": "b"}}
    decision = Decision(exchange=Exchange(request=request, reply="hunter-two"))
    [exchange] = kept([ExchangeWriter([], Vault(["pin"])).step(1, decision)])
    assert exchange == {
        "request": {
            "max_tokens": 5,
            "messages": [{"role": "user", "content": "{{secret:pin}} [key]"}],
        },
        "reply": "{{secret:pin}}",
    }


def test_a_remote_step_loses_its_credentials_before_it_waits_in_the_database():
    names = ("api_key", "aws_secret_access_key", "vertex_credentials", "token", "auth", "key")
    keys = dict.fromkeys(names, "of-the-lab")
    rest = {"max_tokens": 5, "tools": [{"properties": {"key": {}, "password": {}}}]}
    exchange = {"request": keys | rest | {"extra_body": keys | {"top_k": 1}}, "reply": ""}
    body = {"observation": 1, "actions": [DONE], "exchange": exchange}
    step = parse_step(json.dumps(body).encode())
    assert step.exchange.request == rest | {"extra_body": {"top_k": 1}}


@pytest.mark.parametrize("base", ["", "0" * 64 + ".json"])
def test_a_file_that_leans_on_what_the_trace_lacks_is_refused(base):
    lists = {"messages": [{"start": 0, "stop": 1}]}
    content = json.dumps({"base": base, "request": {}, "lists": lists, "reply": ""})
    step = ev.StepTaken(number=1, exchange=EXCHANGES.put(content.encode(), "json"))
    with pytest.raises(ValueError, match=r"its base lacks|no earlier step's"):
        ExchangeReader([step]).read(step.exchange)
