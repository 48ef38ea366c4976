import os
import shutil
import tempfile
from pathlib import Path

import pytest

from deskcraft.inspect import host
from tests.support.vms import IMAGES


@pytest.fixture(scope="module", autouse=True)
def home():
    # A virtual machine's account must be able to enter it, which pytest's folders do not allow.
    folder = Path(tempfile.mkdtemp(prefix="deskcraft-test-"))
    folder.chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("ANTHROPIC_", "OPENAI_", "INSPECT_", "DESKCRAFT_")):
                patch.delenv(name)
        patch.setenv("DESKCRAFT_HOME", str(folder))
        patch.setenv("DESKCRAFT_VM_IMAGES", str(IMAGES.root))
        patch.setenv("XDG_DATA_HOME", str(folder / "data"))
        patch.setenv("INSPECT_LOG_DIR", str(folder / "eval-logs"))
        yield folder
        for backend in map(host.backend, ("sandbox", "libvirt")):
            for name in backend.names():
                backend.destroy(name)
            backend.shut_down()
    shutil.rmtree(folder)
