"""Tasks and desktops for the tests of setup and scoring."""

import io
from contextlib import closing, contextmanager
from threading import Event

from evaluations.checks import set_up
from evaluations.packs import parse_task
from evaluations.packs.files import Member, PackFiles
from tests.support.pack_samples import step
from tests.support.tasks import output_is, task
from vmcontrol.interfaces import DesktopSpec


@contextmanager
def sandbox(backend):
    try:
        with closing(backend.start("checks", DesktopSpec(1280, 720))) as desktop:
            yield desktop
    finally:
        backend.destroy("checks")


EVERY_BYTE = bytes(range(256))


def run(desktop, *config, cancel=None):
    assets = PackFiles("pack")
    assets.add("assets/all.bin", Member(256, lambda: io.BytesIO(EVERY_BYTE)))
    return set_up(parse_task(task(config=list(config))), assets, desktop, cancel or Event())


def shell(command, **parameters):
    return step("execute", command=command, shell=True, **parameters)


def titles(desktop):
    return desktop.guest.run(["wmctrl", "-l"]).stdout


PASS = output_is("echo yes", "yes\n")
FAIL = output_is("echo no", "yes\n")
CRASH = output_is("absent-program", "yes\n")


def metric(func, result, **rules):
    return {"func": func, "result": result, "expected": {"type": "rule", "rules": rules}}


def command(line, **fields):
    return {"type": "vm_command_line", "command": line, **fields}


def joined(conj, *checks):
    return {"conj": conj} | {key: [each[key] for each in checks] for key in PASS}
