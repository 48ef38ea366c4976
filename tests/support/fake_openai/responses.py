"""The Responses API, without `previous_response_id`."""

import json
from itertools import count

from tests.support.fake_openai.server import Fake, image_of, require

FIELDS = {
    "model", "input", "instructions", "tools", "include", "store", "reasoning",
    "parallel_tool_calls", "max_output_tokens",
}  # fmt: skip
CALLS = ("computer_call", "function_call")


def computer(*actions, checks=()):
    pending = [
        {"id": f"cu_sc_{n}", "code": "malicious_instructions", "message": text}
        for n, text in enumerate(checks)
    ]
    return {"type": "computer_call", "actions": list(actions), "pending_safety_checks": pending}


def function(name, **arguments):
    return {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}


def message(text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "role": "assistant", "content": content}


class FakeResponses(Fake):
    """An answer is a list of output items, or fields of the response. Reasoning is added."""

    path = "/v1/responses"

    def __init__(self):
        super().__init__()
        self.issued = {}
        self._follower = {}
        self._numbers = count(1)

    def check(self, request):
        require(request.keys() <= FIELDS and request["model"], "Unknown or missing parameter.")
        for tool in request.get("tools", []):
            if tool != {"type": "computer"}:
                schema = tool["parameters"]
                require(schema["additionalProperties"] is False, "A strict schema is closed.")
                require(schema["required"] == list(schema["properties"]), "All are required.")
        items, unanswered, images = request["input"], {}, 0
        for item, following in zip(items, [*items[1:], {}], strict=True):
            if "id" in item:
                self._check_replayed(item, following, request)
                if item["type"] in CALLS:
                    unanswered[item["call_id"]] = item
            elif item.get("role") == "user":
                require(not unanswered, f"No tool output found for {list(unanswered)}.")
                require(item["content"], "A message is empty.")
                for part in item["content"]:
                    if part["type"] == "input_image":
                        images += bool(image_of(part["image_url"]))
                        require(item is items[0], "A later message may not hold an image.")
                    else:
                        require(part["type"] == "input_text" and part["text"], "Bad content.")
            else:
                require(item["call_id"] in unanswered, "No tool call found for an output.")
                _check_output(item, unanswered.pop(item["call_id"]))
        require(not unanswered, f"No tool output found for {list(unanswered)}.")
        # Without that tool, OpenAI's guide to images allows hundreds in a request.
        if {"type": "computer"} in request.get("tools", []):
            require(images <= 1, "Computer tool cannot use multiple image inputs.")

    def _check_replayed(self, item, following, request):
        require(item == self.issued.get(item["id"]), f"Item {item['id']} was changed.")
        if item["type"] == "reasoning":
            follows = following.get("id", "") == self._follower.get(item["id"])
            require(follows, "Reasoning was provided without its required following item.")
            stored = request.get("store", True) or item["encrypted_content"]
            require(stored, "Items are not persisted when store is false.")

    def reply(self, request, answer):
        fields = answer if isinstance(answer, dict) else {"output": answer}
        sealed = "sealed" if "reasoning.encrypted_content" in request.get("include", []) else None
        summary = [{"type": "summary_text", "text": "I look at the screen."}]
        reasoning = {"type": "reasoning", "summary": summary, "encrypted_content": sealed}
        output = []
        for item in [reasoning, *fields.get("output", [])]:
            number = next(self._numbers)
            item = item | {"id": f"item_{number}", "status": "completed"}
            if item["type"] in CALLS:
                item["call_id"] = f"call_{number}"
            self.issued[item["id"]] = item
            output.append(item)
        if len(output) > 1:
            self._follower[output[0]["id"]] = output[1]["id"]
        tokens = 100 + 300 * len(request["input"])
        details = {"cached_tokens": 30, "cache_write_tokens": 20}
        usage = {"input_tokens": tokens, "input_tokens_details": details, "output_tokens": 10}
        return {"id": f"resp_{number}", "status": "completed", "usage": usage} | (
            fields | {"output": output}
        )


def _check_output(item, call):
    require(item["type"] == f"{call['type']}_output", "The output is of the wrong type.")
    if call["type"] == "function_call":
        require(isinstance(item["output"], str), "The output must be text.")
        return
    require(item["output"]["type"] == "computer_screenshot", "The output must be a screenshot.")
    image_of(item["output"]["image_url"])
    acknowledged = item.get("acknowledged_safety_checks", [])
    require(acknowledged == call["pending_safety_checks"], "Unacknowledged safety check.")
