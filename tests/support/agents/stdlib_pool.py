"""A pool's server that follows the manual, in the standard library alone.

Its arguments are the site, the token, the version and a script file to play.
"""

import json
import sys
import threading
import uuid
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener


def call(url, token, body=None):
    request = Request(url, body and json.dumps(body).encode(), {"Authorization": f"Bearer {token}"})
    with build_opener(ProxyHandler({})).open(request, timeout=90) as response:
        return json.load(response)


def play(url, token, script):
    while (seen := call(f"{url}/observation", token))["status"] != "ended":
        if seen["status"] == "ready":
            step = {"observation": seen["observation"], "actions": [script[seen["step"] - 1]]}
            call(f"{url}/step", token, step)


def serve(site, token, version, file):
    beat, playing = {"server": uuid.uuid4().hex, "version": version, "slots": 1}, []
    while True:
        answer = call(f"{site}/remote/pool/heartbeat", token, {**beat, "playing": playing})
        for each in answer["sessions"]:
            if each["session"] not in playing:
                given = site + each["path"], each["token"], json.loads(Path(file).read_text())
                threading.Thread(target=play, args=given, daemon=True).start()
        playing = [each["session"] for each in answer["sessions"]]


if __name__ == "__main__":
    serve(*sys.argv[1:])
