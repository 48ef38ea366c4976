"""Every built-in kind of agent. Forms, help texts and the registry all read this table.

To add a kind, write its adapter and give it an entry. Keys are stored, so never rename one.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class AgentKind:
    adapter: str
    """The module in `evaluations.agents`, whose functions are listed in its `registry`."""
    label: str = ""
    """Given only for a kind that takes a model, with a URL, a key and options. It can be stored."""
    argument: str = "MODEL"
    """What follows the colon in `--agent KIND:ARGUMENT`, if anything does."""
    needs_argument: bool = True
    can_act: bool = True
    user_kind: str = ""
    """The kind under which its models play the user, if they can."""
    has_usual_key: bool = False
    """Its provider's key is read from a standard variable."""
    is_pooled: bool = False
    """A process elsewhere offers slots for its sessions, so no spec can configure it."""

    @property
    def takes_model(self) -> bool:
        return bool(self.label)


KINDS = {
    "solution": AgentKind("scripted", argument="", needs_argument=False),
    "noop": AgentKind("scripted", argument="", needs_argument=False),
    "script": AgentKind("scripted", argument="FILE"),
    "remote": AgentKind("remote", argument="NAME", needs_argument=False),
    "pool": AgentKind("remote", argument="NAME", is_pooled=True),
    # A class that `deskcraft run` serves itself. Its plan holds a name and a hash, and no path.
    "python": AgentKind("remote", argument="FILE.py:CLASS", is_pooled=True),
    "anthropic": AgentKind("claude", "Claude", user_kind="anthropic", has_usual_key=True),
    "openai": AgentKind("openai", "OpenAI", user_kind="openai", has_usual_key=True),
    # These two differ only in how their actions are read, and a user takes no actions.
    "qwen": AgentKind("chat", "Qwen-VL", user_kind="chat"),
    "uitars": AgentKind("chat", "UI-TARS", user_kind="chat"),
    "neutral": AgentKind("neutral", "A model trained on the neutral format"),
    "chat": AgentKind(
        "chat", "Any chat model (plays the user, or scans)", can_act=False, user_kind="chat"
    ),
}
READY_MADE = tuple(name for name, kind in KINDS.items() if not kind.argument)
"""The agents that need no configuration, so that a form can offer them by name."""


def kind_of(name: str) -> AgentKind:
    """A name that is not built in is taken for a plug-in's."""
    return KINDS.get(name) or AgentKind("", f"{name} (plug-in)", needs_argument=False)


def spec_forms(*plugins: str) -> str:
    """How each kind is written on the command line, such as `noop, remote[:NAME]`."""
    forms = []
    for name in (*KINDS, *plugins):
        if (kind := kind_of(name)).can_act and not kind.is_pooled:
            argument = f":{kind.argument}" if kind.needs_argument else f"[:{kind.argument}]"
            forms.append(name + argument if kind.argument else name)
    return ", ".join(forms)
