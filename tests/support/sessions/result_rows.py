"""Ended sessions as rows alone, which is all that results read."""

from evaluations.models import Pack, Session, Task
from evaluations.protocol.setups import Setup


def task_named(key, **fields):
    pack, _ = Pack.objects.get_or_create(name="made", content_hash="0", archive="")
    return Task.objects.get_or_create(pack=pack, key=key, status="ready", defaults=fields)[0]


def ran(key, outcome, agent="alpha", user_kind="script", task=None, **columns):
    outcome = {True: "passed", False: "failed"}.get(outcome, outcome)
    return Session.objects.create(
        task=task_named(key, **(task or {})),
        agent=agent,
        setup=columns.pop("setup", Setup(agent, (), (("user", user_kind),))).text,
        user_kind=user_kind,
        stage="ended",
        outcome=outcome,
        score={"passed": 1, "failed": 0}.get(outcome),
        summary_version=Session.SUMMARY_VERSION,
        **columns,
    )
