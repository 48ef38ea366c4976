"""Each export, read back by the tool that it is made for."""

import io
import json
from base64 import b64decode
from importlib.resources import files

import pytest
from PIL import Image

from evaluations.exports.selection import Selection
from evaluations.exports.writer import write_export
from evaluations.protocol.plan import AgentConfig
from evaluations.protocol.scripts import parse_script
from tests.support.agents.fake_models import CLAUDE, OPENAI, QWEN
from tests.support.sessions.modelled import corrected
from tests.support.sessions.played import SIZE, USAGE, Stage, actions_in, shade_of
from tests.support.sessions.protocol import PRICES

pytestmark = pytest.mark.slow


@pytest.fixture
def load(tmp_path, monkeypatch):
    import datasets

    # Or it would report each load to the Hub.
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    return lambda folder, *config, **options: datasets.load_dataset(
        str(folder), *config, cache_dir=str(tmp_path / "cache"), **options
    )


def test_datasets_loads_parquet_by_split_with_images_decoded(lab, export, load):
    dataset = load(export("parquet"))
    assert dataset.num_rows == {"train": 8, "validation": 5, "test": 13}
    images = dataset["train"]["image"]
    assert [(each.size, shade_of(each)) for each in images] == [
        (SIZE, shade) for shade in (0, 0, 0, 0, 2, 2, 3, 3)
    ]
    assert dataset["validation"][-1]["image"] is None


def test_datasets_loads_the_ratings_and_the_traces(lab, export, load):
    out = export("csv")
    assert list(load(out)["train"]["collaboration"]) == [5, 2]
    assert list(load(out, "comparisons")["train"]["right_agent"]) == ["beta"]
    assert list(load(export("jsonl"))["train"]["session"])[:2] == [lab.guarded, lab.failed]


@pytest.mark.parametrize("name", ["sft", "csv", "jsonl"])
def test_datasets_does_not_take_a_later_export_for_one_in_its_cache(db, load, tmp_path, name):
    for count, place in enumerate(("here", "here", "elsewhere"), 1):
        Stage().end().rate({}, success="yes")
        write_export(name, Selection(), out := tmp_path / place / "data")
        assert len(load(out)["train"]) == count


@pytest.mark.parametrize("name", ["parquet", "sft", "dpo", "csv", "jsonl"])
def test_datasets_streams_an_empty_export_and_finds_no_rows(export, load, name):
    assert list(load(export(name), streaming=True)["train"]) == []


@pytest.mark.parametrize(
    ("template", "placeholder"),
    [("qwen2_5_vl", "<|image_pad|>"), ("gemma3", "<start_of_image>"), ("smolvlm", "<image>")],
)
@pytest.mark.parametrize(
    ("name", "answers", "count"), [("sft", ["completion"], 9), ("dpo", ["chosen", "rejected"], 2)]
)
def test_trl_renders_every_row_in_vision_models_templates(
    lab, export, load, template, placeholder, name, answers, count
):
    from tokenizers import Tokenizer, models
    from transformers import PreTrainedTokenizerFast
    from trl import data_utils

    tokenizer = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE()), bos_token="<s>")
    tokenizer.chat_template = (files("trl") / f"chat_templates/{template}.jinja").read_text()
    rows = [row for split in load(export(name)).values() for row in split]
    assert len(rows) == count
    for row in rows:
        assert data_utils.is_conversational(row)
        [image] = row["images"]
        assert image.size == SIZE
        example = {key: data_utils.prepare_multimodal_messages(row[key]) for key in answers}
        example["prompt"] = data_utils.prepare_multimodal_messages(row["prompt"], row["images"])
        assert example["prompt"][-1]["content"][-1]["image"] is image
        rendered = data_utils.apply_chat_template(example, tokenizer)
        assert rendered["prompt"].count(placeholder) == 1
        assert "phase 1" in rendered["prompt"]
        for key in answers:
            assert rendered[key].strip().startswith(row[key][0]["content"][0]["text"])
            assert parse_script(actions_in(row[key]))


