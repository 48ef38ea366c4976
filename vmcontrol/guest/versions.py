"""The versions of a desktop's programs, as a session's record gives them."""

import platform
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

# The record's name for each, and its Debian package. A recipe's download of that name comes first.
_PROGRAMS = {
    "audacity": "audacity",
    "blender": "blender",
    "chromium": "chromium",
    "gimp": "gimp",
    "inkscape": "inkscape",
    "kdenlive": "kdenlive",
    "libreoffice": "libreoffice-core",
    "thunderbird": "thunderbird",
    "vlc": "vlc",
}
_EDITORS = {"code": "Microsoft’s", "code-server": "code-server"}
_INSTALLED = re.compile(
    r"^Package: (.+)\n(?:.+\n)*?Status: .* (\S+)\n(?:.+\n)*?Version: (.+)", re.MULTILINE
)


def debian_packages(root: Path) -> dict[str, str]:
    """Those installed under `root`, with their versions. Empty where there is no dpkg."""
    try:
        status = (root / "var/lib/dpkg/status").read_text(errors="replace")
    except OSError:
        return {}
    found = _INSTALLED.findall(status)
    return {name: version for name, state, version in found if state == "installed"}


def program_versions(packages: Mapping[str, str], downloads: Mapping[str, str]) -> dict[str, str]:
    """Of the professional programs that are there, and of all that a recipe downloaded."""
    found = {name: _makers(packages[each]) for name, each in _PROGRAMS.items() if each in packages}
    editors = [f"{who} {_makers(packages[n])}" for n, who in _EDITORS.items() if n in packages]
    return found | dict(downloads) | ({"vscode": editors[0]} if editors else {})


def host_facts() -> dict[str, str]:
    """Of a sandbox that runs the host's programs."""
    facts = {}
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        facts["system"] = f"{release['NAME'].split()[0]} {release.get('VERSION_ID', '')}".strip()
    return facts | program_versions(debian_packages(Path("/")), {})


def _makers(version: str) -> str:
    """3.4.1 for Debian's 1:3.4.1+dfsg-2."""
    return re.split(r"[-+~]", version.partition(":")[2] or version)[0]
