"""One ATIF trajectory a session, in the folder of its split."""

import json
from collections.abc import Callable, Iterable

from evaluations.exports.episodes import Episode, Row
from evaluations.exports.formats import BASIS, CORRECTED, Format, labels_on, verdicts_on
from evaluations.exports.partial_export import PartialExport
from evaluations.protocol.calls import Usage
from evaluations.protocol.turns import Decision, Message, Turn
from evaluations.store.hashed_files import content_type

Picture = Callable[[str | None], list[Row]]


def _write(episodes: Iterable[Episode], draft: PartialExport) -> None:
    for episode in episodes:
        if episode.turns:
            place = f"trajectories/{episode.split}"
            trajectory = json.dumps(_trajectory(episode, draft, place), ensure_ascii=False)
            draft.put(f"{place}/{episode.session.id}.json", trajectory.encode())
            draft.tally.count(episode, len(episode.turns))


def _trajectory(episode: Episode, draft: PartialExport, place: str) -> Row:
    def picture(name: str | None) -> list[Row]:
        if not (name and draft.copy(path := f"images/{name}", within=place)):
            return []
        return [{"type": "image", "source": {"media_type": content_type(name), "path": path}}]

    agent, turns = episode.plan.agent, episode.turns
    usage = episode.spent.usage
    totals = _metrics(usage) if usage else {}
    return {
        "schema_version": "ATIF-v1.8",
        "session_id": str(episode.session.id),
        "agent": {
            "name": agent.label,
            "version": episode.counted.setup.agent_version,
            "model_name": agent.model or None,
        },
        "steps": [_step(number, turn, episode, picture) for number, turn in enumerate(turns, 1)],
        "final_metrics": {
            **{f"total_{name}": count for name, count in totals.items()},
            "total_cost_usd": episode.session.cost,
            "total_steps": len(turns),
        },
        "extra": episode.about
        | {
            "split": episode.split,
            "screen_size": episode.screen_size,
            "ratings": episode.judged.ratings,
        },
    }


def _step(number: int, turn: Turn, episode: Episode, picture: Picture) -> Row:
    extra = {"seq": turn.seq, "actor": turn.actor, "made_by": turn.made_by}
    step: Row = {
        "step_id": number,
        "timestamp": turn.at.isoformat(),
        "source": "user",
        "is_copied_context": turn.copied or None,
        "extra": extra | {"phase": turn.phase, "labels": labels_on(turn)},
    }
    if isinstance(turn, Message):
        step["extra"]["purpose"] = turn.purpose
        return step | {"message": [_text(turn.text), *picture(turn.after)]}
    assert isinstance(turn, Decision)
    step["extra"] |= verdicts_on(turn, episode)
    if turn.step is None:
        # ATIF allows tool calls only on the agent's steps.
        step["extra"]["actions"] = turn.entries
        told = _text(f"[The user acts on the desktop: {turn.text}]")
        return step | {"message": [told, *picture(turn.after)]}
    calls = [
        {
            "tool_call_id": f"{turn.seq}-{index}",
            "function_name": entry["action"],
            "arguments": {name: value for name, value in entry.items() if name != "action"},
        }
        for index, entry in enumerate(turn.entries)
    ]
    results = [
        {
            "source_call_id": call["tool_call_id"],
            "content": [_text(f"{result.status} {result.text}".strip()), *picture(result.screen)],
        }
        for call, result in zip(calls, turn.results, strict=False)
    ]
    return step | {
        "source": "agent",
        "message": turn.message,
        "reasoning_content": turn.reasoning or None,
        "tool_calls": calls or None,
        "observation": {"results": results} if results else None,
        "metrics": _metrics(turn.usage) if turn.usage and turn.usage.tokens else None,
    }


def _metrics(usage: Usage) -> dict[str, int]:
    """ATIF counts cached tokens among the prompt's."""
    return {
        "prompt_tokens": usage.input_tokens + usage.cache_write_tokens + usage.cache_read_tokens,
        "completion_tokens": usage.output_tokens,
        "cached_tokens": usage.cache_read_tokens,
    }


def _text(text: str) -> Row:
    return {"type": "text", "text": text}


FORMAT = Format(
    write=_write,
    names=("trajectories",),
    unit="step",
    reading="""python
from pathlib import Path
from atif import Trajectory

paths = Path("PATH/TO/THIS/FOLDER").glob("trajectories/train/*.json")
trajectories = [Trajectory.model_validate_json(path.read_bytes()) for path in paths]
""",
    fields={
        "steps[].source": "`agent`, or `user` for a message and for a person's gesture",
        "steps[].tool_calls": "The actions, named as in a script file",
        "steps[].observation": "Each action's status, and the screen after it",
        "steps[].is_copied_context": "A branch inherited the step. Leave it out of training",
        "steps[].extra": "`made_by` (`person`, `script` or `model`), `actor`, `seq`, `phase`, "
        "`labels`, a message's `purpose`, a gesture's `actions`, and a person's `objection`",
        "steps[].extra.corrected": CORRECTED,
        "steps[].extra.basis": BASIS,
        "final_metrics": "The agent's tokens, and the cost with the simulated user's, where known",
        "extra": "The task, the study, `trial`, `standing`, `result`, `conditions`, `flags`, "
        "`latest_outcome`, `usage_is_partial`, `split`, `screen_size` and `ratings`",
    },
    limits=(
        "A trajectory needs a step. A session has none if it ended before its first instruction, "
        "or was imported as a score alone.",
        "Images' paths start from the trajectory's own folder.",
    ),
)
