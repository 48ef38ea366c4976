"""Inspect's `.eval` logs, which are zips of JSON. Writing them does not need Inspect."""

import json
import re
import zipfile
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any

from evaluations.exports.episodes import Episode, Row
from evaluations.exports.formats import Format, labels_on, verdicts_on
from evaluations.exports.partial_export import PartialExport
from evaluations.exports.repeat_layout import Repeats
from evaluations.protocol.calls import Usage
from evaluations.protocol.events import SessionEnded
from evaluations.protocol.setups import Setup
from evaluations.protocol.turns import Decision, Message, Turn
from evaluations.store.hashed_files import content_type

_SCORER = "check"
_UNCOUNTED = "-not-counted"
_VALUES = {"passed": "C", "failed": "I"}
_ERRORS = {"refused": "approval", "cut_short": "cancelled", "skipped": "cancelled"}
_ORDER = ("study", "task__pack__name", "setup")
_SUMMED_UP = (
    *("id", "epoch", "input", "target", "scores", "uuid"),
    *("model_usage", "total_time", "working_time"),
)


def _write(episodes: Iterable[Episode], draft: PartialExport) -> None:
    for _, group in groupby(episodes, _kind):
        uncounted: list[Episode] = []
        _write_log(_deciders(group, uncounted), "", draft)
        # One at a time, so that each trace is let go once it is written.
        _write_log((uncounted.pop(0) for _ in range(len(uncounted))), _UNCOUNTED, draft)


def _kind(episode: Episode) -> tuple[str | None, str, Setup]:
    """What the sessions of one log share."""
    return episode.about["study"], episode.about["pack"], episode.counted.setup


def _deciders(episodes: Iterable[Episode], rest: list[Episode]) -> Iterator[Episode]:
    for episode in episodes:
        if episode.counted.decides_trial:
            yield episode
        else:
            rest.append(episode)


def _write_log(episodes: Iterator[Episode], suffix: str, draft: PartialExport) -> None:
    if not (first := next(episodes, None)):
        return
    (_, pack, setup), began, log_id = _kind(first), first.session.created_at, first.session.id.hex
    task, model = pack + suffix, draft.names.get(setup, setup.agent)
    name = f"logs/{began:%Y-%m-%dT%H-%M-%S}_{re.sub(r'[^A-Za-z0-9]+', '-', task)}_{log_id}.eval"
    repeats, epochs = Repeats(), dict[str, int]()
    results: Counter[str | None] = Counter()
    summaries, spent, ended, errors, is_partial = [], [], began, 0, False
    with (
        draft.open(name) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as log,
    ):
        for episode in chain([first], episodes):
            repeat = repeats.add(episode.about["task"], episode)
            key = episode.about["task"] + repeat.suffix
            epoch = epochs[key] = epochs.get(key, 0) + 1
            sample: Row = _sample(episode, model, draft) | {"id": key, "epoch": epoch}
            log.writestr(f"samples/{key}_epoch_{epoch}.json", json.dumps(sample))
            summaries.append(json.dumps(_summary(sample)))
            spent.append(sample["model_usage"])
            results[episode.counted.result] += 1
            errors += "error" in sample
            is_partial |= episode.counted.usage_is_partial or episode.counted.tokens is None
            ended = max(ended, episode.events[-1].at)
            draft.tally.count(episode)
        log.writestr("summaries.json", f"[{','.join(summaries)}]")
        shared = ("study", "pack", "agent", "agent_version", "conditions", "user_kind")
        header = {
            "version": 2,
            "status": "success",
            "eval": {
                **dict.fromkeys(("eval_id", "run_id", "task_id"), log_id),
                "created": began.isoformat(),
                "task": task,
                "task_args": setup.conditions,
                "dataset": {"name": pack, "samples": len(epochs), "sample_ids": [*epochs]},
                "model": model,
                "config": {"epochs": max(epochs.values())},
                "metadata": {name: first.about[name] for name in shared}
                | {"rules": first.session.rules, "usage_is_partial": is_partial},
            },
            "plan": {"name": "deskcraft", "steps": []},
            "results": _results(results, errors),
            "stats": {
                "started_at": began.isoformat(),
                "completed_at": ended.isoformat(),
                "model_usage": _total(spent),
            },
        }
        log.writestr("header.json", json.dumps(header))


