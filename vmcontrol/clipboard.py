"""Putting text on a desktop's clipboard."""

import base64

from vmcontrol.errors import GuestCommandError
from vmcontrol.interfaces import Guest

_SECONDS = 20
# xclip returns before its child owns the clipboard, so a paste at once could get the old text.
_PUT = """
PATH=/usr/local/bin:/usr/bin:/bin
printf %s "$1" | base64 -d | xclip -selection clipboard > /dev/null || exit
for _ in 1 2 3 4 5 6 7 8 9 10; do
    [ "$(timeout 1 xclip -selection clipboard -o | base64 -w 0)" = "$1" ] && exit
    sleep 0.05
done
"""


def put(guest: Guest, text: str) -> None:
    encoded = base64.b64encode(text.encode(errors="replace")).decode()
    done = guest.run(["/bin/sh", "-c", _PUT, "sh", encoded], timeout=_SECONDS)
    if done.returncode:
        raise GuestCommandError(f"xclip could not set the clipboard: {done.stderr.strip()[-200:]}")
