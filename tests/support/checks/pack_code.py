"""Small packs that bring their own checking code."""

import hashlib
import io
import textwrap

from evaluations.checks import run_check
from evaluations.checks.packcode import install
from evaluations.packs import parse_task
from evaluations.packs.checkers import find_checkers
from evaluations.packs.files import Member, PackFiles
from tests.support.tasks import task

NOTHING = {"type": "rule", "rules": None}


class MemoryStore(dict):
    def put(self, content):
        self[digest := hashlib.sha256(content).hexdigest()] = content
        return digest

    def get(self, digest):
        return self[digest]


def pack_files(sources):
    files = PackFiles("pack")
    for path, source in sources.items():
        content = textwrap.dedent(source).encode() if isinstance(source, str) else source
        files.add(path, Member(len(content), lambda content=content: io.BytesIO(content)))
    return files


def installed(sources, folder, spec=None):
    files = pack_files(sources)
    return files, install(find_checkers(files), files, spec or parse_task(task()), folder)


def check_with(sources, folder, desktop, evaluator, **options):
    spec = parse_task(task(evaluator=evaluator))
    files, code = installed(sources, folder, spec)
    return run_check(spec, files, desktop, agent_failed=False, code=code, **options)


def rule(rules):
    return {"type": "rule", "rules": rules}


def vm_file(path):
    return {"type": "vm_file", "path": path, "dest": path.rpartition("/")[2]}


def each_of(func, values, **fields):
    """One evaluator that gives each value to the same metric."""
    return {"func": [func] * len(values), "result": [rule(each) for each in values], **fields}
