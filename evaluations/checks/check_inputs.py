"""What a task's check relies on, and what of that is the agent's work. Read from the task's text.

A task has no key that says so. What an instruction names, the agent may change or make.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from evaluations.checks.called_programs import Call, calls_in, calls_of, files_run
from evaluations.packs import TaskSpec, steps
from evaluations.packs.evaluator import Getter
from evaluations.packs.fields import GuestCommand
from vmcontrol.interfaces import Seal

_SCRATCH = ("/tmp/", "/var/tmp/")
_SYSTEMS_PATH = re.compile(r"/(?:s?bin|opt|snap|usr)/")
_CHECK_NAME = re.compile(r"(?i)(?<![a-z])(?:check(?:er|s)?|grader|tests?|verify)(?![a-z])")
_GOLD_NAME = re.compile(r"(?i)(?<![a-z])(?:expected|gold(?:en)?)(?![a-z])")
_IMPORT = re.compile(r"\b(?:from +(\w+)[\w.]* +import|import +((?:[\w.]+(?: +as +\w+)? *, *)*\w+))")
_PIP_INSTALL = re.compile(r"\bpip3? +install\b([^;&|\n]*)")
_ABOUT_THE_SHELL = re.compile(
    r"(?i)bashrc|zshrc|profile|alias|\bshell|log ?in|variable|umask|prompt|(?-i:\bPATH\b)"
    r"|别名|环境变量"
)
_READS_THE_SHELL = re.compile(
    r"\b(?:alias|declare|printenv|shopt|stty|type|ulimit|umask)\b|echo \W?\$\{?[A-Z]"
)
_READS_BLENDERS_SETTINGS = re.compile("preferences|addon")
# Blender runs the user's start-up scripts and add-ons. It passes over a folder that is not there.
_PLAIN_BLENDER = {f"BLENDER_USER_{kind}": "/usr" for kind in ("CONFIG", "EXTENSIONS", "SCRIPTS")}


class CheckInputs:
    def __init__(self, task: TaskSpec, scripts: Mapping[str, str] | None = None) -> None:
        """`scripts` are the texts of its checking scripts by their paths, where they are known."""
        self._task = task
        self._said = "\n".join(phase.instruction for phase in task.phases)
        self._setup = _text(_commands(task.config))
        getters = [g for each in task.evaluators for row in each.rows for g in row.getters]
        commands = _commands(task.evaluator.postconfig)
        commands += [command for getter in getters for command in _command_in(getter)]
        self._commands = _text(commands)
        self._check = "\n".join([self._commands, *(scripts or {}).values()])
        self._calls = [call for command in commands for call in calls_of(command)]
        for path, text in (scripts or {}).items():
            if path.endswith("sh") or re.match(r"#!.*sh\b", text):
                self._calls += calls_in(text)

    def is_named(self, name: str) -> bool:
        """By an instruction."""
        return mentions(self._said, name)

    @cached_property
    def checking_files(self) -> list[str]:
        """The setup's scripts that the check runs or fetches, and its gold files, by path."""
        sent = [file.path for file in sent_files(self._task.config)]
        # A command of the setup may have written one, but more likely it wrote the work.
        written = [
            path
            for path in (*files_run(self._calls), *self._test_suites)
            if _name(path) not in map(_name, sent) and mentions(self._setup, _name(path))
            if path.startswith(_SCRATCH) or (path.startswith(("/", "~/")) and _is_a_check(path))
        ]
        paths = dict.fromkeys([*sent, *written])
        return [path for path in paths if self._is_used(path) and not self._is_work(path)]

    @cached_property
    def programs(self) -> list[str]:
        """Those that the check calls by their bare names."""
        return sorted({call[0] for call in self._calls if "/" not in call[0]} | {"sh"})

    @cached_property
    def modules(self) -> list[str]:
        found = _IMPORT.findall(self._check)
        lists = (first or second for first, second in found)
        return sorted({re.split(r"\W", n.strip())[0] for each in lists for n in each.split(",")})

    def runs_work(self, calls: Sequence[Call]) -> bool:
        """Whether these run a program or a script that is the agent's to write."""
        own = self._own_names
        return any(
            _name(path) not in own and not _SYSTEMS_PATH.match(path) for path in files_run(calls)
        )

    @cached_property
    def seal(self) -> Seal:
        # Any word, since `which NAME` does not run it.
        words = set(re.findall(r"[A-Za-z0-9][\w.+-]*", self._check, re.ASCII))
        given = "\n".join(
            [self._said, self._setup, *(f.path for f in sent_files(self._task.config))]
        )
        installs = " ".join(_PIP_INSTALL.findall(f"{self._setup}\n{self._commands}"))
        return Seal(
            programs=tuple(sorted(word for word in words if mentions(given, word))),
            runs_work=self.runs_work(self._calls),
            scripts=tuple(sorted(self._own_names)),
            modules=tuple(name for name in self.modules if self.is_named(f"{name}.py")),
            libraries=tuple(sorted(set(re.findall(r"[a-z]\w*", installs.lower())))),
            start_up_files=bool(
                _ABOUT_THE_SHELL.search(self._said) or _READS_THE_SHELL.search(self._commands)
            ),
            environment={} if _READS_BLENDERS_SETTINGS.search(self._check) else _PLAIN_BLENDER,
        )

    @cached_property
    def _own_names(self) -> set[str]:
        late = [file.path for file in sent_files(self._task.evaluator.postconfig)]
        written = re.findall(r"(?:>|\btee) *([\w.~/-]+)", self._commands)
        return set(map(_name, (*self.checking_files, *late, *written)))

    @cached_property
    def _test_suites(self) -> list[str]:
        """Scripts that are fetched as what is expected, for a metric to run on the work."""
        expected = (row.expected or {} for each in self._task.evaluators for row in each.rows)
        paths = (getter.get("path") for getter in expected if getter.get("type") == "vm_file")
        return [path for path in paths if isinstance(path, str) and path.endswith((".py", ".sh"))]

    def _is_used(self, path: str) -> bool:
        file = PurePosixPath(path)
        if is_gold(path):
            return mentions(self._check, file.name)
        if file.suffix == ".py" and file.stem in self.modules:
            return path.startswith(_SCRATCH) or _is_a_check(path)
        return file.name in map(_name, (*files_run(self._calls), *self._test_suites))

    def _is_work(self, path: str) -> bool:
        file = PurePosixPath(path)
        shown = [
            step.parameters.path
            if isinstance(step.parameters, steps.Open)
            else _text([step.parameters])
            for step in self._task.config
            if isinstance(step.parameters, steps.Open | steps.Launch)
        ]
        if self.is_named(file.name) or mentions("\n".join(shown), file.name):
            return True
        if _is_a_check(path) or is_gold(path):
            return False
        # As in "fix the backup script", or "the tool in ~/project fails".
        folders = [name for name in file.parent.parts if name not in ("/", "~", "home", "user")]
        hints = [name for name in folders if name not in ("tmp", "var")] + [file.stem]
        return any(mentions("\n".join([self._said, *shown]), hint) for hint in hints)


