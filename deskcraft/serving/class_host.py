"""The program that runs a lab's class, under the lab's own interpreter.

It needs only the standard library of Python 3.8, and is never imported by Deskcraft. Requests
come on standard input and replies go to standard output, as lines of JSON.
"""

from __future__ import annotations

import ast
import dis
import enum
import faulthandler
import hashlib
import importlib
import importlib.machinery
import importlib.util
import inspect
import json
import logging
import os
import queue
import re
import reprlib
import select
import signal
import sys
import textwrap
import threading
import time
import traceback
from base64 import b64decode, b64encode
from contextlib import contextmanager, suppress
from functools import partial
from io import BytesIO
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, Callable, Iterator

MARK = "\x1e"
"""Begins a reply. An interpreter's start-up may print other lines."""
GRACE_SECONDS = 2
USUAL_SCREEN = [1920, 1080]
READINGS = ("accessibility_tree", "terminal")
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
_LITERALS = {"True": True, "False": False, "None": None, "true": True, "false": False}
_NAMING = re.compile(
    r"(?i)(.*_)?(model|checkpoint|ckpt|adapter|lora|weights)(_(name|id|path|dir|name_or_path))?"
    r"|_?(agent_|run_)?name"
)

sources: dict[str, bytes] = {}
"""The lab's modules by their paths, as the command's first process read them."""


class UnusableError(Exception):
    """The message names the cause, and a traceback would add nothing."""


class Withdrawn(BaseException):
    """Raised inside `predict`, as Ctrl-C would be, when its step is no longer wanted."""


# Loading


def pin_sources(earlier: dict[str, str]) -> None:
    """A lab goes on editing while it serves, and a later process must be the same agent."""
    sources.update({path: b64decode(source) for path, source in earlier.items()})
    loader: Any = importlib.machinery.SourceFileLoader
    usual = loader.get_code

    def get_code(self: Any, name: str) -> Any:
        if self.path in sources:
            return self.source_to_code(sources[self.path], self.path)
        return usual(self, name)

    loader.get_code = get_code


def _source_of(file: str) -> bytes:
    return sources[file] if file in sources else Path(file).read_bytes()


def load(where: str, name: str) -> tuple[Any, list[Path]]:
    """The class, and the folders that hold the lab's own code."""
    here = Path.cwd()
    sys.path.insert(0, str(here))
    if where.endswith(".py"):
        module, root = _load_file(Path(where).expanduser().absolute())
    else:
        module = importlib.import_module(where)
        top = sys.modules[where.partition(".")[0]]
        root = Path(next(iter(getattr(top, "__path__", ())), None) or top.__file__ or here)
    if not callable(found := getattr(module, name, None)):
        classes = [key for key, each in vars(module).items() if _is_agent_class(each)]
        known = f"Its classes with a predict method: {', '.join(classes)}." if classes else ""
        raise UnusableError(f"{where} has no class {name}. {known}".strip())
    return found, [root, here]


def _is_agent_class(value: object) -> bool:
    return inspect.isclass(value) and hasattr(value, "predict")


def _load_file(file: Path) -> tuple[ModuleType, Path]:
    sys.argv = [str(file)]
    if package := _top_package(file):
        sys.path.insert(0, str(package.parent))
        # Last, because a package's own modules, such as `anthropic`, must not hide libraries.
        sys.path.append(str(file.parent))
        parts = file.relative_to(package.parent).with_suffix("").parts
        dotted = ".".join(part for part in parts if part != "__init__")
        return importlib.import_module(dotted), package.parent
    sys.path.insert(0, str(file.parent))
    name = f"lab_{file.stem}" if file.stem in sys.modules else file.stem
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec
    assert spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module, file.parent


def _top_package(file: Path) -> Path | None:
    """The outermost folder of the package that the file is in. It need have no __init__.py."""
    folders = list(file.parents)[:-1]
    depth = 0
    for node in ast.walk(ast.parse(_source_of(str(file)), str(file))):
        if isinstance(node, ast.ImportFrom) and node.level:
            depth = max(depth, node.level)
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            modules = [getattr(node, "module", None) or each.name for each in node.names]
            depth = max(depth, *(_depth_of(module, folders) for module in modules))
    while depth < len(folders) and (folders[depth] / "__init__.py").is_file():
        depth += 1
    return folders[min(depth, len(folders)) - 1] if depth else None


