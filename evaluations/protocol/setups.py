"""An agent version under its conditions: what trials must share to be counted in one row."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from evaluations.protocol.plan import AgentConfig, Limits
from evaluations.protocol.rule_defaults import limits_under
from evaluations.protocol.rules import EDITION, RULES, title_of

if TYPE_CHECKING:
    from evaluations.protocol.state import State

Traits = tuple[tuple[str, Any], ...]
"""Names with values. A name that is missing is unknown, as in imported results."""

_USERS = {"rater": "a rater", "script": "the script", "model": "a model"}
_LIMITS = {
    "steps": "step limit",
    "questions": "question limit",
    "working_seconds": "time limit",
    "idle_seconds": "idle limit",
    "wall_seconds": "wall limit",
    "actions_per_minute": "action rate limit",
    "tokens": "token limit",
    "cost": "cost limit",
    "check_wait_seconds": "check wait",
    "busy_seconds": "busy limit",
}
_UNITS = {"cost": "${}", **{name: "{} s" for name in _LIMITS if name.endswith("seconds")}}
POOLS: dict[str, Collection[str]] = {
    "versions": (),
    "rules": ("rules", "gui_only"),
    "users": ("user", "user_model"),
    "limits": tuple(_LIMITS),
}
"""What a reader can choose to pool, with the conditions that each choice ignores."""


@dataclass(frozen=True)
class Setup:
    agent: str
    """Its name."""
    behaviour: Traits = ()
    circumstances: Traits = ()
    script_file: str = field(default="", compare=False)

    @staticmethod
    @lru_cache(maxsize=4096)
    def parse(text: str) -> "Setup":
        fields = json.loads(text)
        for name in ("behaviour", "circumstances"):
            fields[name] = tuple(map(tuple, fields[name]))
        return Setup(**fields)

    @property
    def text(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @cached_property
    def agent_version(self) -> str:
        return _digest(self.behaviour)

    @property
    def conditions(self) -> dict[str, Any]:
        return dict(self.circumstances)

    def pooled(self, pools: Collection[str]) -> "Setup":
        ignored = {name for pool in pools for name in POOLS.get(pool, ())}
        kept = tuple(each for each in self.circumstances if each[0] not in ignored)
        behaviour = () if "versions" in pools else self.behaviour
        return replace(self, behaviour=behaviour, circumstances=kept)


def planned_setup(
    agent: AgentConfig,
    *,
    user_kind: str,
    user_model: AgentConfig | None,
    rules: str,
    rules_edition: int,
    gui_only: bool,
    limits: Limits,
) -> Setup:
    user = f"{user_model.label} {_digest(_behaviour(user_model))}" if user_model else ""
    title = title_of(rules, rules_edition)
    conditions = {"user": user_kind, "user_model": user, "rules": title, "gui_only": gui_only}
    # Validated again, so that a default of 3600 and a given 3600.0 are written alike.
    maxima = Limits.model_validate(limits.model_dump()).model_dump(include=set(_LIMITS))
    return Setup(agent.label, _behaviour(agent), (*conditions.items(), *maxima.items()), agent.file)


def setup_of(state: "State") -> Setup:
    plan = state.plan
    if imported := state.imported:
        # A folder's kind of user is inferred from each task, so it is no condition of the run.
        has_user = imported.source == "table" and "user" not in imported.unstated
        user = (("user", state.user_kind),) * has_user
        rules = (("rules", plan.rules),) * ("rules" not in imported.unstated)
        return Setup(plan.agent.label, _behaviour(plan.agent), (*user, *rules))
    return planned_setup(
        plan.agent,
        # As planned, or stepping into a session would take its trial out of its row.
        user_kind="human" if plan.agent.is_human else plan.user,
        user_model=plan.user_model,
        rules=plan.rules,
        rules_edition=plan.rules_edition,
        gui_only=plan.gui_only,
        limits=plan.limits,
    )


def version_of(agent: AgentConfig) -> str:
    """As `Setup.agent_version`."""
    return _digest(_behaviour(agent))


def labels(setups: Iterable[Setup]) -> dict[Setup, str]:
    """The agent's name, and only what tells each setup from the others. No two are the same."""
    distinct = list(dict.fromkeys(setups))
    namesakes = defaultdict(list)
    for setup in distinct:
        namesakes[setup.agent].append(setup)
    varying = _varying([each.conditions for each in distinct])
    found = {}
    for setup in distinct:
        words = _version_words(setup, namesakes[setup.agent])
        words += [_condition_words(*each) for each in setup.circumstances if each[0] in varying]
        found[setup] = " · ".join(filter(None, [setup.agent, *words]))
    uses = Counter(found.values())
    return {
        setup: label if uses[label] == 1 else f"{label} · {_digest(replace(setup, script_file=''))}"
        for setup, label in found.items()
    }


