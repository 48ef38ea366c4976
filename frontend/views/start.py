"""Starting a session."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.db.models import Case, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from evaluations.accounts.people import is_researcher
from evaluations.agents.claude import offered_models
from evaluations.catalog import pools
from evaluations.catalog.library import STARTER, reaching_out
from evaluations.fleet.choice import Choice
from evaluations.guardrails.choice import PolicyChoice, TaskSafety, parse_policy
from evaluations.models import StoredAgent, Study, Task
from evaluations.packs.needs import describe_need
from evaluations.sessions import rater_allowance
from evaluations.studies.queue.inbox import may_start_sessions
from frontend.start_form import MOST_STEPS, StartForm, claude_is_available, current_tasks
from frontend.views.lookup import person


@login_required
@require_http_methods(["GET", "HEAD", "POST"])
def start(request: HttpRequest) -> HttpResponse:
    if not may_start_sessions(person(request)):
        messages.warning(request, "For a study’s raters, sessions start only with Next.")
        return redirect("inbox")
    starter_first = Case(When(pack__name=STARTER, then=0), default=1)
    tasks = list(current_tasks().defer("definition").order_by(starter_first, "pack__name", "key"))
    form = StartForm(person(request), request.POST if request.method == "POST" else None)
    if session := form.start():
        return redirect("console", session.id)
    reaching = reaching_out(current_tasks())
    _waive_network(tasks, reaching, person(request))
    untrusted = _untrusted(tasks, reaching, person(request))
    obstacles = [(task, untrusted.get(task.pk) or _obstacle(task, form.desktops)) for task in tasks]
    ready = [task for task, obstacle in obstacles if not obstacle]
    asked_for = [task for task in ready if str(task.pk) == request.GET.get("task")]
    form.initial["task"] = next((task.pk for task in asked_for or ready), None)
    context = {
        "form": form,
        "agents": [(value, each, *_offer(each)) for value, each in form.agents.items()],
        "tasks": ready,
        "rows": [
            (task, _unfit(task, form.desktops), _scarce(task, form.desktops)) for task in ready
        ],
        "cannot_run": [(task, obstacle) for task, obstacle in obstacles if obstacle],
        "packs": sorted({task.pack.name for task in tasks}),
        "domains": sorted({task.domain for task in tasks} - {""}),
        "models": offered_models() if claude_is_available() else (),
        "studies": Study.objects.filter(run_key=""),
        "claude_is_available": claude_is_available(),
        "most_steps": MOST_STEPS,
        "steps_left": rater_allowance.steps_left(person(request)),
        "steps_allowed": settings.DESKCRAFT_RATER_STEPS,
    }
    return render(request, "frontend/start.html", context, status=400 if form.errors else 200)


def _offer(agent: StoredAgent) -> tuple[str, bool]:
    """A line about it, and whether it can be chosen."""
    if agent.is_pool:
        return f"Pool · {pools.in_words(agent)}", pools.summary(agent)[1].slots > 0
    return agent.model + (agent.effort and f" · {agent.effort} effort"), True


def _waive_network(tasks: list[Task], reaching: dict[int, TaskSafety], user: User) -> None:
    """For this page only. Where a policy may give a task its network, starting it will tell."""
    online = Study.objects.filter(policy__network__in=("allowlist", "open"))
    any_task = is_researcher(user) and online.exists()
    with_domains = {pk for pk, safety in reaching.items() if safety.domains}
    for task in tasks:
        if any_task or task.pk in with_domains:
            task.needs = [n for n in task.needs if not n.startswith(("network", "package:"))]


def _untrusted(tasks: list[Task], reaching: dict[int, TaskSafety], user: User) -> dict[int, str]:
    """Why tasks wait for trust under every policy that this person could choose."""
    studies = Study.objects.filter(run_key="") if is_researcher(user) else ()
    policies = [PolicyChoice(), *(parse_policy(study.policy) for study in studies)]
    found = {}
    for task in tasks:
        if not task.pack.trusted and (safety := reaching.get(task.pk)):
            asked = [policy.needing_trust(safety) for policy in policies]
            if all(asked):
                names = ", ".join(asked[0])
                found[task.pk] = f"A superuser has yet to trust its pack. It asks for {names}."
    return found


def _unfit(task: Task, desktops: list[Choice]) -> list[str]:
    return [choice.value for choice in desktops if choice.offer.lacks(task.needs)]


def _scarce(task: Task, desktops: list[Choice]) -> list[str]:
    """The needs worth naming: network, sudo, and whatever some desktop lacks."""
    lacked = {need for choice in desktops for need in choice.offer.lacks(task.needs)}
    return [describe_need(need) for need in task.needs if need in {"network", "sudo", *lacked}]


def _obstacle(task: Task, desktops: list[Choice]) -> str:
    """Why the task cannot start on any desktop. Empty if it can."""
    if task.status != Task.Status.READY:
        problems = "; ".join(each["message"].removesuffix(".") for each in task.problems)
        return f"{task.status.capitalize()}: {problems}."
    lacks = (choice.offer.lacks(task.needs) for choice in desktops if not choice.offer.problem)
    if lacking := min(lacks, key=len, default=None):
        return (
            f"It needs {' and '.join(map(describe_need, lacking))}, which no desktop on offer has."
        )
    if task.uses_pack_code and not task.pack.trusted:
        return "It is scored by its pack’s own code, which a superuser has yet to trust."
    return ""
