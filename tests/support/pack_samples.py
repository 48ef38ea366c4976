"""Packs as files."""

import json
import zipfile

from evaluations.packs import open_pack
from tests.support.tasks import task


def step(kind, **parameters):
    return {"type": kind, "parameters": parameters}


def uploading(local_path, **fields):
    files = [{"local_path": local_path, "path": "/home/user/file"}]
    return task(config=[step("upload_file", files=files)], **fields)


def as_bytes(content):
    return content if isinstance(content, bytes) else json.dumps(content).encode()


def write_zip(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return path


def write_folder(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(as_bytes(content))
    return path


def reports(path):
    with open_pack(path) as contents:
        return {report.key: report for report in contents.tasks}


SCORED_BY_CODE = {
    "own.json": task(evaluator={"func": "mine", "result": {"type": "rule", "rules": 1}}),
    "checks.py": b"def mine(result): return 1",
}