def could_be_labelled(setup: Setup, parts: Iterable[str]) -> bool:
    """Whether a label could have these parts, whichever other setups stood beside it."""
    own = dict(setup.behaviour)
    words = {
        setup.agent,
        setup.agent_version,
        own.get("kind"),
        *_version_words(setup, [setup, Setup(setup.agent)]),
        *(_condition_words(*each) for each in setup.circumstances),
    }
    changed = {f"default {name.removeprefix('option ')}" for name in own}
    return all(
        part in words or (part.startswith("default ") and part not in changed) for part in parts
    )


def _behaviour(agent: AgentConfig) -> Traits:
    """What is left at its default is left out, so that a new setting changes no version."""
    traits = {
        "kind": agent.kind,
        "model": agent.model,
        "endpoint": agent.url.rstrip("/"),
        "prompt": agent.prompt and _digest(agent.prompt),
        # A solution's script is its task's.
        "script": _digest(agent.script) if agent.kind == "script" else "",
        "revision": agent.revision,
        **{f"option {name}": json.dumps(agent.options[name]) for name in sorted(agent.options)},
    }
    return tuple(each for each in traits.items() if each[1])


def _version_words(setup: Setup, namesakes: list[Setup]) -> list[str]:
    versions = [dict(each.behaviour) for each in namesakes]
    own = dict(setup.behaviour)
    if len({each.get("kind") for each in versions}) > 1 and own.get("kind") == "imported":
        return ["imported"]
    versions = [each for each in versions if each.get("kind") != "imported"]
    words = []
    for name in dict.fromkeys(name for each in versions for name in each):
        if len({each.get(name) for each in versions}) == 1:
            continue
        value, noun = own.get(name), name.removeprefix("option ")
        if value is None:
            words.append(f"default {noun}")
        elif name == "script" and setup.script_file:
            words.append(setup.script_file)
        else:
            words.append(
                value if name in ("model", "revision") else f"{noun} {value.strip(chr(34))}"
            )
    return words


def _varying(conditions: list[dict[str, Any]]) -> set[str]:
    values = defaultdict(set)
    for each in conditions:
        for name, value in each.items():
            values[name].add(value)
    # The kind of user already says whether there is a model.
    values["user_model"].discard("")
    values["user"].discard("human")
    varying = {name for name, seen in values.items() if len(seen) > 1}
    # The rules' name already says what their own limits are.
    return {name for name in varying if not all(_is_usual(name, each) for each in conditions)}


def _is_usual(name: str, conditions: dict[str, Any]) -> bool:
    if name not in _LIMITS or "rules" not in conditions:
        return False
    rules = conditions["rules"]
    usual = getattr(limits_under(rules, {}, EDITION if rules in RULES else 1), name)
    return bool(conditions.get(name, usual) == usual)


def _condition_words(name: str, value: Any) -> str:
    match name:
        case "user":
            return f"with {_USERS[value]}" if value in _USERS else ""
        case "user_model":
            return str(value)
        case "rules":
            return f"{value} rules"
        case "gui_only":
            return "graphical only" if value else ""
    if value is None:
        return ""
    return f"{_LIMITS[name]} {_UNITS.get(name, '{}').format(f'{value:,.12g}')}"


def _digest(value: object) -> str:
    text = json.dumps(value, sort_keys=True, default=asdict)
    return hashlib.sha256(text.encode()).hexdigest()[:8]
