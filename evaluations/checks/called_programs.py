"""The programs that a command calls, read from its text. It is never run."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from evaluations.packs.fields import GuestCommand

Call = Sequence[str]
"""A program and its arguments, without their quotes."""

_TOKEN = re.compile(
    r"""(?P<heredoc><<-?\s*['"]?(\w+)['"]?(?P<rest>[^\n]*)\n(?s:.*?)(?:^\s*\2$|\Z))"""
    r"|(?P<space>[ \t]+|\\\n|(?<!\S)#[^\n]*)"
    r"|(?P<redirection>\d*[<>]+&?(?!\())"
    r"|(?P<end>[;&|\n()`]|[$<>]\()"
    r"""|(?P<text>'[^']*'|"(?:\\.|[^"\\])*"|\\?.)""",
    re.MULTILINE,
)
_SUBSTITUTION = re.compile(r"\$\(([^()]*)|`([^`]*)`")
_BEFORE_A_PROGRAM = re.compile(
    r"if|then|elif|else|do|while|until|[!{}]|sudo|env|exec|nohup|xargs|timeout|-.*|\d\S*|\w+=.*",
    re.DOTALL,
)
_SHELL = re.compile(r"(?:.*/)?(?:ba|da|z)?sh")
_INTERPRETER = re.compile(
    r"(?:.*/)?(?:python[\d.]*|(?:ba|da|z)?sh|node|perl|ruby|lua|pytest)|\.|source"
)
_INLINE = re.compile(r"-[a-zA-Z]*[ce]|-")
_SCRIPT_OPTIONS = ("--python", "-P")
_RUN_BY_PYTHON = re.compile(r"""(?:exec\(open|run_path)\(\\?['"]([^'"\\]+)""")
_MAX_DEPTH = 5


def calls_of(command: GuestCommand) -> list[Call]:
    given = command.command
    if isinstance(given, str):
        return calls_in(given)
    return calls_in(given[0]) if command.shell else list(_unwrapped(given, 0))


def calls_in(line: str, depth: int = 0) -> list[Call]:
    """In a shell's line or script, and in the shells and substitutions within it."""
    if depth > _MAX_DEPTH:
        return []
    return [call for words in _split(line, depth) for call in _unwrapped(words, depth)]


def files_run(calls: Sequence[Call]) -> list[str]:
    """What is run by its path, or given to an interpreter."""
    found = []
    for program, *arguments in calls:
        found += [program] if "/" in program else []
        found += [path for each in arguments for path in _RUN_BY_PYTHON.findall(each)]
        pairs = pairwise(arguments)
        found += [path for option, path in pairs if option in _SCRIPT_OPTIONS and "." in path]
        if _INTERPRETER.fullmatch(program):
            found += _script_among(arguments)
    return found


def _script_among(arguments: list[str]) -> list[str]:
    if arguments[:1] == ["-m"]:
        is_a_runner = arguments[1:2] in (["pytest"], ["unittest"])
        return [each for each in arguments if is_a_runner and each.endswith(".py")]
    for each in arguments:
        if _INLINE.fullmatch(each):
            break
        if not each.startswith("-"):
            return [each]
    return []


def _unwrapped(words: Sequence[str], depth: int) -> Iterator[Call]:
    while words and _BEFORE_A_PROGRAM.fullmatch(words[0]):
        words = words[1:]
    if words:
        yield words
    if words and _SHELL.fullmatch(words[0]):
        for option, line in pairwise(words):
            if re.fullmatch("-[a-z]*c", option):
                yield from calls_in(line, depth + 1)


def _split(line: str, depth: int) -> Iterator[Call]:
    words: list[str] = []
    word, is_a_target = "", False
    for token in _TOKEN.finditer(f"{line}\n"):
        if text := token["text"]:
            if text.startswith('"'):
                for inner in _SUBSTITUTION.findall(text):
                    yield from calls_in("".join(inner), depth + 1)
            word += text[1:-1] if text[0] in "'\"" else text[-1]
            continue
        if word:
            words += [] if is_a_target else [word]
            word, is_a_target = "", False
        is_a_target = is_a_target or bool(token["redirection"])
        if token["heredoc"]:
            yield from calls_in(f"true {token['rest']}", depth + 1)
        if token["end"] or token["heredoc"]:
            yield words
            # What follows a substitution is more likely an argument than a program.
            words, is_a_target = ["true"] if token[0] == ")" else [], False