def _depth_of(module: str, folders: list[Path]) -> int:
    """How far up the file's own folders this import begins. 0 if it is a library's."""
    top, _, rest = module.partition(".")
    for depth, folder in enumerate(folders, 1):
        if folder.name == top and not (folders[0] / f"{top}.py").exists():
            spec = importlib.util.find_spec(top)
            if not spec or str(folder) in (spec.submodule_search_locations or ()):
                return depth
            if rest and not spec.has_location:
                return depth
    return 0


def code_hash(folders: list[Path]) -> str:
    """Of the lab's modules that are loaded. It does not depend on where they are kept."""
    digests = set()
    for module in list(sys.modules.values()):
        # Through `vars`, since a lazy module would import something for each attribute.
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        if isinstance(file, str) and file != __file__ and _is_own(Path(file), folders):
            digests.add(hashlib.sha256(source := _source_of(file)).hexdigest())
            if file.endswith(".py"):
                sources[file] = source
    return hashlib.sha256(" ".join(sorted(digests)).encode()).hexdigest()


def _is_own(file: Path, folders: list[Path]) -> bool:
    library = Path(os.__file__).parent
    for folder in folders:
        if folder == file or folder in file.parents:
            is_installed = {"site-packages", "dist-packages"} & set(file.relative_to(folder).parts)
            if not is_installed and not (folder in library.parents and library in file.parents):
                return file.is_file()
    return False


# The constructor's arguments


def parameters_of(maker: Any) -> tuple[dict[str, inspect.Parameter], bool]:
    """The named parameters, with those that **kwargs may pass up, and whether it takes others."""
    own = inspect.signature(maker).parameters.values()
    named = {each.name: each for each in own if each.kind not in _VARIADIC}
    takes_any = any(each.kind is each.VAR_KEYWORD for each in own)
    for base in getattr(maker, "__mro__", ())[1:] if takes_any else ():
        if inspect.isfunction(vars(base).get("__init__")):
            for name, each in inspect.signature(base).parameters.items():
                if each.kind not in _VARIADIC and each.default is not each.empty:
                    named.setdefault(name, each)
    return named, takes_any


def arguments_for(maker: Any, options: dict[str, Any], screen: list[int]) -> dict[str, Any]:
    named, takes_any = parameters_of(maker)
    if not takes_any and (unknown := [name for name in options if name not in named]):
        known = ", ".join(named) or "none"
        raise UnusableError(f"It has no option {unknown[0]}. Its options: {known}.")
    arguments = {name: _typed(name, value, named.get(name)) for name, value in options.items()}
    for name, value in _screen_arguments(screen).items():
        if name in named and (screen != USUAL_SCREEN or _is_required(named[name])):
            arguments.setdefault(name, value)
    if "env" in named and _is_required(named["env"]):
        arguments.setdefault("env", Env())
    if missing := [name for name in named if _is_required(named[name]) and name not in arguments]:
        advice = " ".join(f"--agent-option {name}=VALUE" for name in missing)
        raise UnusableError(f"It needs more options: {advice}")
    return arguments


def _screen_arguments(screen: list[int]) -> dict[str, Any]:
    return {"screen_size": tuple(screen), "screen_width": screen[0], "screen_height": screen[1]}


def _is_required(parameter: inspect.Parameter) -> bool:
    return parameter.default is parameter.empty


def _typed(name: str, value: Any, parameter: inspect.Parameter | None) -> Any:
    """An option's value, as the parameter's annotation or default says that it should be."""
    kind = _kind_of(parameter) if parameter else None
    if value is None or value == "None":
        return None
    if kind and issubclass(kind, (str, enum.Enum, Path)):
        try:
            return kind(value if isinstance(value, str) else json.dumps(value))
        except ValueError as error:
            raise UnusableError(f"Option {name}: {error}.") from None
    if isinstance(value, str):
        size = re.fullmatch(r"\(?(\d+) ?[x,] ?(\d+)\)?", value)
        if size and (kind in (tuple, list) or "size" in name):
            value = (int(size[1]), int(size[2]))
        elif value in _LITERALS:
            value = _LITERALS[value]
        elif kind or (re.fullmatch(r"-?\d+(\.\d+)?(e-?\d+)?", value) and not value.isdigit()):
            with suppress(ValueError, SyntaxError):
                value = ast.literal_eval(value)
    if kind is None:
        return value
    if kind in (int, float) and type(value) in (int, float):
        return value if kind is int else float(value)
    alike = {bool: (True, False)}.get(kind, ())
    if value in alike or type(value) is kind or {kind, type(value)} == {tuple, list}:
        return kind(value)
    wanted = {bool: "true or false", dict: "a JSON object", int: "a number", float: "a number"}
    raise UnusableError(f"Option {name} takes {wanted.get(kind, 'a list')}, not {value!r}.")