def _results(results: Counter[str | None], errors: int) -> Row:
    scored = results["passed"] + results["failed"]
    score = {
        "name": _SCORER,
        "scorer": _SCORER,
        "scored_samples": scored,
        "unscored_samples": results[None],
        "metrics": {"accuracy": {"name": "accuracy", "value": results["passed"] / (scored or 1)}},
    }
    return {
        "total_samples": results.total(),
        "completed_samples": results.total() - errors,
        "scores": [score] if scored else [],
    }


def _sample(episode: Episode, model: str, draft: PartialExport) -> Row:
    session, counted = episode.session, episode.counted
    started, end = episode.events[0], episode.events[-1]
    assert isinstance(end, SessionEnded)
    screens = _Screens(draft)
    sample: Row = {
        "uuid": str(session.id),
        "input": episode.plan.phases[0].instruction,
        "target": "",
        "messages": [each for turn in episode.turns for each in _messages(turn, episode, screens)],
        "attachments": screens.attached,
        "scores": None,
        "metadata": episode.about | {"split": episode.split, "ratings": episode.judged.ratings},
        "model_usage": _usage(episode, model),
        "started_at": started.at.isoformat(),
        "completed_at": end.at.isoformat(),
        "total_time": (end.at - started.at).total_seconds(),
        "working_time": None if "seconds" in session.unmeasured else session.working_seconds,
    }
    if counted.result:
        sample["scores"] = {
            _SCORER: {
                "value": _VALUES[counted.result],
                "explanation": counted.standing_label,
                "metadata": {"score": counted.credit, "end_reason": end.end_reason},
            }
        }
    elif counted.latest_outcome == "error":
        cause = end.cause or counted.standing_label
        sample["error"] = dict.fromkeys(("message", "traceback", "traceback_ansi"), cause)
    return sample


def _summary(sample: Row) -> Row:
    return {name: sample[name] for name in _SUMMED_UP} | {
        "input": sample["input"][:1000],
        "error": sample["error"]["message"] if "error" in sample else None,
        "completed": True,
        "message_count": len(sample["messages"]),
    }


class _Screens:
    """Inspect keeps each image of a sample once, as an attachment."""

    def __init__(self, draft: PartialExport) -> None:
        self.attached: dict[str, str] = {}
        self._draft = draft

    def content(self, text: str, name: str | None) -> list[Row]:
        parts = [{"type": "text", "text": text}]
        if not name:
            return parts
        key = name.partition(".")[0]
        if key not in self.attached and (image := self._draft.image(name)):
            self.attached[key] = f"data:{content_type(name)};base64,{b64encode(image).decode()}"
        if key in self.attached:
            parts.append({"type": "image", "image": f"attachment://{key}"})
        return parts


def _messages(turn: Turn, episode: Episode, screens: _Screens) -> Iterator[Row]:
    about = {"seq": turn.seq, "actor": turn.actor, "made_by": turn.made_by}
    metadata: dict[str, Any] = about | {"labels": labels_on(turn), "copied": turn.copied}
    source = "operator" if turn.made_by == "person" else "input"
    said = {"id": str(turn.seq), "role": "user", "source": source, "metadata": metadata}
    if isinstance(turn, Message):
        metadata["purpose"] = turn.purpose
        yield said | {"content": screens.content(turn.text, turn.after)}
        return
    assert isinstance(turn, Decision)
    metadata |= verdicts_on(turn, episode)
    if turn.step is None:
        told = f"[The user acts on the desktop: {turn.text}]"
        yield said | {"content": screens.content(told, turn.after)}
        return
    calls = [
        {"id": f"{turn.seq}-{index}", **_function(entry)}
        for index, entry in enumerate(turn.entries)
    ]
    content = [{"type": "reasoning", "reasoning": turn.reasoning}] if turn.reasoning else []
    content += screens.content(turn.message, None)
    yield said | {
        "role": "assistant",
        "source": "generate",
        "content": content,
        "tool_calls": calls,
    }
    for call, result in zip(calls, turn.results, strict=False):
        error = {"type": _ERRORS.get(result.status, "unknown"), "message": result.text}
        yield {
            "id": call["id"],
            "role": "tool",
            "tool_call_id": call["id"],
            "function": call["function"],
            "content": screens.content(result.text or result.status, result.screen),
            "error": None if result.status == "ok" else error,
            "metadata": {"made_by": "system"},
        }


