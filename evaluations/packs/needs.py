"""What a task asks of its desktop, as far as its files show.

A need is `network`, `sudo`, `program:NAME`, `python:MODULE` or `blender:VERSION`.
"""

import re
import shlex
import zlib
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import PurePosixPath

import zstandard
from pydantic import JsonValue

from evaluations.packs.errors import PackError
from evaluations.packs.files import PackFiles
from vmcontrol.interfaces import Software

_REMOTE_URL = re.compile(r"https?://(?!localhost\b|127\.|0\.0\.0\.0|\[::1\])")
_FETCHES = re.compile(r"\b(?:curl|wget|git clone|chrome|chromium|firefox)\b")
_INSTALLS = re.compile(r"\b(?:apt|apt-get|snap|pip3?|npm)\s+(?:-\S+\s+)*(?:install|update)\b")
_SUDO = re.compile(r"(?<![\w-])sudo\s")

# Only well-known names count: any other may be something that the task itself makes.
_PROGRAMS = (
    "audacity", "blender", "chromium", "code", "crontab", "curl", "ffmpeg", "ffprobe", "firefox",
    "gimp", "git", "gnome-terminal", "google-chrome", "inkscape", "kdenlive", "libreoffice",
    "nautilus", "pactl", "pulseaudio", "socat", "soffice", "systemctl", "thunderbird",
    "timedatectl", "ufw", "vlc", "wget",
)  # fmt: skip
_MODULES = ("PIL", "docx", "numpy", "openpyxl", "pandas", "pptx", "pyautogui")
_STARTS_A_COMMAND = re.compile(
    r"(?:^|[;&|]|\$\()\s*(?:(?:sudo|nohup|exec)(?: -\w+)* |[A-Z_]+=\S* )*"
    rf"(?:/[\w./]*/)?({'|'.join(_PROGRAMS)})(?=\s*(?:$|[;&|)])|\s+[^\s=])"
)
_IMPORTS = re.compile(r"\b(?:from (\w+)[\w.]* import|import (\w+(?:, ?\w+)*))")
_OPENERS = {
    ".blend": "blender",
    ".svg": "inkscape",
    ".xcf": "gimp",
    **dict.fromkeys((".docx", ".odp", ".ods", ".odt", ".pptx", ".xlsx"), "libreoffice"),
}
_BLEND_HEAD_BYTES = 2**18
"""Enough for the first block of a compressed file."""

_BLEND_HEADER = re.compile(rb"BLENDER(?:[_-][vV](\d)(\d\d)|17-01v(\d\d)(\d\d))")
_BLEND_HEADER_BYTES = 17


def find_needs(definition: dict[str, JsonValue], files: PackFiles | None = None) -> list[str]:
    parts = [definition.get("config"), definition.get("evaluator")]
    commands = list(_values(parts, "command"))
    lines = [" ".join(words) for words in commands]
    installs = any(_INSTALLS.search(line) for line in lines)
    network = (
        definition.get("proxy") is True
        or installs
        or any(_REMOTE_URL.search(" ".join(urls)) for urls in _values(parts, "urls_to_open"))
        or any(_FETCHES.search(line) and _REMOTE_URL.search(line) for line in lines)
    )
    found = {"network": network, "sudo": any(_SUDO.search(line) for line in lines)}
    needs = [need for need, needed in found.items() if needed]
    if not installs:
        programs = {name for words in commands for name in _programs(words)}
        programs.update(_openers(definition.get("config")))
        modules = {name for line in lines for name in _modules(line)}
        needs += [f"program:{name}" for name in sorted(programs)]
        needs += [f"python:{name}" for name in sorted(modules)]
    if files and (version := max(_blender_versions(parts, files), default=None)):
        needs.append("blender:{}.{}".format(*version))
    return needs


def describe_need(need: str) -> str:
    kind, _, name = need.partition(":")
    wording = {
        "program": f"the program {name}",
        "python": f"the Python module {name}",
        "blender": f"Blender {name} or later",
    }
    return wording.get(kind, need)


def unmet(
    needs: list[str], capabilities: Container[str], software: Software | None, network: str
) -> list[str]:
    """What a desktop lacks under this mode of network rules. Unknown software meets any need."""
    return [need for need in needs if not _is_met(need, capabilities, software, network)]


def _is_met(
    need: str, capabilities: Container[str], software: Software | None, network: str
) -> bool:
    if need == "network" and network != "default":
        return network != "none"
    kind, _, name = need.partition(":")
    if not name:
        return need in capabilities
    if software is None:
        return True
    if kind == "blender":
        return not software.blender or _version(software.blender) >= _version(name)
    return name in (software.modules if kind == "python" else software.programs)


def _version(text: str) -> list[int]:
    return [int(part) for part in text.split(".")]


def _programs(words: list[str]) -> list[str]:
    if len(words) == 1:
        script = words[0]
    elif PurePosixPath(words[0]).name in ("bash", "sh"):
        script = words[-1]
    else:
        script = shlex.quote(words[0])
    # What follows `<<` is the text of a file.
    return _STARTS_A_COMMAND.findall(script.partition("<<")[0])


def _modules(line: str) -> Iterator[str]:
    if "python" in line:
        for found in _IMPORTS.finditer(line):
            yield from (name for name in re.split(", ?", found[1] or found[2]) if name in _MODULES)


def _openers(config: JsonValue) -> Iterator[str]:
    for step in config if isinstance(config, list) else ():
        if isinstance(step, dict) and step.get("type") == "open":
            for path, *_ in _values(step, "path"):
                if program := _OPENERS.get(PurePosixPath(path).suffix.lower()):
                    yield program


def _blender_versions(parts: JsonValue, files: PackFiles) -> Iterator[tuple[int, int]]:
    for path in {path for path, *_ in _values(parts, "local_path")}:
        with suppress(PackError):  # A missing file is a problem of its own.
            if path.endswith(".blend") and (
                found := _blender_version(files.read(path, _BLEND_HEAD_BYTES))
            ):
                yield found


def _values(data: JsonValue, key: str) -> Iterator[list[str]]:
    """Every value of `key` at any depth, as one or more words."""
    if isinstance(data, list):
        for item in data:
            yield from _values(item, key)
    elif isinstance(data, dict):
        for name, value in data.items():
            if name == key:
                yield list(map(str, value)) if isinstance(value, list) and value else [str(value)]
            elif name != "rules":
                yield from _values(value, key)


def _blender_version(head: bytes) -> tuple[int, int] | None:
    """None if `head` is not the start of a Blender file."""
    try:
        if head.startswith(b"\x1f\x8b"):
            head = zlib.decompressobj(wbits=31).decompress(head, _BLEND_HEADER_BYTES)
        elif head.startswith(zstandard.FRAME_HEADER):
            head = zstandard.ZstdDecompressor().stream_reader(head).read(_BLEND_HEADER_BYTES)
    except (zlib.error, zstandard.ZstdError):
        return None
    if not (found := _BLEND_HEADER.match(head)):
        return None
    major, minor = filter(None, found.groups())
    return int(major), int(minor)
