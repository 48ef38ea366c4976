"""Compares what a neutral agent sent with what the `sft` export holds."""

from io import BytesIO

from PIL import Image

from evaluations.exports.episodes import episodes_of
from evaluations.exports.prompts import Prompter
from evaluations.exports.selection import Selection
from evaluations.exports.writer import write_export
from evaluations.store.hashed_files import IMAGES
from tests.support.fake_openai.server import image_of
from tests.support.sessions.played import rows_of


def _pixels(image):
    return image.size, image.convert("RGB").tobytes()


def _as_exported(request):
    """In TRL's shape, a picture leaves only its place in the messages."""
    place = {"type": "image", "text": None}
    parts = [part for message in request["messages"] for part in message["content"]]
    [screen] = (image_of(part["image_url"]["url"]) for part in parts if "image_url" in part)
    messages = [
        message | {"content": [place if "image_url" in p else p for p in message["content"]]}
        for message in request["messages"]
    ]
    return messages, _pixels(screen)


def compare_with_the_export(session_id, requests, folder):
    """`requests` are those of the session's own steps. Gives how many of them became rows."""
    [episode] = episodes_of([session_id], secret_files=False)
    steps = [
        (index, turn)
        for index, turn in enumerate(episode.turns)
        if getattr(turn, "step", None) and not turn.copied
    ]
    sent = {turn.seq: _as_exported(each) for (_, turn), each in zip(steps, requests, strict=True)}
    # A refused or unreadable step is no row, but a pair may have its prompt.
    for index, turn in steps:
        screen = _pixels(Image.open(BytesIO(IMAGES.get(turn.before))))
        assert sent[turn.seq] == (Prompter(episode).before(index)["prompt"], screen), turn.step

    write_export("sft", Selection(), folder)
    rows = [r for r in rows_of(folder) if r["session"] == str(session_id) and r["seq"] in sent]
    for row in rows:
        [screen] = row["images"]
        assert sent[row["seq"]] == (row["prompt"], _pixels(Image.open(BytesIO(screen["bytes"]))))
    return len(rows)
