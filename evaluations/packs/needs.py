"""What a task asks of its desktop, as far as its files show.

A need is `network`, `sudo`, `program:NAME`, `python:MODULE`, `package:NAME` or `blender:VERSION`.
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
from evaluations.packs.web_use import REMOTE_URL, uses_the_web
from vmcontrol.guest.software import NEED_SYSTEMD
from vmcontrol.interfaces import Software

_REMOTE_URL = re.compile(REMOTE_URL)
_FETCHES = re.compile(r"\b(?:curl|wget|git clone|chrome|chromium|firefox)\b(?!/)")
_INSTALLS = re.compile(
    r"\b(apt|apt-get|snap|pip3?|npm)\s+(?:-\S+\s+)*(install|update)\b"
    # Its words, up to a redirection or the end of the command.
    r"""((?:[ \t]+(?!\d[<>])(?:"[^"\n]*"|'[^'\n]*'|[^\s;&|<>'"]+))*)"""
)
_PACKAGE = re.compile(r"[A-Za-z0-9][\w+-]*")
_HARMLESS_OPTIONS = (
    *("-q", "-qq", "-y", "--yes", "--quiet", "--user"),
    *("--break-system-packages", "--no-install-recommends"),
)
_KNOWN_BY = {"bluez": "bluetoothctl", "pillow": "PIL", "pymupdf": "fitz", "sysstat": "sar"}
"""Packages that bring no program or module of their own name."""
# A check that looks an account up expects the agent to have made it.
_SUDO = re.compile(r"(?<![\w-])(?:sudo\s|getent (?:passwd|group) [\"']?(?!user\b|root\b)[a-z])")

# Only well-known names count: any other may be something that the task itself makes.
_PROGRAMS = (
    "audacity", "blender", "bluetoothctl", "chromium", "code", "crontab", "curl", "ffmpeg",
    "ffprobe", "firefox", "gimp", "git", "gnome-terminal", "google-chrome", "inkscape", "kdenlive",
    "libreoffice", "nautilus", "pactl", "pulseaudio", "socat", "soffice", "thunderbird", "ufw",
    "vlc", "wget", *sorted(NEED_SYSTEMD),
)  # fmt: skip
_MODULES = ("PIL", "docx", "numpy", "openpyxl", "pandas", "pptx", "pyautogui")
_STARTS_A_COMMAND = re.compile(
    r"""(?:^|[;&|\n]|\$\(|sh -l?c ["'])[ \t]*"""
    r"(?:(?:sudo|nohup|exec|if|then)(?: -\w+)* |[A-Z_]+=\S* )*"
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


def find_needs(
    definition: dict[str, JsonValue], files: PackFiles | None = None, *, guessing: bool = True
) -> list[str]:
    parts = [definition.get("config"), definition.get("evaluator")]
    commands = list(_values(parts, "command"))
    lines = [" ".join(words) for words in commands]
    packages = {name for line in lines for name in _packages(line)}
    network = definition.get("needs_network")
    if not isinstance(network, bool):
        network = (
            definition.get("proxy") is True
            or None in packages
            or any(_REMOTE_URL.search(" ".join(urls)) for urls in _values(parts, "urls_to_open"))
            or any(_FETCHES.search(line) and _REMOTE_URL.search(line) for line in lines)
            or (guessing and uses_the_web(definition))
        )
    found = {"network": network, "sudo": any(_SUDO.search(line) for line in lines)}
    needs = [need for need, needed in found.items() if needed]
    programs = {name for words in commands for name in _programs(words)}
    programs.update(_openers(definition.get("config")))
    modules = {name for line in lines for name in _modules(line)}
    if packages:
        # They may bring anything, but cannot change how the machine was booted.
        programs, modules = programs & NEED_SYSTEMD, set()
    needs += [f"program:{name}" for name in sorted(programs)]
    needs += [f"python:{name}" for name in sorted(modules)]
    if not network:
        needs += [f"package:{name}" for name in sorted(filter(None, packages))]
    if files and (version := max(_blender_versions(parts, files), default=None)):
        needs.append("blender:{}.{}".format(*version))
    return needs


def is_network_guessed(definition: dict[str, JsonValue]) -> bool:
    return uses_the_web(definition) and "network" not in find_needs(definition, guessing=False)


def describe_need(need: str) -> str:
    kind, _, name = need.partition(":")
    wording = {
        "program": f"the program {name}",
        "python": f"the Python module {name}",
        "package": f"the package {name} or a network to install it",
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
    if kind == "package":
        has = (*software.programs, *software.modules) if software else ()
        is_there = _KNOWN_BY.get(name.lower(), name) in has
        return is_there or _is_met("network", capabilities, software, network)
    if not name:
        return need in capabilities
    if software is None:
        return True
    if kind == "blender":
        return not software.blender or _version(software.blender) >= _version(name)
    return name in (software.modules if kind == "python" else software.programs)


def _version(text: str) -> list[int]:
    return [int(part) for part in text.split(".")]


def _packages(line: str) -> Iterator[str | None]:
    """What the line installs from a registry. None stands for what cannot be looked for."""
    for manager, verb, rest in _INSTALLS.findall(line):
        # Without a network, apt only warns that its lists were not updated.
        if manager in ("snap", "npm") or (verb == "update" and not manager.startswith("apt")):
            yield None
        elif verb == "install":
            # With no words, they are put together in a way that cannot be followed.
            for word in [each.strip("'\"") for each in rest.split()] or [""]:
                if word not in _HARMLESS_OPTIONS and not word.endswith((".deb", ".whl")):
                    yield word if _PACKAGE.fullmatch(word) else None
                elif _REMOTE_URL.match(word):
                    yield None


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