def mentions(text: str, name: str) -> bool:
    """As a word of its own. Chinese puts no space around one."""
    return bool(re.search(rf"(?ia)(?<![\w-]){re.escape(name)}(?![\w-])", text))


def is_gold(path: str) -> bool:
    return path.startswith(_SCRATCH) and bool(_GOLD_NAME.search(_name(path)))


def _is_a_check(path: str) -> bool:
    return bool(_CHECK_NAME.search(_name(path)))


def _name(path: str) -> str:
    return PurePosixPath(path).name


def sent_files(sequence: Iterable[steps.Step]) -> list[steps.Upload | steps.RemoteFile]:
    sent = (step.parameters for step in sequence)
    return [
        file
        for step in sent
        if isinstance(step, steps.UploadFile | steps.Download)
        for file in step.files
    ]


def _commands(sequence: Iterable[steps.Step]) -> list[GuestCommand]:
    given: list[object] = [step.parameters for step in sequence]
    return [each for each in given if isinstance(each, GuestCommand)]


def _command_in(getter: Getter) -> list[GuestCommand]:
    try:
        return [GuestCommand.model_validate(getter)]
    except ValueError:
        return []  # Most getters have none.


def _text(commands: Iterable[GuestCommand]) -> str:
    given = (each.command for each in commands)
    return "\n".join(each if isinstance(each, str) else " ".join(each) for each in given)
