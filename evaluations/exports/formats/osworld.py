"""Result folders, laid out as OSWorld and DeskCraft write them."""

import hashlib
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import takewhile

from PIL import Image

from evaluations.analysis.paper.authors_score import authors_score
from evaluations.exports.episodes import Episode, Row
from evaluations.exports.formats import Format
from evaluations.exports.partial_export import PartialExport
from evaluations.exports.pyautogui_source import source_of
from evaluations.exports.repeat_layout import Repeats
from evaluations.models import Task
from evaluations.protocol.calls import AgentAction, Ask, Code, EndTurn, Invalid
from evaluations.protocol.events import SessionEnded
from evaluations.protocol.setups import Setup
from evaluations.protocol.turns import Decision, Message, Result, Turn
from vmcontrol.actions import Type
from vmcontrol.errors import InvalidActionError

_STAMP = "%Y%m%d@%H%M%S%f"
_UNSAFE = re.compile(r'^\.|[\x00-\x1f\x7f%/\\:*?"<>|]')
_LONGEST_NAME_BYTES = 200
_DEEPEST = 3
_SCREENS_REMEMBERED = 64

SaveScreen = Callable[[str | None, str], str | None]


def _write(episodes: Iterable[Episode], draft: PartialExport) -> None:
    png = lru_cache(_SCREENS_REMEMBERED)(partial(_png, draft))
    agents, repeats = _agent_folders(draft.names), Repeats()
    for episode in episodes:
        if reason := _why_left_out(episode):
            draft.tally.left_out[reason] += 1
            continue
        task = episode.session.task
        names = map(_folder_name, (task.domain or "other", _task_folder(task)))
        path = "/".join([agents[episode.counted.setup], *names])
        repeat = repeats.add(path.casefold(), episode)
        place = f"results/run-{repeat.number}{repeat.suffix}/pyautogui/screenshot/{path}"
        draft.tally.count(episode, _write_run(episode, place, draft, png))


def _task_folder(task: Task) -> str:
    """Its bare name, as upstream, unless that is also another's in its domain."""
    if task.name == task.key:
        return task.key
    others = task.pack.tasks.filter(domain=task.domain, key__endswith=task.name).exclude(pk=task.pk)
    return task.key if any(other.name == task.name for other in others) else task.name


def _why_left_out(episode: Episode) -> str | None:
    if not episode.counted.trial or episode.session.user_kind == "human":
        return "A branch, a practice, an audit or a human baseline is no trial of an agent."
    if not episode.counted.decides_trial:
        return "A trial has one folder, and another of its attempts decides it."
    return None


def _agent_folders(names: dict[Setup, str]) -> dict[Setup, str]:
    """A slash in an agent's name nests, as upstream. No folder is another's, or lies in one."""
    plain = {name.casefold() for name in names.values()}
    folders, uses = {}, Counter[str]()
    for setup, name in names.items():
        *above, last = setup.agent.split("/")
        parts = [*above, last + name.removeprefix(setup.agent)]
        is_inside = any("/".join(above[: n + 1]).casefold() in plain for n in range(len(above)))
        if is_inside or not all(parts) or len(parts) > _DEEPEST:
            parts = [name]
        folder = "/".join(map(_folder_name, parts))
        uses[folder.casefold()] += 1
        # Some file systems do not tell names apart by case. No name is written with `%-`.
        folders[setup] = folder if (use := uses[folder.casefold()]) == 1 else f"{folder}%-{use}"
    return folders


def _write_run(
    episode: Episode, place: str, draft: PartialExport, png: Callable[[str], bytes | None]
) -> int:
    def put(name: str, text: str) -> None:
        draft.put(f"{place}/{name}", text.encode())

    def save_screen(image: str | None, name: str) -> str | None:
        if content := png(image) if image else None:
            draft.put(f"{place}/{name}", content)
        return name if content else None

    plan, counted = episode.plan, episode.counted
    score = authors_score(counted.standing, counted.credit, episode.verdict)
    first = next((each for each in episode.turns if isinstance(each, Decision)), None)
    save_screen(first.before if first else None, "initial_state.png")
    rows = list(_rows(episode, save_screen))
    if score is not None:
        put("result.txt", f"{float(score)}\n")
    elif isinstance(end := episode.events[-1], SessionEnded):
        rows.append({"Error": end.cause or counted.standing_label})
    # Empty, it would claim that a table's session took no steps.
    if rows or "steps" not in episode.session.unmeasured:
        put("traj.jsonl", "".join(f"{_json(row)}\n" for row in rows))
    said = list(_messages(episode))
    task: Row = {"instruction": said[0]["user_message"] if said else plan.phases[0].instruction}
    if plan.interactive or len(said) > 1:
        task |= {"interactive": True, "phases": len(plan.phases)}
        put("interaction_log.json", _json(said))
    put("task_instruction.jsonl", f"{_json(task)}\n")
    put("deskcraft.json", _json(episode.about | {"split": episode.split}))
    return 1


