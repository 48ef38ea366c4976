"""Small pieces of English."""

from collections.abc import Iterable

from evaluations.protocol.plan import Limits
from evaluations.text import counted

_PROGRAMS = {"vscode": "VS Code", "gimp": "GIMP", "libreoffice": "LibreOffice", "vlc": "VLC"}


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def seconds(value: float) -> str:
    return f"{value:,g} s"


def program(name: str, version: str) -> str:
    title = _PROGRAMS.get(name, name if any(map(str.isupper, name)) else name.capitalize())
    return f"{title} {version}" if version[:1].isdigit() else f"{title} ({version})"


def further_limits(limits: Limits) -> list[str]:
    """Those that are set, besides the steps and the questions."""
    words = (
        limits.working_seconds and f"{seconds(limits.working_seconds)} of working time",
        limits.idle_seconds and f"{seconds(limits.idle_seconds)} without input",
        limits.wall_seconds and f"{seconds(limits.wall_seconds)} in all",
        limits.tokens and counted(limits.tokens, "token"),
        limits.cost and f"${limits.cost:,g}",
        limits.actions_per_minute and f"{counted(limits.actions_per_minute, 'action')} a minute",
    )
    return [each for each in words if isinstance(each, str)]