def _kind_of(parameter: inspect.Parameter) -> Any:
    if isinstance(parameter.default, enum.Enum):
        return type(parameter.default)
    if isinstance(parameter.annotation, enum.EnumMeta):
        return parameter.annotation
    known: tuple[type, ...] = (str, bool, int, float, tuple, list, dict, Path)
    kinds = {each.__name__.lower(): each for each in known}
    if parameter.annotation is parameter.empty:
        return kinds.get(type(parameter.default).__name__)
    hint = parameter.annotation
    written = hint if isinstance(hint, str) else inspect.formatannotation(hint)
    found = re.fullmatch(r"(?:Optional\[)?(?:\w+\.)*(\w+)(?:\[.*\])?\]?(?: \| None)?", written)
    return kinds.get(found[1].lower()) if found else None


class Env:
    """Stands in for the environment, for a class whose `step` passes each action on to it.

    Deskcraft has run the action by then, so this only hands back the screen that followed.
    """

    def __init__(self) -> None:
        self.obs: dict[str, Any] | None = None
        self.is_stepping = False

    def step(self, action: object, pause: float = 0) -> tuple[Any, int, bool, dict[str, Any]]:
        if not self.is_stepping:
            raise RuntimeError("Deskcraft runs only the actions that predict returns")
        return self.obs, 0, False, {}

    def _get_obs(self) -> dict[str, Any] | None:
        return self.obs


# A session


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
        sized = set(_screen_arguments(screen)) & set(parameters_of(maker)[0]) - set(options)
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
        reply, self._actions, info = _parts_of(returned)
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
            return {"value": json.loads(json.dumps(value, default=_as_json, allow_nan=False))}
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


def _parts_of(returned: Any) -> tuple[Any, list[Any], Any]:
    if not (isinstance(returned, (tuple, list)) and len(returned) in (2, 3)):
        shape = "(reply, actions) or (reply, actions, info)"
        raise UnusableError(f"predict returned {_brief(returned)}. It must return {shape}.")
    reply, actions, info = (*returned, None)[:3]
    if not isinstance(actions, (list, tuple)):
        raise UnusableError(f"predict returned {_brief(actions)} as its actions, not a list.")
    for number, action in enumerate(actions, 1):
        if not isinstance(action, (str, dict)):
            cause = f"predict returned {_brief(action)} as action {number}, not a string or a dict."
            raise UnusableError(cause)
    return reply, list(actions), info


def _brief(value: object) -> str:
    short = reprlib.Repr()
    short.maxstring = short.maxother = 200
    return "None" if value is None else f"the {type(value).__name__} {short.repr(value)}"


def plain(value: Any, depth: int = 5) -> Any:
    """As JSON can hold it. A reply's `messages` may be the whole conversation, with its images."""
    if value is None or isinstance(value, (str, bool, int, float)):
        return value
    if not depth:
        return None
    if hasattr(value, "model_dump"):
        value = value.model_dump()
    elif hasattr(value, "tolist"):
        return plain(value.tolist(), depth - 1)
    if isinstance(value, dict):
        return {str(k): plain(each, depth - 1) for k, each in value.items() if k != "messages"}
    if isinstance(value, (list, tuple)):
        return [plain(each, depth - 1) for each in value]
    return str(value)


def _as_json(value: Any) -> Any:
    """An SDK's object becomes its fields, and an image becomes base64."""
    if hasattr(value, "model_dump"):
        return value.model_dump(exclude_none=True)
    if hasattr(value, "getbands"):
        file = BytesIO()
        value.save(file, "PNG")
        value = file.getvalue()
    if isinstance(value, bytes):
        return b64encode(value).decode()
    return value.tolist() if hasattr(value, "tolist") else str(value)


# The process


