"""`deskcraft run`: its options."""

from pathlib import Path
from typing import Literal

import click

from deskcraft.cli.common import (
    desktop_option,
    open_home,
    python_option,
    subset_option,
    trust_option,
)
from deskcraft.launcher.worker_keeper import standing_by
from evaluations.protocol.agent_kinds import spec_forms

_SECONDS = click.IntRange(1, 7 * 86_400)


@click.command()
@click.argument("pack")
@click.option(
    "--task",
    "keys",
    multiple=True,
    metavar="KEY",
    help="A task to run, by its file's name without the extension. Repeatable. Default: all.",
)
@subset_option
@click.option(
    "--name",
    metavar="NAME",
    help="The run's name, for --study in `report` and `export`. If a finished run has it, a number "
    "is added, as in NAME-2. Default: made from the pack and the agent.",
)
@click.option("--repeats", type=click.IntRange(1, 100), default=1, help="Trials of each task.")
@click.option(
    "--retry",
    is_flag=True,
    help="Go on with the latest such run, even a finished one, and try each open trial once more.",
)
@click.option(
    "--mix-builds",
    is_flag=True,
    help="Go on with the run even though its image has been built again since it began.",
)
@click.option(
    "--agent",
    required=True,
    metavar="SPEC",
    help=f"The agent: {spec_forms()}, a plug-in's KIND[:MODEL], your own class as "
    "python:FILE.py:CLASS, or the name of a stored agent or a pool.",
)
@python_option
@click.option(
    "--agent-url", default="", metavar="URL", help="The model's API, if not the public one."
)
@click.option(
    "--agent-key-variable",
    default="",
    metavar="NAME",
    help="The variable that holds the API key. Without it, only a provider's own API gets a key.",
)
@click.option(
    "--agent-option",
    "agent_options",
    multiple=True,
    metavar="NAME=VALUE",
    help="One of the model's options, such as effort=high, or a class's argument. Repeatable.",
)
@click.option(
    "--user",
    default="script",
    metavar="SPEC",
    help="Who plays the user: the task's script, or a model named as for --agent.",
)
@click.option(
    "--user-url",
    default="",
    metavar="URL",
    help="The user model's API. Default: --agent-url, if the agent is of the same kind or has no "
    "model, and otherwise the public one.",
)
@click.option(
    "--user-key-variable",
    default="",
    metavar="NAME",
    help="The variable that holds the user model's key. Default: the agent's, along with its URL.",
)
@click.option(
    "--study",
    "study_name",
    metavar="NAME",
    help="Use this study's rules, policy, limits and budget in place of those options, and by "
    "default its desktop. The sessions belong to that study.",
)
@click.option(
    "--policy",
    "policy_file",
    type=click.Path(path_type=Path),
    help="Guardrails, as a JSON file. Default: they follow each task's risk.",
)
@desktop_option
@click.option(
    "--image",
    default="",
    metavar="NAME",
    help="A libvirt image, or an attached machine. Default: the task's image, or any free machine.",
)
@click.option(
    "--rules",
    type=click.Choice(["collaborative", "benchmark"]),
    default="collaborative",
    help="The rule set for questions, phases and feedback. `benchmark` also takes its authors' "
    "limits and settings for models, where you give none.",
)
@click.option("--max-steps", type=click.IntRange(1, 10_000), default=100, help="Limit the steps.")
@click.option(
    "--max-questions",
    type=click.IntRange(0, 10_000),
    help="Limit the questions. Default: 10, or 100 under `benchmark`.",
)
@click.option(
    "--max-seconds",
    type=_SECONDS,
    help="Limit the agent's working time. Default: 3600, or none under `benchmark`.",
)
@click.option("--max-idle-seconds", type=_SECONDS, help="Limit working time with no desktop input.")
@click.option("--max-wall-seconds", type=_SECONDS, help="Limit the time with all waits included.")
@click.option("--max-actions-per-minute", type=click.IntRange(1, 1000), help="Slow the agent down.")
@click.option("--max-tokens", type=click.IntRange(1), help="Limit the agent's and user's tokens.")
@click.option(
    "--max-cost", type=click.FloatRange(0, 1e9, min_open=True), help="Limit the cost in US dollars."
)
@click.option(
    "--check-wait",
    type=click.FloatRange(0, 3600),
    metavar="SECONDS",
    help="Wait this long before the check. Default: 0, or 20 under `benchmark`.",
)
@click.option(
    "--max-busy-seconds",
    type=click.IntRange(0, 3600),
    help="Limit the check's wait for a program that is still working, as on a render. "
    "Default: 120, or 0 under `benchmark`.",
)
@click.option(
    "--pause",
    type=click.FloatRange(0, 60),
    metavar="SECONDS",
    help="Wait this long after each action, instead of until the desktop settles.",
)
@trust_option
@click.option(
    "--json",
    "as_json",
    is_flag=True,
    help="Print a line of JSON for each trial, in the planned order, including a resumed run's "
    "earlier trials. A line has the deciding session's export fields, up to `cause`.",
)
@standing_by()
def run(
    *,
    pack: str,
    keys: tuple[str, ...],
    subset: str | None,
    name: str | None,
    repeats: int,
    retry: bool,
    mix_builds: bool,
    agent: str,
    agent_python: str | None,
    agent_url: str,
    agent_key_variable: str,
    agent_options: tuple[str, ...],
    user: str,
    user_url: str,
    user_key_variable: str,
    study_name: str | None,
    policy_file: Path | None,
    desktop: str | None,
    image: str,
    rules: Literal["collaborative", "benchmark"],
    pause: float | None,
    trust_checkers: bool,
    as_json: bool,
    **maxima: float | None,
) -> None:
    """Run a pack's tasks with one agent, and with the task's script or a model as the user.

    PACK is `starter`, `studio`, a stored pack's name, or a path to import. Write ./NAME for a
    folder that has a stored pack's name. The --max options apply to each session.

    Repeating the command resumes its unfinished run, unless you `discard` that. After a finished
    run, it starts another.
    """
    open_home()
    from deskcraft.cli import run_choices, run_start, task_batch
    from evaluations.studies.runs import RunDesign

    agents = run_choices.Server(agent_url, agent_key_variable)
    users = run_choices.Server(user_url, user_key_variable)
    agents, users = run_choices.servers(agent, agents, user, users)
    user_model = run_choices.user_model(user, users)
    config, served = run_choices.agent(agent, agents, agent_options, agent_python)
    study = run_choices.study(study_name)
    if study:
        rules = "benchmark" if study.rule_set == "benchmark" else "collaborative"
        desktop = desktop if desktop or image else study.desktop
    design = RunDesign(
        name=run_choices.name(name),
        agent=config,
        user_model=user_model,
        desktop=run_choices.desktop(desktop, image, pause),
        rules=rules,
        limits=run_choices.limits(maxima),
        policy=run_choices.policy(policy_file),
        repeats=repeats,
        within=study,
        # Last, since it may import the pack.
        tasks=task_batch.choose_tasks(
            task_batch.choose_pack(pack, trust_checkers=trust_checkers), keys, subset
        ),
    )
    run_start.run_to_end(
        design, served, all_or_none=bool(keys), retry=retry, mix_builds=mix_builds, as_json=as_json
    )
