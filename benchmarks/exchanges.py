"""What it costs to keep a session's requests and replies: `python -m benchmarks.exchanges`."""

import json
import os
import random
import tempfile
import time
from base64 import b64encode
from statistics import median
from typing import Any

from benchmarks.tables import row, table
from deskcraft.cli.common import open_home

STEPS = 200
IMAGES_IN_A_REQUEST = 10
IMAGE_BYTES, TEXT_BYTES = 300_000, 3000


def measure() -> None:
    from evaluations.agents.base import Decision, Exchange
    from evaluations.guardrails.secrets import Vault
    from evaluations.store.exchanges import ExchangeWriter
    from evaluations.store.hashed_files import EXCHANGES, IMAGES

    writer, chance = ExchangeWriter([], Vault([])), random.Random(0)
    messages: list[Any] = []
    sent, texts, images, seconds = 0, 0, 0, []
    print(
        table("Steps", "Sent, MB", "Kept as text, MB", "Kept as images, MB", "Median CPU time, ms")
    )
    for number in range(1, STEPS + 1):
        image = b64encode(b"\x89PNG\r\n\x1a\n\0" + chance.randbytes(IMAGE_BYTES)).decode()
        messages.append({"role": "user", "content": [{"image": image}]})
        if number > IMAGES_IN_A_REQUEST:
            messages[1 - 2 * (IMAGES_IN_A_REQUEST + 1)] = {"role": "user", "content": "(gone)"}
        reply = chance.randbytes(TEXT_BYTES // 2).hex()
        sent += len(text := json.dumps(messages))
        # Parsed anew, as a remote agent's is.
        decision = Decision(exchange=Exchange(request={"messages": json.loads(text)}, reply=reply))
        started = time.process_time()
        step = writer.step(number, decision)
        seconds.append(time.process_time() - started)
        texts += len(EXCHANGES.get(step.exchange))
        images += sum(len(IMAGES.get(name)) for name in step.images)
        messages.append({"role": "assistant", "content": reply})
        if number in (STEPS // 4, STEPS):
            sizes = (f"{size / 1e6:,.1f}" for size in (sent, texts, images))
            print(row(str(number), *sizes, f"{1000 * median(seconds):.0f}"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(DESKCRAFT_HOME=home, DESKCRAFT_DATABASE_URL="")
        open_home()
        measure()
