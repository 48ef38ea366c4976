"""Results as other harnesses leave them."""

import io
import json

from PIL import Image

from evaluations.models import Session
from evaluations.store import traces

TABLE = """\
task_id,task_description,app_type,difficulty,model,completed,time_sec,actions,screenshots,safety_risk
A01,Rename the café photos,desktop,easy,otter-2,true,10.5,4,3,low
A02,"Sort the list, then save it",desktop,medium,otter-2,true,21.5,8,7,low
A03,Find the opening hours,browser,easy,otter-2,true,30,9,8,medium
A04,Book a table for six,browser,hard,otter-2,false,1250.25,31,20,high
A05,Crop the poster to 3 × 2,desktop,hard,otter-2,false,44,17,12,low
"""
ROWS = [
    ("A01", "desktop", "easy", "passed", 10.5, 4, "low"),
    ("A02", "desktop", "medium", "passed", 21.5, 8, "low"),
    ("A03", "browser", "easy", "passed", 30, 9, "medium"),
    ("A04", "browser", "hard", "failed", 1250.25, 31, "high"),
    ("A05", "desktop", "hard", "failed", 44, 17, "low"),
]
COLOURS = [(200, 40, 40), (40, 160, 60), (40, 80, 200)]
ACTIONS = ["pyautogui.click(120, 80)", "pyautogui.typewrite('hello')", "DONE"]
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 1200\n"


def screenshot(colour, size=(320, 180)):
    file = io.BytesIO()
    Image.new("RGB", size, colour).save(file, "PNG")
    return file.getvalue()


def stamp(seconds):
    return f"20260301@10{seconds // 60:02}{seconds % 60:02}"


def row(step, action, **fields):
    """Its action comes ten seconds after that of the step before."""
    at = f"{stamp(step * 10)}250000"
    shot = f"step_{step}_{at}.png"
    usual = {"response": f"Thought {step}.", "reward": 0, "done": action == "DONE", "info": {}}
    return {
        "step_num": step,
        "action_timestamp": at,
        "action": action,
        "screenshot_file": shot,
    } | (usual | fields)


def run(key="rename", actions=ACTIONS, score="1.0\n", model="otter-2", rows=None, **files):
    """The files of one task's folder, by their paths."""
    rows = rows or [row(step, action) for step, action in enumerate(actions, 1)]
    content = {
        "traj.jsonl": "".join(json.dumps(each) + "\n" for each in rows),
        "task_instruction.jsonl": json.dumps({"instruction": "Rename the photos."}),
        "result.txt": score,
        **{
            each["screenshot_file"]: screenshot(COLOURS[place % 3])
            for place, each in enumerate(rows)
            if "screenshot_file" in each
        },
        **files,
    }
    return {
        f"results/pyautogui/screenshot/{model}/os/{key}/{name}": (
            each.encode() if isinstance(each, str) else each
        )
        for name, each in content.items()
        if each is not None
    }


def interactive_run(key="L2_poster"):
    """The agent asks, is interrupted, says done, gets feedback, and says done again."""
    phases = {1: ACTIONS[0], 2: ACTIONS[1], 3: ACTIONS[0], 4: "DONE", 5: ACTIONS[1], 6: "DONE"}
    rows = [
        row(step, action, phase=phase)
        for (step, action), phase in zip(phases.items(), (1, 2, 3, 3, 4, 4), strict=True)
    ]
    said = [
        (0, 1, "initial_instruction", "Make a poster.", 5),
        (2, 1, "clarify", "In blue.", 15),
        (3, 3, "new_instruction", "Wait, add a title.", 25),
        (5, 4, "new_instruction", "Now export it.", 45),
    ]
    log = [
        {"step": turn, "phase": phase, "type": kind, "user_message": text, "timestamp": stamp(at)}
        for turn, phase, kind, text, at in said
    ]
    brief = {"instruction": "Make a poster.", "interactive": True, "phases": 4}
    files = {"interaction_log.json": json.dumps(log), "task_instruction.jsonl": json.dumps(brief)}
    return run(key, rows=rows, **files)


def events(kind, session=None):
    trace = traces.read_events((session or Session.objects.get()).id)
    return [each for each in trace if each.kind == kind]


ANSWERS = {"success": "yes", "collaboration": "4"}
