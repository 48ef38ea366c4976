"""`deskcraft run`: its options."""

from pathlib import Path
from typing import Literal

import click

from deskcraft.cli.common import open_home, trust_option


@click.command()
@click.argument("pack")
@click.option("--task", "keys", multiple=True, metavar="KEY", help="Repeatable. Default: all.")
@click.option("--name", metavar="NAME", help="For its results. Default: after the pack and agent.")
@click.option("--repeats", type=click.IntRange(1, 100), default=1, help="Trials of each task.")
@click.option(
    "--retry", is_flag=True, help="Give the last such run's trials that are still open another try."
)
@click.option(
    "--agent",
    required=True,
    metavar="SPEC",
    help="solution, noop, script:FILE, remote[:NAME], a stored agent's name, or KIND:MODEL, "
    "where KIND is anthropic, openai, qwen or uitars.",
)
@click.option(
    "--agent-url", default="", metavar="URL", help="The model's API, if not the public one."
)
@click.option(
    "--agent-key-variable",
    default="",
    metavar="NAME",
    help="The variable that holds its key. Without this, only a provider's own API gets a key.",
)
@click.option(
    "--agent-option",
    "agent_options",
    multiple=True,
    metavar="NAME=VALUE",
    help="A model's option, such as effort=high. Repeatable.",
)
@click.option("--user", default="script", metavar="SPEC", help="script, or a model as for --agent.")
@click.option(
    "--user-url", default="", metavar="URL", help="Its API, if not the agent's or the public one."
)
@click.option("--user-key-variable", default="", metavar="NAME", help="As --agent-key-variable.")
@click.option(
    "--study", "study_name", metavar="NAME", help="Run under its rules, policy and limits."
)
@click.option(
    "--policy",
    "policy_file",
    type=click.Path(path_type=Path),
    help="Guardrails, as a JSON file. Default: they follow each task's risk.",
)
@click.option(
    "--desktop",
    type=click.Choice(["sandbox", "libvirt", "attach"]),
    help="Default: DESKCRAFT_DESKTOP, or sandbox.",
)
@click.option(
    "--image",
    default="",
    metavar="NAME",
    help="A libvirt image, or a machine to attach to. Default: the pack's choice.",
)
@click.option("--rules", type=click.Choice(["collaborative", "benchmark"]), default="collaborative")
@click.option("--max-steps", type=click.IntRange(1, 10_000), default=100)
@click.option("--max-questions", type=click.IntRange(0, 10_000), default=10)
@click.option(
    "--max-seconds",
    type=click.IntRange(1, 7 * 86_400),
    default=3600,
    help="The agent's working time in each session.",
)
@click.option(
    "--max-idle-seconds",
    type=click.IntRange(1, 7 * 86_400),
    help="Working time with no input to the desktop.",
)
@click.option("--max-wall-seconds", type=click.IntRange(1, 7 * 86_400), help="Waits included.")
@click.option("--max-actions-per-minute", type=click.IntRange(1, 1000))
@click.option("--max-tokens", type=click.IntRange(1), help="In each session.")
@click.option(
    "--max-cost", type=click.FloatRange(0, 1e9, min_open=True), help="US dollars in each session."
)
@click.option(
    "--pause",
    type=click.FloatRange(0, 60),
    metavar="SECONDS",
    help="Wait this long after each action, instead of until the desktop settles.",
)
@trust_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line a trial.")
def run(
    *,
    pack: str,
    keys: tuple[str, ...],
    name: str | None,
    repeats: int,
    retry: bool,
    agent: str,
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
    """Run PACK's tasks to their end. PACK is a stored pack's name, or a path.

    The same command again resumes its unfinished run. After a finished one, it starts another.
    """
    open_home()
    from django.conf import settings

    from deskcraft.cli import run_choices, run_start, task_batch
    from evaluations.protocol.plan import DesktopConfig
    from evaluations.studies.runs import RunDesign

    agents = run_choices.Server(agent_url, agent_key_variable)
    users = run_choices.Server(user_url, user_key_variable)
    config, user_model = run_choices.models(agent, agents, agent_options, user, users)
    study = run_choices.study(study_name)
    pause = settings.DESKCRAFT_FIXED_PAUSE if pause is None else pause
    if study:
        rules = "benchmark" if study.rule_set == "benchmark" else "collaborative"
        if study.desktop and not (desktop or image):
            desktop, _, image = study.desktop.partition(":")
    backend = desktop or settings.DESKCRAFT_DESKTOP
    design = RunDesign(
        name=run_choices.name(name),
        agent=config,
        user_model=user_model,
        desktop=DesktopConfig(backend=backend, image=image, pause=pause),
        rules=rules,
        limits=run_choices.limits(maxima),
        policy=run_choices.policy(policy_file),
        repeats=repeats,
        within=study,
        # Last, since it may import the pack.
        tasks=task_batch.choose_tasks(
            task_batch.choose_pack(pack, trust_checkers=trust_checkers), keys
        ),
    )
    run_start.run_to_end(design, all_or_none=bool(keys), retry=retry, as_json=as_json)
