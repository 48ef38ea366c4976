"""How one session was run, as a sentence on each topic."""

import json

from evaluations.analysis.paper.records import Record
from evaluations.analysis.paper.wording import further_limits, listed, program, seconds
from evaluations.protocol.agent_kinds import kind_of
from evaluations.protocol.plan import AgentConfig
from evaluations.protocol.rules import is_superseded, rules_of
from evaluations.protocol.setups import version_of
from evaluations.text import counted

_AGENTS = {
    "noop": "a baseline that does nothing",
    "solution": "each task's recorded solution",
    "script": "a fixed script of actions",
    "remote": "a program that connected from outside",
    "pool": "a program that was served from outside",
    "python": "a Python class, run as it is",
}
_NETWORKS = {
    "none": "The desktop had no network.",
    "allowlist": "The desktop could reach only a list of allowed domains.",
    "open": "The desktop could reach the internet.",
    "": "Whether the desktop had a network was not recorded.",
}


def of_the_desktop(record: Record) -> dict[str, str]:
    width, height = record.size
    versions = [program(*each) for each in record.programs.items()]
    return {
        "Deskcraft's version": (
            f"The harness was Deskcraft {record.deskcraft}."
            if record.deskcraft
            else "The harness was a release of Deskcraft that did not record its version."
        ),
        "the kind of desktop": f"The desktop was {_kind_of_desktop(record)}.",
        "the image": _image(record),
        "the programs' versions": (
            f"Its programs included {listed(versions)}."
            if versions
            else "The versions of its programs were not recorded."
        ),
        "the screen's size": f"The screen had {width}×{height} pixels.",
        "the network": _NETWORKS[record.network],
    }


def of_the_protocol(record: Record) -> dict[str, str]:
    plan = record.plan
    pause, version = plan.desktop.pause, version_of(plan.agent)
    return {
        "the agent": f"The agent was {_agent(plan.agent)} (version {version}).",
        "the rules": _rules(record),
        "the user": f"The user's part was played by {_user(record)}.",
        "the limits": _limits(record),
        "the pause": (
            "After each action, the screenshot was taken once the screen had settled."
            if pause is None
            else f"After each action, the screenshot was taken after a pause of {seconds(pause)}."
        ),
        "the wait before the check": _wait(record),
    }


def _kind_of_desktop(record: Record) -> str:
    backend, facts = record.plan.desktop.backend, record.desktop
    if backend == "sandbox":
        return "a sandbox on the host's kernel"
    if backend == "libvirt":
        return "a virtual machine" + (f" under {how}" if (how := facts.get("acceleration")) else "")
    if backend == "attach":
        reset = {"yes": ", which was reset", "no": ", which was not reset"}.get(
            facts.get("reset", "")
        )
        return "an attached machine" + (f"{reset} between sessions" if reset else "")
    return f"of the kind {backend}"


def _image(record: Record) -> str:
    facts = record.desktop
    system = f" ({facts['system']})" if facts.get("system") else ""
    if machine := facts.get("machine"):
        return f"It was the machine named {machine}."
    if image := facts.get("image") or record.plan.desktop.image:
        build = f", in build {facts['build']}" if facts.get("build") else ""
        return f"It started from the image {image}{system}{build}."
    if record.plan.desktop.backend == "sandbox":
        return f"It had no image, and ran the host's own programs{system}."
    return "Its image was not recorded."


def _agent(agent: AgentConfig) -> str:
    if agent.kind in _AGENTS:
        words = _AGENTS[agent.kind]
    else:
        is_built_in = bool(kind_of(agent.kind).adapter)
        adapter = (
            f"Deskcraft's {agent.kind} adapter" if is_built_in else f"the plug-in {agent.kind}"
        )
        words = f"the model {agent.model} through {adapter}" if agent.model else adapter
    options = [f"{name}={_plain(value)}" for name, value in sorted(agent.options.items())]
    details = [
        *[f"revision {agent.revision}"] * bool(agent.revision),
        *["at an endpoint that was given to it"] * bool(agent.url),
        *["with an added prompt"] * bool(agent.prompt),
    ]
    if options:
        details.append(f"with {listed(options)}")
    elif agent.model:
        details.append("with no option set")
    return ", ".join([f"{agent.name}: {words}" if agent.name else words, *details])


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _rules(record: Record) -> str:
    plan = record.plan
    if plan.rules == "collaborative":
        rules = "Deskcraft's own, collaborative rules"
    elif is_superseded(plan.rules, plan.rules_edition):
        rules = "the benchmark rules of Deskcraft 0.3"
    else:
        rules = "the benchmark rules, which follow the DeskCraft benchmark's harness"
    told = ", with the agent told to use only graphical interfaces" * plan.gui_only
    return f"The sessions ran under {rules}{told}."


def _user(record: Record) -> str:
    plan = record.plan
    if plan.user == "model" and (model := plan.user_model):
        options = [f"{name}={_plain(value)}" for name, value in sorted(model.options.items())]
        return f"the model {model.model}" + (f", with {listed(options)}" if options else "")
    return "a person" if plan.user == "rater" else "the task's script, word for word"


def _limits(record: Record) -> str:
    plan, limits = record.plan, record.limits
    steps = counted(limits.steps, "step")
    if rules_of(plan.rules, plan.rules_edition).interactive_budget_counts_actions:
        steps += " (actions, in an interactive task)"
    words = listed([steps, counted(limits.questions, "question"), *further_limits(limits)])
    is_timed = limits.working_seconds or limits.wall_seconds or limits.idle_seconds
    return f"A session was limited to {words}{'' if is_timed else ', with no limit on its time'}."


def _wait(record: Record) -> str:
    limits = record.plan.limits
    waits = []
    if limits.check_wait_seconds:
        waits.append(seconds(limits.check_wait_seconds))
    if limits.busy_seconds:
        waits.append(f"up to {seconds(limits.busy_seconds)} for any program that was still working")
    if not waits:
        return "The check began as soon as the agent's work had ended."
    return f"Before the check, the harness waited {', and then '.join(waits)}."
