"""Pinning everything that a session depends on, or refusing it."""

from typing import Literal, get_args

from django.conf import settings
from django.db.models import QuerySet

from evaluations import models
from evaluations.catalog import library, stored_downloads
from evaluations.checks.display import shorten
from evaluations.fleet import routing
from evaluations.fleet.choice import Obstacle
from evaluations.fleet.hosts import live_hosts
from evaluations.guardrails.choice import PolicyChoice, parse_policy
from evaluations.packs.needs import describe_need
from evaluations.protocol import rule_defaults
from evaluations.protocol.plan import AgentConfig, DesktopConfig, Intervention, Limits, Plan
from evaluations.protocol.rules import EDITION, rules_of
from evaluations.sessions import budget

UNTRUSTED = "checkers not trusted"
UNTRUSTED_REACH = "domains or secrets not trusted"
_HOW_TO_TRUST = "A superuser can trust it on its page under Packs, or pass --trust-checkers."


class SessionRefusedError(ValueError):
    """The session cannot start. The message says why."""

    def __init__(self, message: str, label: str = "refused") -> None:
        super().__init__(message)
        self.label = label
        """The cause in a few words, by which tasks can be counted."""


def plan_session(
    task: models.Task,
    agent: AgentConfig,
    *,
    with_rater: bool,
    rules: Literal["collaborative", "benchmark"] = "collaborative",
    limits: Limits | None = None,
    desktop: DesktopConfig | None = None,
    user_model: AgentConfig | None = None,
    policy: PolicyChoice | None = None,
    study: models.Study | None = None,
    hosts: QuerySet[models.Host] | None = None,
) -> Plan:
    """Raises `SessionRefusedError`. A study's policy and limits replace those given.

    The rules choose each limit and each option of the agent's that was not set. Whoever plans
    many sessions gives the live `hosts`, so that they are read once.
    """
    limits = complete_limits(rules, limits or Limits())
    if study:
        require_open(study)
        policy = parse_policy(study.policy)
        limits = limits_of(study, rules)
    edition = edition_of(study) if study else EDITION
    rule_set = rules_of(rules, edition)
    agent = rule_defaults.agent_under(rule_set, agent)
    if task.status != models.Task.Status.READY:
        problems = " ".join(problem["message"] for problem in task.problems)
        raise SessionRefusedError(f"The task {task.key} is {task.status}: {problems}")
    if task.uses_pack_code and not task.pack.trusted:
        raise SessionRefusedError(
            f"The pack {task.pack} scores tasks with its own code, which is not trusted yet. "
            + _HOW_TO_TRUST,
            UNTRUSTED,
        )
    if agent.is_human and not with_rater:
        raise SessionRefusedError("A human baseline needs a rater.")
    require_trust(task, policy or PolicyChoice())
    spec = library.load_task(task)
    if agent.kind == "solution":
        if spec.solution is None:
            raise SessionRefusedError(f"The task {task.key} has no solution to play.")
        agent = agent.model_copy(update={"script": spec.solution})
    if agent.scripted and with_rater:
        agent = agent.model_copy(update={"pace": settings.DESKCRAFT_SCRIPT_PACE})
    pinned = (policy or PolicyChoice()).for_task(spec.safety)
    hosts = live_hosts() if hosts is None else hosts
    routed = routing.route(task, desktop or default_desktop(), hosts, pinned.network)
    if isinstance(routed, Obstacle):
        lacking = " and ".join(map(describe_need, routed.lacking or ()))
        raise SessionRefusedError(routed.cause, f"needs {lacking}" if lacking else "no desktop")
    plan = Plan(
        pack=task.pack.name,
        task=task.key,
        task_hash=task.content_hash,
        interactive=spec.interactive,
        persona=spec.persona,
        phases=spec.phases,
        agent=agent,
        user="rater" if with_rater else "model" if user_model else "script",
        rules=rules,
        rules_edition=edition,
        limits=limits,
        desktop=routed,
        milestones=tuple(each.milestone for each in spec.milestones),
        user_model=user_model,
        policy=pinned,
        study=study.name if study else "",
        app_type=str(task.definition.get("app_type") or "")[:50],
        gui_only=bool(study and study.gui_only),
        gui_only_in=rule_defaults.gui_only_in(rule_set, agent, spec.related_apps),
        barred=_barred(study) if study else (),
        metered=bool(study and (study.budget_tokens or study.budget_cost)),
    )
    if lack := stored_downloads.obstacle(task):
        raise SessionRefusedError(lack, "download not stored")
    require_prices(plan, study)
    require_judge(plan)
    return plan


def require_trust(task: models.Task, policy: PolicyChoice) -> None:
    """Whoever may upload a pack must not thereby open a network, or be given a secret."""
    if not task.pack.trusted and (asked := policy.needing_trust(library.load_task(task).safety)):
        raise SessionRefusedError(
            f"The task {task.key} asks for {shorten(', '.join(asked), 300)}, "
            f"and its pack {task.pack} is not trusted yet. {_HOW_TO_TRUST}",
            UNTRUSTED_REACH,
        )


def require_open(study: models.Study) -> None:
    if study.state not in (study.State.DRAFT, study.State.RUNNING):
        raise SessionRefusedError(f"The study {study} is {study.state}.", "not running")
    if cause := budget.exhaustion(study):
        raise SessionRefusedError(cause, "budget spent")


def _barred(study: models.Study) -> tuple[Intervention, ...]:
    return tuple(name for name in get_args(Intervention) if not getattr(study, f"allows_{name}"))


def default_desktop(backend: str | None = None, image: str = "") -> DesktopConfig:
    """With what the user named in place of the default. A kind that is named drops its image."""
    config = DesktopConfig(pause=settings.DESKCRAFT_FIXED_PAUSE)
    config = routing.with_value(config, backend or settings.DESKCRAFT_DESKTOP)
    return config.model_copy(update={"image": image or config.image})


def default_limits(rules: str = "collaborative") -> Limits:
    return complete_limits(rules, Limits())


def complete_limits(rules: str, given: Limits, edition: int = EDITION) -> Limits:
    """Those that were not set become the rules' own."""
    chosen = {"reply_seconds": settings.DESKCRAFT_REPLY_SECONDS}
    return rule_defaults.limits_under(rules, chosen | given.model_dump(exclude_unset=True), edition)


def limits_of(study: models.Study, rules: str = "") -> Limits:
    """A draft holds only the limits that its researcher gave. A launch pins them all."""
    given = Limits.model_validate(study.limits)
    return complete_limits(rules or study.rule_set, given, edition_of(study))


def edition_of(study: models.Study) -> int:
    """Of the rules. A study ends under the edition with which it was launched."""
    return int(study.frozen.get("rules_edition", 1)) if study.frozen else EDITION


def require_prices(plan: Plan, study: models.Study | None) -> None:
    """A cost that cannot be counted would never reach its limit."""
    if not (plan.limits.cost or (study and study.budget_cost)):
        return
    for model in filter(None, (plan.agent, plan.user_model)):
        if not (model.prices or model.scripted or model.is_human):
            raise SessionRefusedError(
                f"There is a limit on cost, and {model.label} has no prices. "
                "Store it as an agent with prices, under Agents."
            )


def require_judge(plan: Plan) -> None:
    judged = any(phase.trigger.type == "llm_judge" for phase in plan.phases[:-1])
    if judged and plan.user == "script" and not plan.agent.scripted:
        raise SessionRefusedError(
            f"The task {plan.task} has an llm_judge trigger, which the script cannot decide. "
            "Have a model or a rater play the user.",
            "needs a model as the user",
        )
