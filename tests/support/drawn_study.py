"""A launched study in which raters play a drawn share of the tasks, with made-up sessions."""

from itertools import cycle

from django.contrib.auth.models import User
from django.db import transaction

from evaluations.catalog import library
from evaluations.models import Assignment, Session, StoredAgent, Study
from evaluations.studies import design, launch
from evaluations.studies.queue import claims, next_work
from tests.support.rater_queue import play
from tests.support.sessions.recorded import failed_check, passed_check, working
from tests.support.studies import draft_study, enrol
from tests.support.tasks import task, write_pack


def drawn_study(folder, tasks=60, name="shared", **fields):
    """Its tasks are `t0`, `t1` and so on."""
    pack = write_pack(folder / "many", **{f"t{n}": task(id=f"t{n}") for n in range(tasks)})
    library.import_pack(pack)
    usual = {
        "task_packs": ["many"],
        "task_keys": [],
        "agents": ["noop"],
        "user_kinds": ["rater", "script"],
        "rater_share": 1 / 3,
    }
    launch.launch_study(study := draft_study(name, **usual | fields))
    return study


def estimated_and_refused(folder):
    """A closed study of two agents. Too many of the second's trials with raters were stopped."""
    # So that no worker finds the study running.
    with transaction.atomic():
        second = StoredAgent.objects.create(
            name="wren", kind="openai", model="m", endpoint="http://127.0.0.1:9"
        )
        study = drawn_study(folder, agents=["noop", second.name])
        play_rows(study, lambda each: number_of(each) % 8 < (5 if each.kind == "live" else 4))
        lost = study.sessions.filter(agent=second.name, user_kind="rater").values("pk")[:3]
        Session.objects.filter(pk__in=lost).update(outcome="cancelled", end_reason="stopped")
        Study.objects.filter(pk=study.pk).update(state="closed")
        second.delete()


def number_of(assignment):
    return int(assignment.task.key[1:])


def play_through(study, passes, raters=6):
    """With traces, and raters who take their work from the queue and rate it."""
    for each in study.assignments.filter(kind="automatic"):
        session = launch.start_attempt(each, None)
        play(session, [*working(), *(passed_check() if passes(each) else failed_check())])
    study.assignments.filter(kind="automatic").update(status="done")
    for rater in cycle([enrol(study, f"rater-{number}") for number in range(raters)]):
        if not study.assignments.filter(status="open").exists():
            break
        if isinstance(claim := next_work.claim_next(rater), Assignment):
            ending = passed_check() if passes(claim) else failed_check()
            session = play(claims.attempt_of(claim), [*working(), *ending])
            session.ratings.create(rater=rater, answers={"success": "yes"})
            claims.complete(claim, rater)


def play_rows(study, passes, raters=10):
    """Ends every trial, in its row only. `passes` is asked about each assignment."""
    people = [User.objects.get_or_create(username=f"rater-{n}")[0] for n in range(raters)]
    setups = {arm: design.setup_of_arm(study, arm).text for arm in design.arms(study)}
    work = study.assignments.select_related("task").order_by("user_kind", "task__key", "agent")
    Session.objects.bulk_create(
        Session(
            task=each.task,
            study=study,
            assignment=each,
            agent=each.agent,
            setup=setups[each.agent, each.user_kind],
            user_kind=each.user_kind,
            rater=people[place % raters] if each.kind == "live" else None,
            stage="ended",
            outcome="passed" if passes(each) else "failed",
            summary_version=Session.SUMMARY_VERSION,
        )
        for place, each in enumerate(work)
    )
    work.update(status="done")
