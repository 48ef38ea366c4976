"""Where one session differs from the set-up of a benchmark's authors, as far as that is known."""

from collections.abc import Iterator

from evaluations.analysis.paper.records import Record
from evaluations.analysis.paper.wording import further_limits, listed, seconds
from evaluations.packs.checkers import PACKAGE, SCRIPT
from evaluations.protocol.agent_kinds import kind_of
from evaluations.protocol.events import TOUCHED_CHECK
from evaluations.protocol.rule_defaults import agent_under, is_gpt_5_4, limits_under
from evaluations.protocol.rules import RULES, is_superseded

_AUTHORS = limits_under("benchmark", {})
_SCREEN = (1920, 1080)


def differences(record: Record, benchmark: str) -> Iterator[str]:
    """Without a `benchmark`, only the rules have authors: those of DeskCraft."""
    if benchmark:
        yield from _in_the_desktop(record, benchmark)
    yield from _in_the_protocol(record, benchmark or "DeskCraft")
    yield from _in_the_agent(record, benchmark or "DeskCraft")
    yield from _in_the_check(record, benchmark)


def _in_the_desktop(record: Record, benchmark: str) -> Iterator[str]:
    programs = record.programs
    if record.plan.desktop.backend == "sandbox" or programs:
        yield (
            "The desktop was not the authors' Ubuntu machine with GNOME, so its programs' versions "
            "and appearance may differ from theirs."
        )
    else:
        yield "The record does not show whether the desktop was the authors' Ubuntu machine."
    if "code-server" in programs.get("vscode", ""):
        yield "VS Code was code-server in a browser's window, and not Microsoft's build."
    if "chromium" in programs:
        yield "Chromium stood in for Google Chrome."
    blender = programs.get("blender", "5.0")
    if benchmark == "DeskCraft" and blender.split(".")[:2] != ["5", "0"]:
        yield f"The Blender tasks were made for version 5.0, and not for {blender}."
    if record.network in ("none", "allowlist"):
        yield "The authors' desktops can reach the whole internet, and ours could not."
    if record.size != _SCREEN:
        yield f"The authors' screen has {_SCREEN[0]}×{_SCREEN[1]} pixels."


def _in_the_protocol(record: Record, benchmark: str) -> Iterator[str]:
    plan, limits = record.plan, record.limits
    yield (
        "The authors wait 60 s after a task's setup, where Deskcraft waited for its windows and a "
        "still screen."
    )
    own = (
        "waited for the screen to settle" if plan.desktop.pause is None else "used the pause above"
    )
    yield (
        "After each action the authors pause for a fixed time, which depends on the agent's "
        f"runner, where Deskcraft {own}."
    )
    if plan.rules == "collaborative" and limits.questions:
        yield "The agent could ask the user in every task, which the authors' rules do not allow."
    if benchmark == "DeskCraft" and limits.steps != _AUTHORS.steps:
        yield f"The authors' commands allow {_AUTHORS.steps} steps, and not {limits.steps:,}."
    if further := further_limits(limits):
        yield f"The authors set no limit such as {listed(further)}."
    if plan.policy.approval != "never" or plan.policy.programs:
        yield "Guardrails could hold back or refuse the agent's actions."


def interactive_differences(record: Record) -> Iterator[str]:
    """The further ones of an interactive task."""
    plan = record.plan
    user = {
        "script": "it was the task's script, which answers a question only with its own lines",
        "model": "it was the model named above, with Deskcraft's own prompt",
        "rater": "it was a person",
    }[plan.user]
    yield f"The authors' user is a model, by default GPT-4o, and here {user}."
    if plan.rules == "collaborative":
        yield (
            "An agent that said done early got the next phase, where the authors end the task, "
            "and the limit counted steps, where they count actions."
        )
    elif is_superseded(plan.rules, plan.rules_edition):
        yield (
            "A drag cost one action for each of its points, where the authors count one, and a "
            "question that the task did not invite was refused, where they answer it."
        )
    else:
        yield "A step with no action counted against the limit, where the authors count nothing."
    yield f"The authors allow any number of questions, and not only {plan.limits.questions:,}."


def _in_the_agent(record: Record, benchmark: str) -> Iterator[str]:
    plan, agent = record.plan, record.plan.agent
    if kind_of(agent.kind).takes_model:
        yield (
            "The model had the adapter's own prompt, history and parser, and not those of the "
            "authors' agents, and a reply that could not be read went back to it as an error."
        )
    if agent.is_remote:
        yield "The agent brought its own prompt and settings, which Deskcraft cannot compare."
    yield "Deskcraft made the key presses and pointer moves itself, and not through pyautogui."
    if agent.kind == "qwen":
        yield "Some of the authors' agents give up at the last step, and this one was checked."
    if benchmark != "DeskCraft":
        if plan.gui_only or plan.gui_only_in:
            yield "The agent was told not to script, which is a rule of the DeskCraft benchmark."
        return
    theirs = agent_under(RULES["benchmark"], agent.model_copy(update={"options": {}})).options
    for name, value in theirs.items():
        if (own := agent.options.get(name)) != value:
            given = "it was not set" if own is None else f"it was {own}"
            yield f"For such a model the authors set the {name} to {value}, and here {given}."
    follows_them = plan.rules == "benchmark" and not is_superseded(plan.rules, plan.rules_edition)
    if plan.gui_only:
        yield "The authors tell only GPT-5.4 to keep to graphical interfaces, in some programs."
    elif is_gpt_5_4(agent) and not follows_them:
        yield "The authors tell GPT-5.4 not to script some programs, and here it was not told."


def _in_the_check(record: Record, benchmark: str) -> Iterator[str]:
    limits, verdict = record.plan.limits, record.verdict
    if limits.check_wait_seconds != _AUTHORS.check_wait_seconds or limits.busy_seconds:
        wait = seconds(_AUTHORS.check_wait_seconds)
        yield f"The authors always wait {wait} before the check, unlike the wait above."
    # Both came with the release that began to record its version.
    if record.deskcraft:
        yield (
            "Checks took their programs from the system, and not from the user's folders, and any "
            "checking script that the agent had changed was restored first."
        )
    if not verdict:
        return
    if TOUCHED_CHECK in verdict.flags:
        yield "The agent had changed something that its check relies on."
    if benchmark and SCRIPT in verdict.checker:
        yield "A checker that was added to the pack took part in the score."
    elif benchmark and PACKAGE not in verdict.checker and _has_a_metric(record):
        yield "Deskcraft's built-in checks gave the score, in place of the authors' code."


def _has_a_metric(record: Record) -> bool:
    items = record.verdict.items if record.verdict else ()
    return any(item.metric not in ("feasible", "infeasible") for item in items)
