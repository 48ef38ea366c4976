"""Building a lab's class, and calling it as OSWorld's runner would."""

from __future__ import annotations

import dis
import inspect
import json
import logging
import re
import sys
from base64 import b64decode, b64encode
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any, Callable, Iterator

from .arguments import Env, arguments_for, parameters_of, screen_arguments
from .channel import Channel
from .errors import UnusableError, describe
from .loading import code_hash, load, pin_sources, sources
from .replies import as_json, parts_of, plain

READINGS = ("accessibility_tree", "terminal")
_NAMING = re.compile(
    r"(?i)(.*_)?(model|checkpoint|ckpt|adapter|lora|weights)(_(name|id|path|dir|name_or_path))?"
    r"|_?(agent_|run_)?name"
)


class Obs(dict):  # type: ignore[type-arg]
    """Fetches the tree or the terminal's text at the moment that `predict` reads it."""

    fetch: Callable[[str], Any] | None = None
    unread: frozenset[str] = frozenset()

    def __getitem__(self, key: str) -> Any:
        if self.fetch and key in self.unread:
            self.unread -= {key}
            self[key] = self.fetch(key)
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401 (this is `get`)

    def __reduce__(self) -> Any:
        return dict, (dict(self),)


@contextmanager
def noting_reads(method: Any) -> Iterator[list[int]]:
    """Gives a list that gains an item if `method` runs a line that reads its first argument.

    Some classes read the instruction only at their first step, and so would miss a later one.
    """
    reads: list[int] = []
    code = getattr(inspect.unwrap(method), "__code__", None)
    name = next(iter(inspect.signature(method).parameters))
    lines, line = set(), None
    starts = dict(dis.findlinestarts(code)) if code else {}
    for each in dis.get_instructions(code) if code else ():
        line = starts.get(each.offset, line)
        names = each.argval if isinstance(each.argval, tuple) else (each.argval,)
        if re.search("LOAD_(FAST|DEREF|CLOSURE)", each.opname) and name in names:
            lines.add(line)

    def trace(frame: FrameType, event: str, _: object) -> Any:
        if frame.f_code is code and event == "line" and frame.f_lineno in lines:
            reads.append(frame.f_lineno)
            # Otherwise Python 3.8 would give this line in any traceback.
            frame.f_trace = None
            sys.settrace(before)
        return trace if frame.f_code is code and not reads else None

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        yield reads
    finally:
        sys.settrace(before)


