"""Training data in the agent's own format."""

import json
from io import BytesIO

import pytest
from django.core.files.storage import default_storage
from PIL import Image

from evaluations.agents.base import Decision, Exchange
from evaluations.exports.chat_messages import Chat, UnknownShapeError
from evaluations.guardrails.secrets import Vault
from evaluations.models import Session
from evaluations.ops.backup.verification import files_of
from evaluations.protocol import events as ev
from evaluations.protocol.calls import Call
from evaluations.protocol.plan import AgentConfig
from evaluations.protocol.policy import Policy
from evaluations.sessions import stored_files as storage
from evaluations.store.exchanges import ExchangeWriter
from evaluations.store.hashed_files import EXCHANGES
from evaluations.visibility.access import OPERATOR
from evaluations.visibility.projection import project_event
from tests.support.agents.fake_models import CLAUDE, OPENAI, QWEN, qwen_call
from tests.support.sessions.modelled import corrected, take
from tests.support.sessions.played import SIZE, Stage, click, rows_of, shade_of

pytestmark = pytest.mark.usefixtures("db", "stored_files")
TARS = "uitars:UI-TARS-1.5-7B"
CLICK = {"action": "left_click", "coordinate": [20, 45]}
DONE = {"action": "done", "text": "Done."}
_MESSAGES = ("prompt", "tools", "completion", "chosen", "rejected", "rejected_without_reasoning")


@pytest.fixture
def native(export):
    def run(name, **filters):
        out = export(name, style="native", **filters)
        run.card = (out / "README.md").read_text()
        return [
            row | {key: [*map(json.loads, row[key])] for key in _MESSAGES if row.get(key)}
            for row in rows_of(out)
        ]

    return run


def text_of(messages):
    [message] = messages
    return message["content"][0]["text"]


def test_an_open_models_pair_has_its_request_its_reply_and_its_coordinates(cast, native):
    model = cast(TARS, SIZE)
    corrected(model)
    [pair] = native("dpo")
    sent = model.fake.requests[1]
    assert [each["role"] for each in pair["prompt"]] == [each["role"] for each in sent["messages"]]
    assert text_of(pair["prompt"][:1]) == sent["messages"][0]["content"]
    assert text_of(pair["prompt"][2:3]) == sent["messages"][2]["content"]
    shown = [Image.open(BytesIO(each["bytes"])) for each in pair["images"]]
    assert [each.tobytes() for each in shown] == [e.tobytes() for e in model.fake.images(sent)]
    assert [(each.size, shade_of(each)) for each in shown] == [((168, 84), 0), ((168, 84), 1)]
    bare = "Action: click(start_box='<|box_start|>({})<|box_end|>')"
    assert text_of(pair["rejected"]) == "Thought: I aim.\n" + bare.format("42,42")
    assert text_of(pair["rejected_without_reasoning"]) == bare.format("42,42")
    assert text_of(pair["chosen"]) == bare.format("126,5")

    labelled, took = native("sft")
    assert text_of(labelled["completion"]).startswith("Thought: I aim.")
    assert (took["prompt"], took["completion"]) == (pair["prompt"], pair["chosen"])
    assert "Left out 1 example. A person acted on a screen for which" in native.card


@pytest.mark.parametrize(
    ("spec", "name", "arguments"),
    [
        (CLAUDE, "left_click", {"coordinate": [120, 5]}),
        (OPENAI, "computer", {"actions": [{"type": "click", "button": "left", "x": 120, "y": 5}]}),
    ],
)
def test_a_providers_tool_calls_and_reasoning_become_messages(cast, native, spec, name, arguments):
    corrected(cast(spec, SIZE))
    [pair] = native("dpo")
    *_, called, result, shown = prompt = pair["prompt"]
    assert [each["role"] for each in prompt] == ["system", "user", "assistant", "tool", "user"]
    assert result["tool_call_id"] == called["tool_calls"][0]["id"]
    assert (shown["content"], len(pair["images"])) == ([{"type": "image"}], 2)
    assert pair["tools"][1]["function"]["name"] == "report_failure"
    [chosen], [rejected] = pair["chosen"], pair["rejected"]
    assert [call["function"] for call in chosen["tool_calls"]] == [
        {"name": name, "arguments": arguments}
    ]
    assert rejected["reasoning_content"]
    assert "reasoning_content" not in chosen


def test_a_call_that_the_server_took_out_of_the_text_is_put_back(cast, native):
    model = cast(QWEN, SIZE)
    function = {"name": "computer_use", "arguments": json.dumps(CLICK)}
    message = {"content": "Action: Go.", "reasoning": "Hm.", "tool_calls": [{"function": function}]}
    model.fake.queue({"message": message, "finish_reason": "tool_calls"})
    take(Stage(agent=model.config()), model).end()
    [row] = native("sft")
    content = [{"type": "text", "text": f"Action: Go.\n{qwen_call(**CLICK)}"}]
    assert row["completion"] == [
        {"role": "assistant", "content": content, "reasoning_content": "Hm."}
    ]
    assert "Left out 1 example. No request and reply were kept" in native.card


