"""A remote agent, in the standard library alone. Put your model in `decide`.

As it stands, it plays a script file, one entry a step:

    export DESKCRAFT_AGENT_URL=... DESKCRAFT_AGENT_TOKEN=...
    python examples/remote_agent.py steps.json
"""

import base64
import json
import os
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

skipped_steps = set()


def decide(observation, screen_png, script):
    """Give the next step's actions."""
    for message in observation["messages"]:
        print("User:", message)
    for result in observation["results"]:
        print(f"{result['action']['action']}: {result['status']} {result['text']}")
        if result["status"] == "skipped":  # The user spoke, or the screen changed. Try it again.
            skipped_steps.add(observation["step"] - 1)
    return script[observation["step"] - 1 - len(skipped_steps) :][:1] or [{"action": "done"}]


def call(resource, body=None):
    request = Request(
        f"{os.environ['DESKCRAFT_AGENT_URL']}/{resource}",
        data=body and json.dumps(body).encode(),
        headers={"Authorization": f"Bearer {os.environ['DESKCRAFT_AGENT_TOKEN']}"},
    )
    try:
        with urlopen(request, timeout=90) as response:
            return json.load(response)
    except HTTPError as error:
        if error.code == 409:  # The user spoke first; the next observation has the message.
            return None
        sys.exit(f"{error.code}: {error.read().decode()}")


def main():
    script = json.loads(Path(sys.argv[1]).read_text()) if sys.argv[1:] else []
    while (observation := call("observation"))["status"] != "ended":
        if observation["status"] == "ready":
            screen_png = base64.b64decode(observation["screen"]["png"])
            actions = decide(observation, screen_png, script)
            step = {"observation": observation["observation"], "actions": actions, "watch": True}
            call("step", step)


if __name__ == "__main__":
    main()
