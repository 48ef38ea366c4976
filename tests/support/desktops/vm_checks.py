import os
import shutil

import psutil
import pytest

from tests.support.desktops.probing import step
from tests.support.vms import IMAGES, built
from vmcontrol.images import ImageStore
from vmcontrol.images.store import TREE

ON_REAL_GUESTS = [pytest.mark.slow, pytest.mark.timeout(1500)]


def qemus(folder):
    """The machines whose files lie under `folder`."""
    command_lines = (
        (p, " ".join(p.info["cmdline"] or [])) for p in psutil.process_iter(["cmdline"])
    )
    return [p for p, line in command_lines if "qemu-system" in line and str(folder) in line]


def leftovers(state_dir):
    files = [p for p in state_dir.rglob("*") if not p.is_dir() and ".libvirt" not in p.parts]
    return qemus(state_dir) + files


def copy_of_images(folder):
    """A store that a test may damage, by replacing its files."""
    built()

    def share(source, target):
        try:
            os.link(source, target)
        except OSError:
            shutil.copy2(source, target)

    no_tree = shutil.ignore_patterns(TREE)
    shutil.copytree(IMAGES.folder("base"), folder / "base", copy_function=share, ignore=no_tree)
    (folder / "base" / TREE / "usr/bin").mkdir(parents=True)
    for memo in IMAGES.root.glob(".kvm"):
        shutil.copy(memo, folder)
    return ImageStore(folder)


def replace(path, content, size=None):
    """Without writing through a hard link."""
    path.unlink()
    path.write_bytes(content)
    if size:
        os.truncate(path, size)


def finish_and_save(desktop, words):
    step(desktop, "type", text=words)
    step(desktop, "key", text="ctrl+s")
    return desktop.guest.get_file("~/letter.txt").decode()
