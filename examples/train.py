"""Exports a study, tunes a model on it with TRL, serves the result and evaluates it.

python examples/train.py --study pilot --model MODEL --out tuned -- starter --max-steps 30

What follows `--` goes to `deskcraft run`, which must be on the PATH. Run this program in an
environment of its own: see docs/guides/researchers/training.md.
"""

import argparse
import json
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset, load_dataset
from peft import LoraConfig
from transformers import AutoModelForImageTextToText, AutoProcessor, set_seed
from trl import DPOConfig, DPOTrainer, SFTConfig, SFTTrainer

STAGES = {"sft": (SFTTrainer, SFTConfig), "dpo": (DPOTrainer, DPOConfig)}
# The attention of the language model, and not that of the vision encoder.
TUNED_LAYERS = r"(?!.*(vision|visual)).*\.[qkvo]_proj"


def deskcraft(*arguments: object) -> None:
    if status := subprocess.run(["deskcraft", *map(str, arguments)]).returncode:
        sys.exit(status)


def export(stage: str, given: argparse.Namespace) -> Dataset | None:
    """The training split, if it has any rows."""
    folder = given.out / f"{stage}-data"
    deskcraft("export", "--format", stage, "--study", given.study, "--out", folder)
    splits = load_dataset(str(folder), streaming=True)
    if not any(splits.get("train", ())):
        print(f"{stage}: skipped, since the export has no rows for training.")
        return None
    return load_dataset(str(folder), split="train")


def tune(stage: str, model: Any, processor: Any, rows: Dataset, given: argparse.Namespace) -> Any:
    trainer_type, config_type = STAGES[stage]
    on_gpu = torch.cuda.is_available()
    config = config_type(
        output_dir=given.out / f"{stage}-log",
        # The default of 1,024 tokens can end inside a screenshot, and so before the answer.
        max_length=None,
        num_train_epochs=getattr(given, f"{stage}_epochs"),
        learning_rate=getattr(given, f"{stage}_rate"),
        per_device_train_batch_size=1,
        bf16=on_gpu,
        gradient_checkpointing=on_gpu,
        logging_strategy="epoch",
        save_strategy="no",
    )
    lora = LoraConfig(r=16, lora_alpha=32, target_modules=TUNED_LAYERS)
    trainer = trainer_type(
        model, args=config, train_dataset=rows, processing_class=processor, peft_config=lora
    )
    trainer.train()
    trainer.save_state()
    losses = [f"{entry['loss']:.3f}" for entry in trainer.state.log_history if "loss" in entry]
    print(f"{stage}: {len(rows)} rows, loss by epoch {', '.join(losses)}", flush=True)
    return trainer.model.merge_and_unload()


def train(given: argparse.Namespace) -> None:
    exported = {stage: rows for stage in STAGES if (rows := export(stage, given))}
    if not exported:
        sys.exit(f"The train split is empty. {given.out}/sft-data/README.md says what went where.")
    set_seed(0)
    dtype = torch.bfloat16 if torch.cuda.is_available() else torch.float32
    model = AutoModelForImageTextToText.from_pretrained(given.model, dtype=dtype)
    processor = AutoProcessor.from_pretrained(given.model, **given.processor)
    for stage, rows in exported.items():
        model = tune(stage, model, processor, rows, given)
    model.save_pretrained(given.out / "model")
    # The server then prepares a screenshot just as training did.
    processor.save_pretrained(given.out / "model")


@contextmanager
def serving(model: str, folder: Path) -> Iterator[str]:
    """Gives the URL of a server for `folder/model`, which requests name as `model`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()
    program = Path(sys.executable).with_name("transformers")
    command = [program, "serve", model, "--host", host, "--port", str(port)]
    with subprocess.Popen(command, cwd=folder) as server:
        try:
            while not is_listening(host, port):
                if server.poll() is not None:
                    sys.exit("The model's server did not start.")
                time.sleep(1)
            yield f"http://{host}:{port}/v1"
        finally:
            server.terminate()


def is_listening(host: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--study", required=True, help="The study or run to learn from")
    parser.add_argument("--model", required=True, help="A vision model's name or folder")
    parser.add_argument("--out", required=True, type=Path, help="The folder to write in")
    parser.add_argument("--processor", type=json.loads, default={}, help="Its settings, as JSON")
    parser.add_argument("--sft-epochs", type=int, default=3)
    parser.add_argument("--sft-rate", type=float, default=1e-4)
    parser.add_argument("--dpo-epochs", type=int, default=1)
    parser.add_argument("--dpo-rate", type=float, default=5e-6)
    parser.add_argument("run", nargs="+", help="The arguments of `deskcraft run`")
    given = parser.parse_args()
    out = given.out.resolve()
    if (out / "model").exists():
        # Results know a model only by its name, so two models must not share one.
        parser.error(f"{given.out} already holds a model. Choose another --out.")
    if not re.fullmatch(r"[\w.@-]{1,140}", out.name):
        parser.error("The folder names the agent, so use only letters, digits and . _ - @ in it.")

    train(given)
    torch.cuda.empty_cache()
    name = f"{out.name}/model"
    with serving(name, out.parent) as url:
        agent = ["--agent", f"neutral:{name}", "--agent-url", url]
        deskcraft("run", *agent, "--agent-option", "temperature=0", *given.run)


if __name__ == "__main__":
    main()