class Channel:
    """Takes standard input and output for itself, so that the lab's prints go to the log."""

    def __init__(self) -> None:
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.requests: queue.Queue[dict[str, Any] | None] = queue.Queue()
        self._readings: queue.Queue[Any] = queue.Queue()
        self._fetching = threading.Lock()
        self.spell: Callable[..., None] | None = None
        self._is_withdrawn = self._is_predicting = False
        faulthandler.enable(self._output, all_threads=False)
        # It shows where a hang is, even in native code, and then ends the process.
        faulthandler.register(signal.SIGUSR2, self._output, all_threads=False, chain=True)
        signal.signal(signal.SIGUSR1, self._withdraw)
        threading.Thread(target=self._read, daemon=True).start()

    def send(self, **reply: Any) -> None:
        self._output.write(f"\n{MARK}{json.dumps(reply)}\n".encode())
        self._output.flush()

    def fetch(self, name: str) -> Any:
        with self._fetching:
            self.send(needs=name)
            return self._readings.get()

    @contextmanager
    def withdrawable(self) -> Iterator[None]:
        self._is_predicting = True
        try:
            self._withdraw()
            yield
        finally:
            self._is_predicting = False

    def _withdraw(self, *_: object) -> None:
        if self._is_predicting and self._is_withdrawn:
            self._is_predicting = False
            raise Withdrawn

    def _read(self) -> None:
        for line in self._input:
            request = json.loads(line)
            if request["do"] == "give":
                self._readings.put(request["value"])
            elif request["do"] == "spell":
                # At once, since the session may be about to end while `predict` is still running.
                del request["do"]
                threading.Thread(target=self.spell, kwargs=request, daemon=True).start()
            elif request["do"] == "withdraw":
                self._is_withdrawn = True
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)
            else:
                self._is_withdrawn, self._readings = False, queue.Queue()
                self.requests.put(request)
        self.requests.put(None)


def end_with_the_command() -> None:
    """Leaves a process that ends this whole group once the command is gone, even if killed."""
    if os.fork():
        return
    os.close(1)
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)
    hung_up = select.poll()
    hung_up.register(0, select.POLLHUP)
    hung_up.poll()
    time.sleep(GRACE_SECONDS)
    os.killpg(0, signal.SIGKILL)


def tell_of_new_variables() -> None:
    """Among its prints, so that a key from a `.env` file is known before it can be printed."""
    log, putenv = os.dup(2), os.putenv

    def telling(name: Any, value: Any) -> None:
        variable = json.dumps({os.fsdecode(name): os.fsdecode(value)})
        with suppress(OSError):
            os.write(log, f"\n{MARK}variable {variable}\n".encode())
        putenv(name, value)

    os.putenv = telling


def describe(error: BaseException, doing: str) -> str:
    if isinstance(error, UnusableError):
        return str(error)
    whole = traceback.TracebackException.from_exception(error)
    ours = (__file__, importlib.__file__, ast.__file__, "<frozen")
    whole.stack[:] = [frame for frame in whole.stack if not frame.filename.startswith(ours)]
    # Between words, since half of a key would not be recognised and hidden.
    summary = f"{doing} raised {type(error).__name__}: {error}".splitlines()[0]
    summary = textwrap.shorten(summary, 300, placeholder=" …", break_on_hyphens=False)
    if isinstance(error, ModuleNotFoundError):
        summary += f". Install it for {sys.executable}, or name another with --agent-python."
    return f"{summary}\n{''.join(whole.format())}".strip() if whole.stack else summary


def main() -> None:
    # Python put this file's folder first, where its modules would hide the lab's.
    sys.path[:] = [each for each in sys.path if each != str(Path(__file__).resolve().parent)]
    end_with_the_command()
    tell_of_new_variables()
    channel = Channel()
    log = logging.getLogger("desktopenv")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    host = Host(channel)
    channel.spell = host.spell
    for request in iter(channel.requests.get, None):
        assert request
        try:
            reply = {"value": getattr(host, request.pop("do"))(**request)}
        except Withdrawn:
            reply = {"value": None}
        except BaseException as error:  # noqa: BLE001 (the lab's code may raise anything)
            traceback.print_exc()
            reply = {"error": describe(error, host.doing)}
        # With any keys that the lab has loaded from a file, so that they can be hidden.
        channel.send(**reply, environment=dict(os.environ))


if __name__ == "__main__":
    main()