def _function(entry: Row) -> Row:
    """Inspect's `computer` tool names its arguments as our actions do."""
    if entry["action"] not in ("ask", "done", "fail"):
        return {"function": "computer", "arguments": entry}
    return {"function": entry["action"], "arguments": {"text": entry.get("text", "")}}


def _usage(episode: Episode, model: str) -> dict[str, Row]:
    """By model. Inspect has no unknown count, so a model that gave none is left out."""
    spent = episode.spent
    counts = _counts(spent.usage or Usage(), spent.cost)
    if not (spent.usage or episode.plan.user_model):
        counts["total_tokens"] = episode.counted.tokens or 0  # All that another harness gives.
    found = {model: counts}
    if user := episode.plan.user_model:
        found[f"{user.label} (user)"] = _counts(spent.user_usage or Usage(), spent.user_cost)
    return {
        name: each for name, each in found.items() if each["total_tokens"] or each["total_cost"]
    }


def _counts(usage: Usage, cost: float | None) -> Row:
    return {
        "input_tokens": usage.input_tokens,
        "input_tokens_cache_write": usage.cache_write_tokens,
        "input_tokens_cache_read": usage.cache_read_tokens,
        "output_tokens": usage.output_tokens,
        "total_tokens": usage.tokens,
        "total_cost": cost,
    }


def _total(samples: list[dict[str, Row]]) -> dict[str, Row]:
    """A model's cost is unknown if any part of it is."""
    totals: dict[str, Row] = {}
    for model, counts in chain.from_iterable(each.items() for each in samples):
        so_far = totals.setdefault(model, dict.fromkeys(counts, 0))
        for name, count in counts.items():
            so_far[name] = None if None in (count, so_far[name]) else so_far[name] + count
    return totals


FORMAT = Format(
    write=_write,
    names=("logs",),
    unit="session",
    reading="""python
from inspect_ai.log import list_eval_logs, read_eval_log

for each in list_eval_logs("PATH/TO/THIS/FOLDER/logs"):
    log = read_eval_log(each, resolve_attachments=True)
""",
    fields={
        "eval": "A log holds one agent version on one pack, in one study. `task_args` has the "
        "conditions",
        "samples": "One a trial: `id` is the task's key, `epoch` the repeat, `uuid` the session. "
        "A task that changed has an `id` of its own, such as `KEY.v2`",
        "samples[].messages": "A person's have the `source` `operator`. Each has `made_by` in its "
        "`metadata`, beside `labels`, `corrected`, `basis` and, in a branch, `copied`",
        "samples[].scores": f"`{_SCORER}` is `C` for a pass and `I` for any miss",
        "samples[].metadata": "The task, the study, `trial`, `standing`, `split` and `ratings`",
        "samples[].model_usage": "Tokens and `total_cost`, of the agent and of a simulated user",
        "results": "`accuracy` is passes over the trials that have a result",
    },
    limits=(
        "Samples have messages but no events, so `inspect view` shows no transcript.",
        f"Branches, and attempts that do not decide their trial, are in logs named `{_UNCOUNTED}`, "
        "with no scores.",
        "Where the `metadata` says `usage_is_partial`, tokens and costs are lower bounds.",
    ),
    order=_ORDER,
)