def _unaided(episode: Episode) -> Iterator[Turn]:
    """Until a person took over: the layout cannot tell their work from the agent's."""
    return takewhile(lambda turn: not isinstance(turn, Decision) or turn.step, episode.turns)


def _rows(episode: Episode, save_screen: SaveScreen) -> Iterator[Row]:
    """One for each action that ran."""
    for turn in _unaided(episode):
        if not isinstance(turn, Decision):
            continue
        screen, stamp = turn.before, ""
        for index, (action, result) in enumerate(zip(turn.actions, turn.results, strict=False)):
            if not (source := _what_ran(action, result)):
                continue
            screen = screen if isinstance(action, Ask | EndTurn) else result.screen
            stamp = result.at.strftime(_STAMP)
            name = f"step_{turn.step}_{stamp}{f'_{index}' if index else ''}.png"
            words = action.text if isinstance(action, Ask | EndTurn) else ""
            response = "\n\n".join(
                dict.fromkeys(filter(None, (turn.reasoning, turn.message, words)))
            )
            yield {
                "step_num": turn.step,
                "action_timestamp": stamp,
                "action": source,
                "response": f"[CALL_USER] {words}" if isinstance(action, Ask) else response,
                "reward": 0,
                "done": isinstance(action, EndTurn),
                "info": {action.action: True} if isinstance(action, EndTurn) else {},
                "phase": turn.phase,
                "screenshot_file": save_screen(screen, name),
                "made_by": turn.made_by,
            }


def _what_ran(action: AgentAction, result: Result) -> str:
    if isinstance(action, Type) and result.status == "cut_short":
        action = Type(text=action.text[: result.typed or 0])
    try:
        if isinstance(action, Code) and result.status not in ("ok", "failed"):
            return "; ".join(map(source_of, result.parts_run))
        return source_of(action) if result.ran or isinstance(action, Invalid) else ""
    except InvalidActionError:
        return ""


def _messages(episode: Episode) -> Iterator[Row]:
    step, phase = 0, 1
    for turn in _unaided(episode):
        if isinstance(turn, Decision):
            step = turn.step or step
        elif isinstance(turn, Message):
            advances, phase = turn.phase > phase, turn.phase
            kind = "initial_instruction" if turn.purpose == "instruction" else "clarify"
            yield {
                "step": step,
                "phase": turn.phase - advances,
                "type": "new_instruction" if advances else kind,
                "user_message": turn.text,
                "phase_complete": advances,
                "timestamp": turn.at.strftime(_STAMP.removesuffix("%f")),
                "made_by": turn.made_by,
            }


def _png(draft: PartialExport, name: str) -> bytes | None:
    content = draft.image(name)
    if content is None or name.endswith(".png"):
        return content
    file = io.BytesIO()
    Image.open(io.BytesIO(content)).convert("RGB").save(file, "PNG", compress_level=1)
    return file.getvalue()


def _folder_name(name: str) -> str:
    """Two names never give one folder, and none leaves its parent."""
    safe = _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", name).encode() or b"%"
    if len(safe) > _LONGEST_NAME_BYTES:
        safe = safe[:_LONGEST_NAME_BYTES] + b"%" + hashlib.sha256(safe).hexdigest()[:12].encode()
    return safe.decode(errors="ignore")


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


FORMAT = Format(
    write=_write,
    names=("results",),
    unit="session",
    reading="""python
from show_result import get_result  # OSWorld's

get_result("pyautogui", "AGENT", "screenshot", "PATH/TO/THIS/FOLDER/results/run-1")
""",
    fields={
        "results/run-N/pyautogui/screenshot/AGENT/DOMAIN/TASK": "An agent's Nth trial of a task",
        "result.txt": "The score that the authors' harness would write, by the latest check. 0 "
        "after a take-over. A trial that crashed or is still open has none",
        "traj.jsonl": "A line for each action that ran, as pyautogui source, with `made_by`",
        "step_*.png": "The screen after each action. `initial_state.png` is the first",
        "task_instruction.jsonl": "The first instruction",
        "interaction_log.json": "The user's messages, with `made_by`",
        "deskcraft.json": "The `session`, `trial`, `standing`, `agent_version` and `conditions`",
    },
    limits=(
        "A trial has one folder, from the attempt that decides it. Its log ends at a take-over.",
        "An agent that is here in several versions or conditions has a folder for each, named by "
        "what differs.",
        "Runs are numbered by age, across studies. A changed task, or another pack's of the same "
        "name, is in runs of its own, such as `run-1.v2`.",
        "An agent's own snippet is written as it ran, unless it was stopped. Any other pyautogui "
        "source only says what was done, and a zoom is a screenshot.",
        "In a folder's name, a character that file systems refuse is written as in a URL.",
    ),
)
