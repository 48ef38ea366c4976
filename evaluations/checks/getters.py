"""Fetching the actual value that a metric looks at."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import JsonValue

from evaluations.checks.display import describe_exit
from evaluations.checks.recording import Probe
from evaluations.packs.evaluator import CacheFile, Rule, VmCommandLine, VmFile
from evaluations.packs.fields import Part
from evaluations.text import storable
from vmcontrol.errors import GuestCommandError
from vmcontrol.interfaces import CommandResult

# Signs that the check itself is broken. An error in a file that the agent had to write is not one.
_SHELL_FAULT = re.compile(
    r"^(?:/bin/|/usr/bin/)?(?:ba)?sh: (?:-c: )?(?:line )?\d+: "
    r"(?:[Ss]yntax error|Bad substitution|[^/\n:]+: (?:command )?not found)",
    re.MULTILINE,
)
# A traceback that ends in the check's own line or in a library, and the name of its exception.
_PYTHON_CRASH = re.compile(
    r'^  File "<(?:string|stdin)>".*\n(?:  .*\n)*(?:\w+\.)*(\w+)(?::|$)', re.MULTILINE
)
# What a sound check raises on reading work that is missing or malformed.
_BAD_WORK = re.compile(
    "AssertionError|BadZipFile|(?:File|Package)NotFoundError|IndexError|(?:Is|Not)ADirectoryError"
    "|KeyError|StopIteration|UnidentifiedImageError|ValueError|XMLSyntaxError"
    r"|\w*(?:Decode|Parse|Parser|Parsing|Scanner)Error|No(?:Section|Option)Error"
)
_LOADS_OWN_CODE = re.compile(r"sys\.path|PYTHONPATH|\bcd |chdir|\b(?:exec|eval)\(")
_OWN_FILE = ("~/", "./", "/home/user/")


@dataclass(frozen=True)
class Reading:
    value: JsonValue
    """None when the file is not there."""
    warning: str = ""


def subject_of(getter: Part) -> str:
    if isinstance(getter, VmFile):
        return getter.given_paths[0]
    if isinstance(getter, CacheFile):
        return getter.path
    return getter.line if isinstance(getter, VmCommandLine) else "a rule"


def read(getter: Part, guest: Probe, cache: Mapping[str, bytes]) -> Reading:
    """Raises `GuestCommandError` when there is no value to judge."""
    match getter:
        case Rule():
            return Reading(getter.rules)
        case VmFile():
            return _text_of(guest.get_file(getter.given_paths[0]))
        case CacheFile() if getter.path in cache:
            return _text_of(cache[getter.path])
        case VmCommandLine():
            try:
                result = guest.run(getter.command, shell=getter.shell)
            except GuestCommandError as error:
                return interpret(getter, error, guest)
            return interpret(getter, result, guest)
        case _:
            raise GuestCommandError(f"the task's cache has no file {subject_of(getter)}")


def text_mode(output: str) -> str:
    """Tasks were written against Python's text mode, which turns every line ending into \\n."""
    return storable(re.sub(r"\r\n?", "\n", output))


def _text_of(content: bytes | None) -> Reading:
    return Reading(None if content is None else storable(content.decode(errors="replace")))


def interpret(
    getter: VmCommandLine, result: CommandResult | GuestCommandError, guest: Probe
) -> Reading:
    """Raises `GuestCommandError` if the command is broken, and not the work that it looks at."""
    if isinstance(result, GuestCommandError):
        program = (
            getter.command.split()[0] if isinstance(getter.command, str) else getter.command[0]
        )
        if program.startswith(_OWN_FILE) and guest.get_file(program) is None:
            return Reading(None, f"{program} does not exist")
        raise result
    # The exit status is no guide: a pipeline reports only that of its last program.
    if not result.stdout:
        crash = _PYTHON_CRASH.findall(result.stderr)
        if _SHELL_FAULT.search(result.stderr) or (
            crash and _is_own_fault(getter, result, crash[-1])
        ):
            raise GuestCommandError(describe_exit(result))
        if crash:
            # Not an empty output, which would pass a rule that only excludes.
            return Reading(None, describe_exit(result))
    output = text_mode(result.stdout)
    return Reading(output, describe_exit(result) if result.returncode and result.stderr else "")


def _is_own_fault(getter: VmCommandLine, result: CommandResult, exception: str) -> bool:
    ran_the_agents_code = (
        _LOADS_OWN_CODE.search(getter.line) or 'File "/home/user/' in result.stderr
    )
    return not (ran_the_agents_code or _BAD_WORK.fullmatch(exception))
