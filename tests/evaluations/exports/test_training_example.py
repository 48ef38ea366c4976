"""examples/train.py, with TRL's real trainers, a real model and `transformers serve`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import exported, leftovers, script
from tests.support.installation import Installation
from tests.support.sessions.played import rows_of
from tests.support.tasks import NOTE, OPEN_NOTE, output_is, task, write_pack

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

# scripts/test installs it.
PYTHON = Path.home() / ".cache/deskcraft-tests/training/bin/python"
MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
# One tile of 128 pixels, which is four tokens.
SMALL_IMAGES = {
    "do_image_splitting": False,
    "size": {"longest_edge": 128},
    "max_image_size": {"longest_edge": 128},
    "image_seq_len": 4,
}
LESSON = [
    {"action": "type", "text": "hello"},
    # The wrong step. Were it the first, no example would have a session's opening prompt.
    {"action": "wait", "duration": 0.1},
    {"action": "key", "text": "ctrl+s"},
    {"action": "done"},
]
LABEL_TWO_STEPS = """
from django.contrib.auth.models import User
from evaluations.models import Session
session = Session.objects.get()
seqs = session.events.filter(kind="step").order_by("seq").values_list("seq", flat=True)
session.ratings.create(
    rater=User.objects.create_user("rater"),
    answers={"success": "yes"},
    labels=[{"seq": s, "on": "step", "label": l} for s, l in zip(seqs[1:], ["wrong", "right"])],
)
"""


def losses(out, stage):
    state = json.loads((out / f"{stage}-log/trainer_state.json").read_text())
    return [entry["loss"] for entry in state["log_history"] if "loss" in entry]


def test_a_model_learns_from_an_export_and_is_then_evaluated(tmp_path, pytestconfig):
    memo = task(
        instruction="Write hello in the open note, and save it.",
        config=OPEN_NOTE,
        evaluator=output_is(f"cat {NOTE}", "hello"),
    )
    pack = write_pack(tmp_path / "notes", memo=memo)
    site = Installation(tmp_path / "home", {"DESKCRAFT_DOWNLOADS": "off"})
    site.cli("run", pack, "--agent", script(tmp_path, *LESSON), "--name", "lesson")
    site.shell(LABEL_TWO_STEPS)

    out = tmp_path / "tuned"
    command = [
        *(PYTHON, pytestconfig.rootpath / "examples/train.py"),
        *("--study", "lesson", "--model", MODEL, "--out", out),
        *("--processor", json.dumps(SMALL_IMAGES)),
        *("--sft-epochs", "8", "--sft-rate", "2e-3", "--dpo-epochs", "3", "--dpo-rate", "1e-4"),
        *("--", "notes", "--name", "tuned", "--max-steps", "4", "--agent-option", "max_tokens=48"),
    ]
    environment = site.env | {
        "PATH": f"{Path(sys.executable).parent}:{site.env['PATH']}",
        "OMP_NUM_THREADS": "1",
        "HF_DATASETS_CACHE": str(tmp_path / "datasets"),
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    }
    subprocess.run(command, env=environment, cwd=site.home, check=True)

    assert [len(rows_of(out / f"{stage}-data")) for stage in ("sft", "dpo")] == [3, 1]
    sft, dpo = losses(out, "sft"), losses(out, "dpo")
    assert sft[-1] < sft[0] / 2
    assert dpo[-1] < dpo[0]

    # What so small a model says is not ours to promise, but the server must have answered.
    session = exported(site, tmp_path / "sessions")[-1]
    steps = [event for event in session["events"] if event["kind"] == "step"]
    print(session["outcome"], *((each["calls"], each["message"]) for each in steps), sep="\n")
    assert session["agent"] == "tuned/model"
    assert session["outcome"] in ("passed", "failed")
    assert all(step["usage"]["output_tokens"] and step["exchange"] for step in steps)
    assert 0 < steps[0]["usage"]["input_tokens"] < 700, "the server keeps the images small too"
    assert not leftovers(site)
