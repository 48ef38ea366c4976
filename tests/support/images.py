"""Images that have a record and a tree, but nothing to run."""

import subprocess
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from vmcontrol.files import draft_folder
from vmcontrol.guest.software import take_inventory
from vmcontrol.images.contents import Contents
from vmcontrol.images.store import DISK, INITRD, KERNEL, TREE, Image

_seconds = count()


def hollow_image(store, name="lab", *, by_0_3=False, **contents):
    """Each is a new build, which claims the host's programs."""
    image = Image(
        name=name,
        memory_mib=1024,
        cpus=1,
        software=take_inventory(Path("/")),
        contents=None if by_0_3 else Contents(**contents),
        added_at=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=next(_seconds)),
    )
    with draft_folder(store.root) as draft:
        subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", draft / DISK, "1M"], check=True)
        for file in (KERNEL, INITRD):
            (draft / file).touch()
        if not by_0_3:
            (draft / TREE / "usr/bin").mkdir(parents=True)
        return store.publish(image, draft, (DISK, KERNEL, INITRD))
