"""What each release stored, from `tests/releases`."""

import json
import zipfile
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "releases"


def unpacked(name, folder):
    with zipfile.ZipFile(FOLDER / name) as archive:
        archive.extractall(folder)
    return folder


def lines_in(folder):
    lines = map(json.loads, (folder / "sessions.jsonl").read_text().splitlines())
    return {line["session"]: line for line in lines}


def exported_lines(release):
    with zipfile.ZipFile(FOLDER / release / "export.zip") as archive:
        return [json.loads(line) for line in archive.read("sessions.jsonl").splitlines()]


def holds(now, then):
    """Later releases may add fields."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then
