"""What a snippet imports as pyperclip."""

import subprocess

from . import link


class PyperclipException(RuntimeError):  # noqa: N818
    pass


def copy(text: object) -> None:
    if not isinstance(text, str | int | float):
        raise PyperclipException(f"a {type(text).__name__} cannot be copied, only text or a number")
    if len(str(text)) > link.MAX_TEXT_CHARACTERS:
        raise PyperclipException(f"at most {link.MAX_TEXT_CHARACTERS:,} characters can be copied")
    link.perform("set_clipboard", text=str(text).encode(errors="replace").decode())


def paste() -> str:
    # Not by the PATH, which may begin with a folder in the home.
    command = ["/usr/bin/xclip", "-selection", "clipboard", "-o"]
    return subprocess.run(command, capture_output=True).stdout.decode(errors="replace")
