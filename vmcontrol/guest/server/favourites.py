"""Which programs the panel, the shortcuts and files start, on an image with GNOME's programs.

The public tasks were written for Ubuntu's. Every other desktop keeps the small set of /etc/xdg.
"""

import os
import re
import shutil
from pathlib import Path

_PANEL = Path("/etc/xdg/tint2/tint2rc")
_IMAGE_MARK = Path("/usr/sbin/deskcraft-init")
_MORE_HOME = "/opt/desktop/gnome-home"
_OURS, _DEBIANS = Path("/opt/desktop/share/applications"), Path("/usr/share/applications")
_VSCODE = (Path("/opt/code-server"), Path("/usr/bin/code"))
_ON_THE_PANEL = (
    *("org.gnome.Nautilus", "org.gnome.gedit", "org.gnome.Terminal", "galculator"),
    *("google-chrome", "thunderbird", "code", "vlc", "libreoffice-writer", "libreoffice-calc"),
    *("libreoffice-impress", "gimp"),
)


def choose(home: Path) -> Path:
    """Gives the panel's settings."""
    if not (_IMAGE_MARK.exists() and shutil.which("nautilus") and shutil.which("gnome-terminal")):
        return _PANEL
    os.environ.update(TERMINAL="gnome-terminal", FILE_MANAGER="nautilus")
    # Tasks find Thunderbird's window by this class, to which Debian adds "-default".
    os.environ["MOZ_APP_REMOTINGNAME"] = "thunderbird"
    shutil.copytree(_MORE_HOME, home, dirs_exist_ok=True, copy_function=_copy_if_absent)
    # A setup writes its settings here before the editor has ever started.
    (home / ".config/Code/User").mkdir(parents=True, exist_ok=True)
    settings = re.sub(r"(?m)^launcher_item_app.*\n", "", _PANEL.read_text())
    settings += "".join(
        f"launcher_item_app = {path}\n" for path in map(_entry, _ON_THE_PANEL) if path
    )
    panel = Path(os.environ["XDG_RUNTIME_DIR"], "tint2rc")
    panel.write_text(settings)
    return panel


def _entry(name: str) -> Path | None:
    if name == "code" and not any(map(Path.exists, _VSCODE)):
        return None
    return next(filter(Path.exists, (each / f"{name}.desktop" for each in (_OURS, _DEBIANS))), None)


def _copy_if_absent(source: str, target: str) -> None:
    """A recipe's own file comes first."""
    if not Path(target).exists():
        shutil.copyfile(source, target)
