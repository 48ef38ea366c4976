"""An image's files as they are kept on the host, for sandboxes to run."""

import os
import stat
from pathlib import Path


def make_harmless(root: Path) -> None:
    """Leave only folders, files and links, which all may read and none may gain rights by.

    A sandbox has one user, who must read everything. It sees the tree read-only.
    """
    folders = [root]
    while folders:
        folder = folders.pop()
        folder.chmod(0o755)
        for entry in os.scandir(folder):
            path, mode = Path(entry), entry.stat(follow_symlinks=False).st_mode
            if stat.S_ISDIR(mode):
                folders.append(path)
            elif stat.S_ISREG(mode):
                plain = 0o755 if mode & stat.S_IXUSR else 0o644
                if stat.S_IMODE(mode) != plain:
                    path.chmod(plain)
            elif not stat.S_ISLNK(mode):
                path.unlink()
