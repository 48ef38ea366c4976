"""Made-up sessions in bulk, for the benchmarks that need a large installation."""

import io
import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from itertools import islice
from typing import Any
from uuid import uuid4

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.utils import timezone
from PIL import Image

from evaluations import models
from evaluations.accounts.people import actor_name
from evaluations.catalog import library
from evaluations.protocol import events as ev
from evaluations.protocol.calls import Ask, Call, EndTurn, Usage
from evaluations.protocol.fold import fold
from evaluations.protocol.plan import AgentConfig, Phase, Plan, UserKind
from evaluations.store import traces
from evaluations.store.hashed_files import IMAGES
from evaluations.store.stale_summaries import refresh_derived
from vmcontrol.actions import parse_action

STUDY = "benchmark"
TASKS = 500
RATERS = 10
SUCCESS_RATES = {"alpha": 0.7, "beta": 0.55, "gamma": 0.4, "delta": 0.3}
SCREEN_SIZE = (320, 180)
_BATCH = 200
_TASK, _SPEAKER, _OWN_SCREEN = "@task@", "@speaker@", "@screen@"


@dataclass(frozen=True)
class _Template:
    """A trace as stored, with marks where one session differs from the next."""

    rows: list[tuple[int, str, str]]
    summary: dict[str, Any]
    step_seqs: list[int]


def populate(sessions: int, steps: int) -> None:
    """One study, in which a rater is the user of every other session, and rates it.

    A session's last screen is its own, and the rest are shared. Call it once, on a new home.
    """
    study = models.Study.objects.create(name=STUDY, state=models.Study.State.CLOSED)
    raters = [User.objects.create(username=f"rater-{number}") for number in range(RATERS)]
    made = _sessions(sessions, steps, study, raters)
    while True:
        with transaction.atomic():
            if not list(islice(made, _BATCH)):
                break
    _compare(study, raters)
    refresh_derived()


def one_session(steps: int) -> models.Session:
    template = _template("alpha", "script", True, steps)
    task = library.ensure_starter().tasks.all()[0]
    session = models.Session.objects.create(task=task, agent="alpha", **template.summary)
    with transaction.atomic():
        _insert_events(session, template, {_SPEAKER: "script", _OWN_SCREEN: _screen(steps)})
    return session


