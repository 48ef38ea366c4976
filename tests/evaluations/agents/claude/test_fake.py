"""The fake is only worth passing if each of its refusals really fires."""

from base64 import b64encode

import anthropic
import pytest

from tests.support.agents.claude_driver import CURRENT, JANUARY, NOVEMBER, frame
from tests.support.fake_anthropic import Reply, act, text

TOOLSET = {"type": "computer_toolset_20260801"}
OLD_TOOL = {"name": "computer", "display_width_px": 800, "display_height_px": 600}
MARKER = {"cache_control": {"type": "ephemeral"}}


def image(size=(64, 64), number=0, kilobytes=0, **source):
    data = b64encode(frame(number, size, kilobytes)).decode()
    source = {"type": "base64", "media_type": "image/webp", "data": data} | source
    return {"type": "image", "source": source}


def saying(*blocks, **fields):
    return {"messages": [{"role": "user", "content": list(blocks)}], **fields}


def send(fake, fields, headers=None):
    """Through the SDK's own streaming helper, which also proves the events well formed."""
    with (
        anthropic.Anthropic(api_key=fake.api_key, base_url=fake.url, max_retries=0) as client,
        client.beta.messages.stream(
            model=CURRENT,
            max_tokens=2000,
            messages=[{"role": "user", "content": "Hello."}],
            extra_body=fields,
            extra_headers=headers,
        ) as stream,
    ):
        return stream.get_final_message()


def assert_refused(fake, fields, cause, status=400, headers=None):
    with pytest.raises(anthropic.APIStatusError, match=cause) as caught:
        send(fake, fields, headers)
    assert caught.value.status_code == status
    assert caught.value.type.endswith(("_error", "too_large"))
    assert fake.rejections == [caught.value.api_message]


@pytest.mark.parametrize(
    ("headers", "status", "cause"),
    [
        ({"Authorization": "Bearer sk-another-dummy"}, 401, "invalid API key"),
        ({"anthropic-version": "2020-01-01"}, 400, "anthropic-version"),
        ({"anthropic-beta": "computer-use-2099-01-01"}, 400, "anthropic-beta"),
        ({"Content-Type": "text/plain"}, 400, "content-type"),
    ],
)
def test_bad_headers_are_refused(fake, headers, status, cause):
    assert_refused(fake, {}, cause, status, headers)


def test_an_unknown_model_is_not_found(fake):
    assert_refused(fake, {"model": "claude-nonesuch"}, "claude-nonesuch", 404)


def test_a_request_over_32_mb_is_refused(fake):
    assert_refused(fake, saying(*[image((1920, 1080), kilobytes=4000)] * 7), "exceeds", 413)


BUDGET = {"type": "enabled", "budget_tokens": 1024}
BAD_REQUESTS = {
    "temperature": lambda: {"temperature": 0},
    "top_p": lambda: {"top_p": 0.5},
    "top_k": lambda: {"top_k": 5},
    "body.colour: Extra": lambda: {"colour": "red"},
    "Extra inputs": lambda: {"betas": []},
    "max_tokens": lambda: {"model": JANUARY, "max_tokens": 64_001},
    "thinking.type.enabled": lambda: {"thinking": BUDGET},
    "thinking.type.disabled": lambda: {"thinking": {"type": "disabled"}},
    "thinking.type.adaptive": lambda: {"model": JANUARY, "thinking": {"type": "adaptive"}},
    "budget_tokens": lambda: {"model": JANUARY, "thinking": BUDGET, "max_tokens": 1024},
    "effort": lambda: {"model": NOVEMBER, "output_config": {"effort": "xhigh"}},
    "tool_choice": lambda: {"tools": [TOOLSET], "tool_choice": {"type": "any"}},
    "not support computer_20251124": lambda: {"tools": [OLD_TOOL | {"type": "computer_20251124"}]},
    "not support computer_toolset": lambda: {"model": JANUARY, "tools": [TOOLSET]},
    "needs the beta": lambda: {
        "model": JANUARY,
        "tools": [OLD_TOOL | {"type": "computer_20250124"}],
    },
    "tools.0.name: Extra": lambda: {"tools": [TOOLSET | OLD_TOOL]},
    "input_schema: Field required": lambda: {"tools": [{"name": "ask"}]},
    "name: must match": lambda: {"tools": [{"name": "ask me", "input_schema": {}}]},
    "names must be unique": lambda: {"tools": [TOOLSET, {"name": "computer", "input_schema": {}}]},
    "at least one message": lambda: {"messages": []},
    "unexpected role": lambda: {"messages": [{"role": "tool", "content": "Hi"}]},
    "non-empty content": saying,
    "blocks must be non-empty": lambda: saying(text(" ")),
    "content.0.colour: Extra": lambda: saying(text("Hi") | {"colour": "red"}),
    "type dialogue is not allowed": lambda: saying({"type": "dialogue"}),
    "malformed": lambda: saying("Hi"),
    "prefill": lambda: {
        "messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "So"}]
    },
    "Could not process image": lambda: saying(image(data="AAAA")),
    "media type": lambda: saying(image(media_type="image/png")),
    "10 MB": lambda: saying(image((2000, 1400), kilobytes=8000)),
    "image is too large": lambda: saying(image((2577, 28))),
    "is too large": lambda: saying(image((1500, 1000)), model=NOVEMBER),
    "many-image": lambda: saying(*[image((2001, 28))] * 21),
    "101 > 100": lambda: saying(*[image()] * 101, model=JANUARY),
    "601 > 600": lambda: saying(*[image()] * 601),
    "prompt is too long": lambda: saying(text("word " * 170_000), model=JANUARY),
    "maximum of 4": lambda: saying(*[text("Hi") | MARKER] * 4, **MARKER),
    "must be 5m or 1h": lambda: {"cache_control": {"type": "ephemeral", "ttl": "1d"}},
    "must not come after": lambda: saying(
        text("Hi") | MARKER, cache_control={"type": "ephemeral", "ttl": "1h"}
    ),
}


