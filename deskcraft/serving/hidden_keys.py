"""Keeping a lab's keys out of the errors and replies that reach a trace, and out of its log."""

import re
from collections.abc import Mapping

SHORTEST = 8
"""A server of one's own often has a key such as EMPTY, which is no secret."""
HIDDEN = "[key]"

_KEY_NAME = re.compile(
    r"(?i)(API.?KEYS|KEY|TOKEN|SECRETS?|CREDENTIALS?|COOKIES?|AUTHORIZATION)([_\d]|$)"
)
_SETTING_NAME = re.compile(r"(?i)hotkey|_(mode|style|format|type|limit|budget|strategy|policy)$")
_PASSWORD_VARIABLE = re.compile(r"PASSW(OR)?D|_PASS$|_AUTH$")
_IN_TEXT = re.compile(
    r"(?<=://)[^\s/@:]*:[^\s/@]+(?=@)|(?<=Bearer )[\w.~+/=-]{16,}|\bsk-[\w-]{16,}"
    r"|(?<=[?&_]key=)[\w.~%+/-]{8,}"
)


def is_key(name: str, value: object) -> bool:
    """Of an option. A password among the options is the desktop's, which the agent types."""
    if isinstance(value, list):
        return any(is_key(name, each) for each in value)
    # Such as key_mode, or stop_token=<|im_end|>. Results must keep their values apart.
    if _SETTING_NAME.search(name) or str(value).startswith("<"):
        return False
    return isinstance(value, str) and len(value) >= SHORTEST and bool(_KEY_NAME.search(name))


class HiddenKeys:
    def __init__(self, environment: Mapping[str, str], options: Mapping[str, object]) -> None:
        self._keys: set[str] = set()
        self.learn(environment)
        self._learn_options(options)

    def learn(self, environment: Mapping[str, str]) -> None:
        for name, value in environment.items():
            if len(value) >= SHORTEST and (is_key(name, value) or _PASSWORD_VARIABLE.search(name)):
                self._learn_key(value)

    def hide(self, text: str) -> str:
        for key in sorted(self._keys, key=len, reverse=True):
            text = text.replace(key, HIDDEN)
        return _IN_TEXT.sub(HIDDEN, text)

    def _learn_options(self, options: Mapping[str, object]) -> None:
        for name, value in options.items():
            if isinstance(value, dict):
                self._learn_options(value)
            elif isinstance(value, list):
                for each in value:
                    self._learn_options({name: each})
            elif is_key(name, value):
                self._learn_key(str(value))

    def _learn_key(self, value: str) -> None:
        # An error quotes one key of several, or one with a stray line end, which it escapes.
        parts = (each.strip() for each in re.split(r"[,\n]", value))
        self._keys |= {value, *(each for each in parts if len(each) >= SHORTEST)}