class Host:
    """Each request names a method of this class, and gives its arguments."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.doing = ""
        self.agent: Any = None
        self._env: Env | None = None
        self._actions: list[Any] = []
        self._may_ask = False
        self._read_at_first = False

    def build(
        self,
        where: str,
        name: str,
        options: dict[str, Any],
        screen: list[int],
        pinned: dict[str, str],
    ) -> Any:
        self.doing = f"Importing {where}"
        pin_sources(pinned)
        maker, folders = load(where, name)
        code = code_hash(folders)
        self.doing = f"Building {name}"
        arguments = arguments_for(maker, options, screen)
        self._env = arguments["env"] if isinstance(arguments.get("env"), Env) else None
        self._make = partial(maker, **arguments)
        self.agent, self._is_new = self._make(), True
        if not callable(getattr(self.agent, "predict", None)):
            raise UnusableError("It has no method predict(instruction, obs).")
        try:
            inspect.signature(self.agent.predict).bind("", {})
        except TypeError as error:
            raise UnusableError(f"predict(instruction, obs) cannot be called: {error}.") from None
        sized = set(screen_arguments(screen)) & set(parameters_of(maker)[0]) - set(options)
        return {
            "code": code,
            "sources": {path: b64encode(source).decode() for path, source in sources.items()},
            "aliases": [*_aliases(options), *_aliases(getattr(self.agent, "__dict__", {}))],
            "wants": self._wants(),
            "takes_messages": hasattr(self.agent, "receive_user_message"),
            "takes_screen_size": bool(sized),
            "spells": hasattr(self.agent, "spell_actions"),
        }

    def _wants(self) -> list[str]:
        kind = str(getattr(self.agent, "observation_type", ""))
        tree = re.search(r"a11y|accessibility|\bsom\b", kind)
        asked = {
            "accessibility_tree": tree or getattr(self.agent, "require_a11y_tree", False),
            "terminal": "terminal" in kind or getattr(self.agent, "require_terminal", False),
        }
        return [name for name in READINGS if asked[name]]

    def step(
        self,
        start: dict[str, Any] | None,
        obs: dict[str, Any],
        turn_ended: bool,
        messages: list[str],
        instruction: str,
        must_be_read: bool,
    ) -> Any:
        """Calls the hooks and `predict`, in the order of OSWorld's interactive runner."""
        seen = Obs(dict.fromkeys(READINGS), **obs)
        seen["screenshot"] = b64decode(obs["screenshot"])
        if start:
            self._start(**start)
        self._pass_actions_on(seen)
        if turn_ended:
            has_gentler = hasattr(self.agent, "clear_terminal_state")
            self._hook("clear_terminal_state" if has_gentler else "clear_done_from_history")
        for message in messages:
            self._hook("receive_user_message", message)
        # A class that names what it observes has said whether it wants the tree.
        lazy = {"terminal"} if hasattr(self.agent, "observation_type") else set(READINGS)
        seen.unread, seen.fetch = frozenset(lazy - set(obs)), self.channel.fetch
        self.doing = "predict"
        try:
            returned, was_read = self._predict(instruction, seen, must_be_read)
        finally:
            seen.fetch = None
        self._read_at_first = was_read if start else self._read_at_first
        reply, self._actions, info = parts_of(returned)
        return {
            "reply": plain(reply),
            "actions": plain(self._actions),
            "info": plain(info),
            "exchange": self._for_training("last_exchange"),
            "unread": must_be_read and self._read_at_first and not was_read,
        }

    def _predict(self, instruction: str, obs: Obs, is_watched: bool) -> tuple[Any, bool]:
        if not is_watched:
            with self.channel.withdrawable():
                return self.agent.predict(instruction, obs), False
        with noting_reads(self.agent.predict) as reads, self.channel.withdrawable():
            return self.agent.predict(instruction, obs), bool(reads)

    def _start(self, may_ask: bool, related_apps: list[str]) -> None:
        self.doing = "reset"
        if hasattr(self.agent, "reset"):
            named = inspect.signature(self.agent.reset).parameters
            first = next(iter(named.values()), None)
            logger = logging.getLogger("desktopenv.runtime")
            is_positional = first and first.kind not in (first.KEYWORD_ONLY, first.VAR_KEYWORD)
            loggers = [logger] if first and is_positional and first.name != "vm_ip" else []
            self.agent.reset(*loggers, **({"vm_ip": None} if "vm_ip" in named else {}))
        elif not self._is_new:
            self.agent = self._make()
        # Not every reset takes the last session's interactive prompt back.
        if may_ask or self._may_ask:
            self._hook("set_interactive_prompt", may_ask)
        self._hook("set_gui_only_constraint", related_apps)
        self._may_ask, self._actions, self._is_new = may_ask, [], False

    def _pass_actions_on(self, obs: Obs) -> None:
        """Such a class keeps the screen after each action, to send as that action's result."""
        if not self._env:
            return
        self._env.obs, self._env.is_stepping = obs, True
        try:
            for action in self._actions:
                if action != "CALL_USER":
                    self._hook("step", action)
        finally:
            self._env.is_stepping = False

    def spell(self, ticket: str, actions: list[Any], screen: list[int]) -> None:
        hooked = self._for_training("spell_actions", actions, tuple(screen))
        self.channel.send(ticket=ticket, **hooked)

    def _for_training(self, name: str, *arguments: object) -> dict[str, Any]:
        """A fault in such a hook is reported, and must not change how the agent does."""
        if not hasattr(self.agent, name):
            return {}
        try:
            value = getattr(self.agent, name)(*arguments)
            return {"value": json.loads(json.dumps(value, default=as_json, allow_nan=False))}
        except Exception as error:  # noqa: BLE001 (the lab's code may raise anything)
            return {"fault": describe(error, name)}

    def _hook(self, name: str, *arguments: object) -> Any:
        self.doing = name
        return getattr(self.agent, name)(*arguments) if hasattr(self.agent, name) else None


def _aliases(values: dict[Any, Any], depth: int = 2) -> Iterator[str]:
    """The names that it may call itself by, among its options or its attributes."""
    for name, value in list(values.items()):
        if isinstance(value, dict) and depth:
            yield from _aliases(value, depth - 1)
        elif isinstance(value, (str, Path)) and _NAMING.fullmatch(str(name)):
            yield str(value)
