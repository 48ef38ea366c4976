"""Stored packs that bring their own checkers."""

from evaluations.catalog import library
from evaluations.protocol.plan import AgentConfig, DesktopConfig
from evaluations.sessions import control
from tests.support.checks.pack_code import rule, vm_file
from tests.support.tasks import NOTE, write_pack

BROKEN = "def holds(path, text):\n    return text in open(path).raed()"
FIXED = BROKEN.replace("raed", "read")


def holds(text):
    return {"func": "holds", "result": vm_file(NOTE), "expected": rule(text)}


def import_with(source, folder, definition):
    write_pack(folder, only=definition)
    (folder / "checks.py").write_text(source)
    pack = library.import_pack(folder)
    library.set_trust(pack, True)
    return pack.tasks.get()


def plan_for(stored, script=()):
    agent, desktop = AgentConfig(kind="script", script=script), DesktopConfig(width=800, height=600)
    return control.plan_session(stored, agent, with_rater=False, desktop=desktop)