@pytest.mark.parametrize(
    ("spec", "template", "chosen", "rejected"),
    [
        (QWEN, "qwen3_vl", '"coordinate": [753, 61]', "Action: I aim."),
        ("uitars:UI-TARS-1.5-7B", "qwen2_5_vl", "(126,5)", "Thought: I aim."),
        (CLAUDE, "qwen3_vl", '{"coordinate": [120, 5]}', '{"coordinate": [40, 45]}'),
        (OPENAI, "qwen3_5_think", '"x": 120', "I look at the screen."),
    ],
)
def test_trl_renders_native_rows(cast, export, load, spec, template, chosen, rejected):
    from tokenizers import Tokenizer, models
    from transformers import PreTrainedTokenizerFast
    from trl import data_utils

    tokenizer = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE()), bos_token="<s>")
    tokenizer.chat_template = (files("trl") / f"chat_templates/{template}.jinja").read_text()

    def rendered(row, *answers):
        assert data_utils.is_conversational(row)
        example = {key: data_utils.prepare_multimodal_messages(row[key]) for key in answers}
        example["prompt"] = data_utils.prepare_multimodal_messages(row["prompt"], row["images"])
        return data_utils.apply_chat_template(example, tokenizer, tools=row["tools"])

    corrected(cast(spec, SIZE))
    [row] = load(export("dpo", style="native"))["train"]
    pair = rendered(row, "chosen", "rejected")
    assert [shade_of(each) for each in row["images"]] == [0, 1]
    assert pair["prompt"].count("<|image_pad|>") == 2
    assert (chosen in pair["chosen"], rejected in pair["rejected"]) == (True, True)
    _, took = load(export("sft", style="native"))["train"]
    assert rendered(took, "completion")["completion"] == pair["chosen"]


def test_atifs_validator_accepts_every_trajectory(lab, export):
    from atif import Trajectory

    paths = list(export("atif").glob("trajectories/*/*.json"))
    read = {path.stem: Trajectory.model_validate_json(path.read_bytes()) for path in paths}
    assert len(read) == 5
    steps = read[lab.guarded].steps
    assert [(step.source, step.extra["made_by"]) for step in steps] == [
        ("user", "script"),
        ("agent", "model"),
        ("user", "person"),
        *[("agent", "model")] * 2,
        ("user", "person"),
        ("agent", "model"),
    ]
    assert [call.function_name for call in steps[3].tool_calls] == ["left_click", "type"]
    assert steps[3].metrics.prompt_tokens == 150
    # The validator does not open images.
    folder = next(path.parent for path in paths if path.stem == lab.guarded)
    shown = [result.content[1].source.path for result in steps[3].observation.results]
    assert [shade_of(Image.open(folder / path)) for path in shown] == [1, 2]
    branch = read[lab.branch]
    assert [bool(step.is_copied_context) for step in branch.steps] == [True, True, *[False] * 3]
    assert branch.final_metrics.total_completion_tokens == 20


def test_inspect_reads_the_cost(export):
    from inspect_ai import log as logs

    Stage(agent=AgentConfig(kind="anthropic", model="alpha", prices=PRICES)).end()
    [log] = map(logs.read_eval_log, logs.list_eval_logs(str(export("inspect") / "logs")))
    for usage in (log.stats.model_usage, log.samples[0].model_usage):
        assert (usage["alpha"].total_tokens, usage["alpha"].total_cost) == (160, USAGE.cost(PRICES))


def test_inspect_lists_and_reads_the_logs(lab, export):
    from inspect_ai import log as logs

    infos = logs.list_eval_logs(str(export("inspect") / "logs"))
    read = [logs.read_eval_log(each, resolve_attachments=True) for each in infos]
    accuracies = {
        (each.eval.task, each.eval.model, each.eval.metadata["study"]): [
            score.metrics["accuracy"].value for score in each.results.scores
        ]
        for each in read
    }
    assert accuracies == {
        ("office-not-counted", "alpha · with a rater", "pilot"): [],
        ("office", "alpha · with a rater", "pilot"): [0],
        ("office", "beta", "pilot"): [1],
        ("office", "Scripted (solution)", None): [1],
        ("office", "alpha · with the script", None): [],
    }
    samples = {sample.uuid: sample for each in read for sample in each.samples}
    assert samples[lab.broken].error.message == "No such file."
    assert samples[lab.failed].scores["check"].value == "I"
    messages = samples[lab.guarded].messages
    assert [
        (each.source, each.metadata["made_by"]) for each in messages if each.role == "user"
    ] == [
        ("input", "script"),
        ("operator", "person"),
        ("operator", "person"),
    ]
    results = [each for each in messages if each.role == "tool"]
    assert [each.error and each.error.type for each in results] == [*[None] * 3, "approval", None]
    encoded = results[2].content[1].image.partition(",")[2]
    assert shade_of(Image.open(io.BytesIO(b64decode(encoded)))) == 2
    assert json.dumps(messages[4].tool_calls[0].arguments).startswith('{"action": "left_click"')
    for info in infos:
        for summary in logs.read_eval_log_sample_summaries(info):
            assert logs.read_eval_log_sample(info, summary.id, summary.epoch).uuid == summary.uuid
