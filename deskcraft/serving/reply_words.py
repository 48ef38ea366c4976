"""The words for a person in a model's raw reply.

Each family wraps them in a grammar of its own, which would tell a blind rater which it is.
"""

import json
import re
from contextlib import suppress
from typing import NamedTuple

_THINKING = re.compile(r"(?s)\A\s*(?:[<◁]think(?:ing)?[>▷])?(.*?)[<◁]/think(?:ing)?[>▷]")
_MACHINE_PARTS = re.compile(
    r"(?s:```.*?(?:```|\Z))"
    r"|(?s:<(tool_call|function)\b.*?(?:</\1>|\Z))"
    r"|^[ \t]*(?:Action:[ \t]*)?[a-z_][\w.]*\((?s:.*?)(?:\)[ \t]*$|\Z)"
    r"|\[CALL_USER\].*|\[INFEASIBLE\]|^[ \t]*(?:DONE|FAIL|WAIT|CALL_USER)[ \t]*$",
    re.MULTILINE,
)
_LABELS = re.compile(
    r"(?im)^[ \t]*(?:#+ *(?:Step \d+|{0}) *[:：]?|\**(?:{0})\**[:：]\**)[ \t]*".format(
        "Thought|Action_Summary|Action desp|Action|Observation|Reflection|Code"
    )
    + r"|</?(?:think|thinking|action|answer|observation|summary|conclusion)>|<\|\w+\|>"
)
_QUOTED = r"""(?P<quote>['"])(?P<text>(?:\\.|(?!(?P=quote))[^\\])*)(?P=quote)"""
_QUESTIONS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r"\[CALL_USER\][ \t]*(?P<text>.+)",
        r"<parameter=question>(?P<text>.*?)</parameter>",
        rf"""["']question["']\s*:\s*{_QUOTED}""",
        rf"call_user\(\s*(?:\w+\s*=\s*)?{_QUOTED}",
    )
]
_ANSWER = re.compile(rf"(?:finished\(\s*content|terminate\(.*?answer)\s*=\s*{_QUOTED}", re.DOTALL)
# The patterns go back over text with many openings and no end, so they are not given all of it.
_LONGEST = 40_000


class Words(NamedTuple):
    message: str
    reasoning: str
    question: str
    """What it would ask, if it calls the user."""
    answer: str
    """What it says on finishing, if its grammar has a place for that."""


def words_of(reply: str) -> Words:
    thinking = _THINKING.match(reply)
    rest = (reply[thinking.end() :] if thinking else reply)[:_LONGEST]
    question = next(filter(None, (_found(pattern, rest) for pattern in _QUESTIONS)), "")
    message = _LABELS.sub("", _MACHINE_PARTS.sub("", rest))
    return Words(
        message=re.sub(r"\n\s*\n", "\n\n", message).strip(),
        reasoning=thinking[1].strip() if thinking else "",
        question=question,
        answer=_found(_ANSWER, rest),
    )


def _found(pattern: re.Pattern[str], reply: str) -> str:
    if not (found := pattern.search(reply)):
        return ""
    text = found["text"]
    if "quote" in pattern.groupindex:
        with suppress(ValueError):
            as_json = re.sub(r'\\\'|(?<!\\)"', lambda m: "'" if m[0] != '"' else '\\"', text)
            text = json.loads(f'"{as_json}"', strict=False)
    return text.strip()