def test_a_person_who_acts_after_a_false_claim_gets_that_steps_request(cast, native):
    model = cast(TARS, SIZE)
    take(Stage(agent=model.config()), model, DONE).drive(click(80)).command("accept").check(1)
    hinted = take(Stage(agent=model.config()), model, DONE).command("message", "It is not.")
    hinted.drive(click(80)).end(0)
    unspelled = take(Stage(agent=model.config()), model, DONE).drive(click(9, "middle_click"))
    unspelled.command("accept").check(0)
    [row] = native("sft")
    assert (row["made_by"], len(row["prompt"])) == ("person", 2)
    assert "Left out 1 example. A person's action has no spelling" in native.card
    assert "Left out 2. Such a session had only decisions that were left out." in native.card


def remote_step(stage, request, reply):
    calls = [Call(id="1", action=click(1))]
    decision = Decision(calls=calls, exchange=Exchange(request=request, reply=reply))
    stage.settle().append(ExchangeWriter([], Vault([])).step(stage.state.steps + 1, decision))
    return stage.settle()


def test_a_remote_agents_own_spelling_is_used(native):
    asked = [{"role": "user", "content": "Go."}]
    parent = remote_step(Stage(agent=AgentConfig(kind="remote")), asked, "tap 1").end(0)
    for x in (60, 120):
        branch = parent.rewind(1, shade=0).drive(click(x))
        branch.append(ev.ActionsSpelled(actions=[click(60)], reply="tap 60"))
        branch.end(0)
    [pair] = native("dpo")
    assert [text_of(pair[key]) for key in ("prompt", "chosen", "rejected")] == [
        *("Go.", "tap 60", "tap 1")
    ]
    assert "Left out 1 pair. A person's action has no spelling" in native.card


def test_what_cannot_be_read_is_counted_and_stops_nothing(native):
    stage = Stage(agent=AgentConfig(kind="remote"))
    elsewhere = {"type": "image_url", "image_url": {"url": stage.frozen_screen}}
    broken = {"image": "iVBORw0KGgo" + "A" * 53}
    for content in ([elsewhere], [broken], "Lost.", "Fine."):
        remote_step(stage, [{"role": "user", "content": content}], "Yes.")
    remote_step(stage, {"contents": [{"parts": []}]}, "Yes.").end()
    default_storage.delete(EXCHANGES.path(stage.of_kind("step")[2].exchange))
    assert [text_of(row["prompt"]) for row in native("sft")] == ["Fine."]
    assert "Left out 2 examples. The kept request or reply is in a shape" in native.card
    assert "Left out 2 examples. The kept request, or an image in it, is missing" in native.card


def test_a_request_that_ends_with_the_assistant_needs_the_whole_reply():
    begun = [{"role": "user", "content": "Go."}, {"role": "assistant", "content": "Thought: "}]
    chat = Chat({"messages": begun})
    assert (len(chat.prompt), text_of(chat.answer("Thought: Hm.<|im_end|>"))) == (1, "Thought: Hm.")
    for reply in ("Hm.", None, "", 5, {"choices": []}):
        with pytest.raises(UnknownShapeError):
            chat.answer(reply)


def test_a_session_with_secrets_gives_nothing_unless_asked(cast, native, export):
    model = cast(QWEN, SIZE)
    take(Stage(agent=model.config(), policy=Policy(secrets=["pin"])), model, CLICK).end()
    assert native("sft") == []
    assert not (export("jsonl") / "exchanges").exists()
    assert len(native("sft", secret_files=True)) == 1


def test_exchanges_are_hidden_verified_purged_and_imported(
    cast, native, export, bring, stored_files
):
    parent = corrected(cast(QWEN, SIZE))
    step = parent.of_kind("step")[0]
    assert "exchange" not in project_event(step, OPERATOR)
    wanted, out = native("dpo"), export("jsonl")

    verified = files_of(parent.row.id)
    assert EXCHANGES.path(step.exchange) in verified
    assert sum(path.endswith(".png") for path in verified) == 2

    assert storage.free(Session.objects.all())
    assert stored_files() == []
    Session.objects.exclude(parent=None).delete()
    Session.objects.all().delete()
    bring(out)
    assert [
        [row[key] for key in (*_MESSAGES[:2], "chosen", "images")] for row in native("dpo")
    ] == [[row[key] for key in (*_MESSAGES[:2], "chosen", "images")] for row in wanted]