@pytest.mark.parametrize("cause", BAD_REQUESTS)
def test_a_bad_request_is_refused(fake, cause):
    assert_refused(fake, BAD_REQUESTS[cause](), cause)


def test_requests_right_at_the_limits_pass(fake):
    send(fake, saying(*[image((2576, 28))] * 20))
    send(fake, saying(*[image()] * 100, model=JANUARY))
    send(fake, saying(*[text("Hi") | MARKER] * 4))
    assert len(fake.requests) == 3


def second_request(fake, model=CURRENT):
    """A valid request that answers a signed turn."""
    fields = saying(text("Go."), image(), model=model, system="Work.", tools=[TOOLSET])
    fields["thinking"] = {"type": "adaptive", "display": "summarized"}
    fake.queue(Reply(act("key", text="a")))
    content = [block.to_dict() for block in send(fake, fields).content]
    result = {"type": "tool_result", "tool_use_id": content[1]["id"], "toolset_name": "computer"}
    fields["messages"] += [
        {"role": "assistant", "content": content},
        {"role": "user", "content": [result | {"content": [text("OK")]}]},
    ]
    return fields


def turn(request, index):
    return request["messages"][index]["content"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda r: turn(r, 2).__setitem__(0, text("Hi")), "without `tool_result`"),
        (lambda r: r["messages"].pop(), "without `tool_result`"),
        (lambda r: turn(r, 2).insert(0, text("Stop!")), "must come first"),
        (lambda r: turn(r, 2).append(turn(r, 2)[0]), "unexpected `tool_use_id`"),
        (lambda r: turn(r, 1).append(turn(r, 1)[1]), "ids must be unique"),
        (lambda r: turn(r, 1)[1].update(input="a"), "must be an object"),
        (lambda r: turn(r, 2)[0].pop("toolset_name"), "toolset_name"),
        (lambda r: turn(r, 2)[0].update(content=[text("")]), "non-empty"),
        (lambda r: turn(r, 2)[0].update(is_error=True, content=[image()]), "`is_error` is true"),
        (lambda r: turn(r, 1)[0].update(thinking="Other."), "signature"),
        (lambda r: turn(r, 0).pop(), "signature"),
        (lambda r: turn(r, 0)[1].update(image(number=1)), "signature"),
        (lambda r: r.update(system="Work well."), "signature"),
        (lambda r: r["tools"].append({"name": "ask", "input_schema": {}}), "signature"),
    ],
)
def test_a_spoilt_history_is_refused(fake, spoil, cause):
    request = second_request(fake)
    send(fake, request)
    spoil(request)
    assert_refused(fake, request, cause)


def test_moving_a_cache_marker_keeps_signatures_valid(fake):
    request = second_request(fake)
    turn(request, 0)[0].update(MARKER)
    assert send(fake, request).stop_reason == "end_turn"


def test_an_older_model_lets_an_old_screenshot_go(fake):
    request = second_request(fake, "claude-opus-4-8")
    turn(request, 0).pop()
    assert send(fake, request).stop_reason == "end_turn"


def test_thinking_is_empty_unless_a_summary_is_asked_for(fake):
    assert send(fake, {"thinking": {"type": "adaptive"}}).content[0].thinking == ""


def test_the_environment_holds_no_other_provider(fake):
    given = fake.environment({"OPENAI_API_KEY": "dummy", "ANTHROPIC_PROFILE": "dummy", "A": "b"})
    assert "dummy" not in given.values()
    assert (given["A"], given["ANTHROPIC_BASE_URL"]) == ("b", fake.url)
