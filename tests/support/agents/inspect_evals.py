import json

from inspect_ai import eval as run_eval
from inspect_ai.model import ModelOutput, ModelUsage, get_model

from deskcraft.inspect import host
from evaluations.packs.reader import STARTER_FOLDER


def says(text):
    return _counted(ModelOutput.from_content("mockllm", text))


def calls(function="computer", **arguments):
    return _counted(ModelOutput.for_tool_call("mockllm", function, arguments))


def _counted(output):
    # Otherwise the mock counts tokens, with a table that it downloads.
    output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    return output


def solution(key):
    """A starter task's own, as the replies of a model that sees the screen at 1366x768."""
    (path,) = STARTER_FOLDER.glob(f"*/{key}.json")
    outputs = []
    for step in json.loads(path.read_text())["solution"]:
        step.pop("note", None)
        for field in {"coordinate", "start_coordinate"} & step.keys():
            step[field] = [round(n * 1366 / 1920) for n in step[field]]
        match step["action"]:
            case "done":
                outputs.append(says(step.get("text", "Done.")))
            case "fail":
                outputs.append(calls("report_failure", reason=step["text"]))
            case "ask":
                outputs.append(calls("ask_user", question=step["text"]))
            case _:
                outputs.append(calls(**step))
    return outputs


def evaluate(task, outputs, name="model", **options):
    model = get_model(f"mockllm/{name}", custom_outputs=outputs, memoize=False)
    (log,) = run_eval(task, model=model, display="none", **options)
    assert host.backend("sandbox").names() == []
    return log


def score_of(log):
    (sample,) = log.samples
    assert sample.error is None, sample.error.traceback
    return sample.scores["desktop_check"]


def prints(command, expected):
    return {
        "func": "exact_match",
        "result": {"type": "vm_command_line", "command": command, "shell": True},
        "expected": {"type": "rule", "rules": {"expected": expected}},
    }


def runs(command):
    return [{"type": "execute", "parameters": {"command": command, "shell": True}}]


def write_pack(folder, **tasks):
    """Each task passes as it stands, unless its fields say otherwise."""
    for key, fields in tasks.items():
        task = {"instruction": "Do nothing.", "evaluator": prints("echo yes", "yes\n"), **fields}
        (folder / f"{key}.json").write_text(json.dumps(task))
    return str(folder)
