"""A lab's agent class in OSWorld's style, and the processes in which it is kept loaded."""

import atexit
import hashlib
import json
import re
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from threading import Lock

from pydantic import JsonValue

from deskcraft.paths import HomeError, home
from deskcraft.refusal import Refused
from deskcraft.serving.class_player import ClassPlayer
from deskcraft.serving.class_process import ClassError, ClassProcess
from deskcraft.serving.hidden_keys import HiddenKeys, is_key
from deskcraft.serving.session import Player
from deskcraft.variables import VariableError, number
from evaluations.agents.remote.pool_wire import fitting_aliases
from evaluations.agents.shared.api_keys import hidden

USUAL_SCREEN = (1920, 1080)

_load_seconds = partial(number, "DESKCRAFT_LOAD_SECONDS", 600, float, least=1)
"""How long [your own agent's class](../guides/researchers/own-agent.md) may take to be imported
and built."""
_predict_seconds = partial(number, "DESKCRAFT_PREDICT_SECONDS", 600, float, least=1)
"""How long your own agent's class may take over one step. After that it counts as hung, and the
attempt ends as the agent's failure."""


class LabClass:
    """`spec` is FILE.py:CLASS or MODULE:CLASS, with or without `python:` before it."""

    def __init__(self, spec: str, python: str | None, options: Mapping[str, JsonValue]) -> None:
        self._where, _, self.name = spec.removeprefix("python:").rpartition(":")
        is_module = re.fullmatch(r"[\w-]+(\.[\w-]+)*", self._where)
        if not (self.name.isidentifier() and (is_module or self._where.endswith(".py"))):
            raise Refused(f"Name the class as python:FILE.py:CLASS or python:MODULE:CLASS: {spec}")
        if self._where.endswith(".py") and not Path(self._where).expanduser().is_file():
            raise Refused(f"There is no file {Path(self._where).expanduser().absolute()}.")
        try:
            self._load_seconds: float = _load_seconds()
            self.predict_seconds: float = _predict_seconds()
            self.log = home() / "logs" / f"agent-{self.name}.log"
        except (VariableError, HomeError) as error:
            raise Refused(str(error)) from None
        self.reads_instruction_once = False
        """Known once a player has seen it pass over a changed instruction."""
        self._python = str(Path(python).expanduser()) if python and "~" in python else python
        self._options = dict(options)
        self.aliases: tuple[str, ...] = ()
        """The names of its models, which a blind rater must not read. Known after `check`."""
        self._code = ""
        self._sources: dict[str, str] = {}
        self._lock = Lock()
        self._idle: list[ClassProcess] = []
        self._screens: dict[ClassProcess, tuple[int, int]] = {}
        """Every live process, with the screen's size that its agent was built for."""
        self._is_closed = False
        atexit.register(self.close)

    def check(self) -> str:
        """Load and build the class, and give its version. Raises `Refused`."""
        self.put_back(process := self.take())
        found = [self.name, *process.traits["aliases"]]
        self.aliases = fitting_aliases(each for each in found if process.keys.hide(each) == each)
        # A new key makes no new agent.
        options = {name: each for name, each in self._options.items() if not is_key(name, each)}
        options = hidden(options, HiddenKeys({}, self._options).hide)
        described = json.dumps([self.name, self._code, options], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()[:12]

    def player(self) -> Player:
        """For one session. It loads the class if no process is idle, and may raise `Refused`."""
        return ClassPlayer(self)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            processes = list(self._screens)
        for process in processes:
            self.discard(process)

    def take(self, screen: tuple[int, int] | None = None) -> ClassProcess:
        """A process that no session is using."""
        while True:
            with self._lock:
                process = self._idle.pop() if self._idle else None
            if not process:
                return self._start(screen or USUAL_SCREEN)
            if self.suits(process, screen):
                return process
            self.discard(process)

    def suits(self, process: ClassProcess, screen: tuple[int, int] | None) -> bool:
        is_sized = screen and process.traits["takes_screen_size"]
        return process.is_alive and not (is_sized and screen != self._screens.get(process))

    def put_back(self, process: ClassProcess) -> None:
        with self._lock:
            self._idle.append(process)

    def discard(self, process: ClassProcess) -> None:
        with self._lock:
            is_ours = self._screens.pop(process, None)
        if is_ours:
            process.end()

    def _start(self, screen: tuple[int, int]) -> ClassProcess:
        python = self._python or sys.executable
        with self._lock:
            if self._is_closed:
                raise Refused(f"{self.name} is no longer being served.")
            try:
                process = ClassProcess(python, self.log, self._options)
            except OSError as error:
                cause = f"The interpreter {python} cannot be run: {error.strerror}."
                raise Refused(
                    f"{cause} --agent-python takes one such as venv/bin/python."
                ) from None
            self._screens[process] = screen
        what = {"where": self._where, "name": self.name, "options": self._options}
        how = {"screen": screen, "pinned": self._sources}
        process.ask("build", self._load_seconds, "DESKCRAFT_LOAD_SECONDS", **what, **how)
        try:
            process.traits = process.answer()
            self._code = self._code or process.traits["code"]
            self._sources = self._sources or process.traits["sources"]
            if process.traits["code"] != self._code:
                raise ClassError("Its code has changed since this command began. Start it again.")
        except ClassError as error:
            self.discard(process)
            raise Refused(f"{self.name} cannot be loaded. {error}") from None
        return process