def _sessions(count: int, steps: int, study: models.Study, raters: list[User]) -> Iterator[None]:
    chance = random.Random(1)
    tasks, agents = _tasks(), list(SUCCESS_RATES)
    names = {rater: actor_name(rater) for rater in raters}
    for number in range(count):
        agent, task = agents[number // 2 % len(agents)], tasks[number // 8 % TASKS]
        rater = chance.choice(raters) if number % 2 else None
        passed = chance.random() < SUCCESS_RATES[agent]
        template = _template(agent, "rater" if rater else "script", passed, steps)
        session = models.Session.objects.create(
            id=uuid4(), task=task, study=study, rater=rater, agent=agent, **template.summary
        )
        speaker = names[rater] if rater else "script"
        marks = {_TASK: task.key, _SPEAKER: speaker, _OWN_SCREEN: _screen(steps + number)}
        _insert_events(session, template, marks)
        if rater:
            agreed = passed == (chance.random() < 0.9)
            answers = {"success": "yes" if agreed else "no", "collaboration": 3, "comment": ""}
            label = {"seq": chance.choice(template.step_seqs), "on": "step", "label": "wrong"}
            session.ratings.create(rater=rater, answers=answers, labels=[label], seconds=40)
        yield


def _insert_events(session: models.Session, template: _Template, marks: dict[str, str]) -> None:
    """Past the ORM, which would take minutes over millions of rows."""
    key = models.Session._meta.pk.get_db_prep_value(session.id, connection)
    rows = []
    for seq, kind, body in template.rows:
        for mark, value in marks.items() if "@" in body else ():
            body = body.replace(mark, value)
        rows.append((key, seq, kind, body))
    columns = f"{models.Event._meta.db_table} (session_id, seq, kind, body)"
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {columns} VALUES (%s, %s, %s, %s)", rows)


def _tasks() -> list[models.Task]:
    pack = models.Pack.objects.create(name=STUDY, placeholder=True)
    return models.Task.objects.bulk_create(
        models.Task(
            pack=pack,
            key=f"task-{number}",
            title=f"Task {number}",
            domain=f"domain-{number % 12}",
            difficulty=f"L{number % 3 + 1}",
            interactive=number % 4 == 0,
            status=models.Task.Status.BLOCKED,
        )
        for number in range(TASKS)
    )


def _compare(study: models.Study, raters: list[User]) -> None:
    """One comparison for every eight sessions, which the one that passed wins."""
    ordered = list(study.sessions.order_by("created_at"))
    with transaction.atomic():
        for number, first in enumerate(range(0, len(ordered) - 7, 8)):
            left, right = ordered[first], ordered[first + 2 * (number % 3 + 1)]
            rater = raters[number % RATERS]
            work = study.assignments.create(
                kind="comparison", status="done", task_id=left.task_id, subject=left, other=right
            )
            won = "left" if left.outcome == "passed" else "right"
            choice = "tie" if left.outcome == right.outcome else won
            models.Comparison.objects.create(
                assignment=work, rater=rater, left=left, right=right, choice=choice
            )


@cache
def _template(agent: str, user: UserKind, passed: bool, steps: int) -> _Template:
    plan = Plan(
        pack=STUDY,
        task=_TASK,
        task_hash="",
        interactive=False,
        phases=(Phase(instruction="Tidy the quarterly report."),),
        agent=AgentConfig(kind="anthropic", model=agent, name=agent),
        user=user,
        study=STUDY,
    )
    drafts = [
        ev.SessionStarted(plan=plan),
        ev.DesktopReady(size=SCREEN_SIZE),
        ev.UserSpoke(
            actor=_SPEAKER, purpose="instruction", text=plan.phases[0].instruction, phase=1
        ),
        *(event for number in range(1, steps + 1) for event in _step(number, steps)),
        ev.WorkEnded(reason="accepted"),
        ev.CheckFinished(score=float(passed)),
        ev.SessionEnded(
            outcome="passed" if passed else "failed", score=float(passed), end_reason="accepted"
        ),
    ]
    began = timezone.now() - timedelta(seconds=len(drafts))
    events = [
        event.model_copy(update={"seq": seq, "at": began + timedelta(seconds=seq)})
        for seq, event in enumerate(drafts, 1)
    ]
    return _Template(
        [(event.seq, event.kind, traces.to_text(event)) for event in events],
        traces.summary(fold(events)),
        [event.seq for event in events if isinstance(event, ev.StepTaken)],
    )


def _step(number: int, steps: int) -> list[ev.Event]:
    action: Any = parse_action({"action": "left_click", "coordinate": [number % 320, 90]})
    rest: list[ev.Event] = [
        ev.ActionStarted(step=number, index=0),
        ev.ActionFinished(step=number, index=0, status="ok"),
    ]
    if number == steps:
        action, rest = EndTurn(action="done", text="Done."), [ev.TurnEnded(claim="done")]
    elif number == steps // 2:
        answer = ev.UserSpoke(actor=_SPEAKER, purpose="answer", text="The second.", phase=1)
        action, rest = Ask(text="Which one?"), [ev.QuestionAsked(text="Which one?"), answer]
    step = ev.StepTaken(
        number=number,
        message=f"Step {number} of the report.",
        reasoning="The next control that the task needs is in view, so I will use it. " * 3,
        calls=(Call(id=str(number), action=action),),
        usage=Usage(input_tokens=2000, output_tokens=80),
        record={"stop_reason": "tool_use"},
    )
    seen = ev.ScreenObserved(image=_OWN_SCREEN if number == steps else _screen(number - 1))
    return [seen, step, *rest]


def _screen(number: int) -> str:
    file = io.BytesIO()
    colour = tuple(number.to_bytes(3))
    Image.new("RGB", SCREEN_SIZE, colour).save(file, "WEBP", lossless=True, method=0)
    return IMAGES.put(file.getvalue(), "webp")
