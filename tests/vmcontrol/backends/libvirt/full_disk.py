"""Fills a real, small file system under a desktop. Run it where it may mount one."""

import contextlib
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.desktops.probing import SMALL, eventually
from tests.support.desktops.vm_checks import leftovers
from tests.support.vms import cleared, libvirt_backend
from vmcontrol.errors import DesktopError


def main(folder):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1200m", "small", folder], check=True)
    with cleared(libvirt_backend(folder / "vms")) as backend:
        desktop = backend.start("one", SMALL)
        with contextlib.suppress(OSError), (folder / "ballast").open("wb", buffering=0) as ballast:
            while ballast.write(bytes(2**24)):
                pass
        with pytest.raises(DesktopError, match="disk is full"):
            backend.checkpoint("one")
        with pytest.raises(DesktopError, match=r"disk is full|No space left"):
            backend.start("two", SMALL)
        with contextlib.suppress(DesktopError):
            desktop.guest.launch("yes | head -c 50M > big; sync", shell=True)
        assert "the host's disk is full" in eventually(lambda: backend.explain("one"), 120)
        backend.destroy("one")
        assert leftovers(folder / "vms") == []
    print("all named")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
