"""A made-up study of two agents, with three planted ways of failing, and ratings."""

import io
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from PIL import Image, ImageDraw

from benchmarks.scripted_traces import Script, plan_of
from evaluations import models
from evaluations.accounts.people import actor_name
from evaluations.protocol import events as ev
from evaluations.protocol.fold import fold
from evaluations.protocol.plan import AgentConfig, DesktopConfig, Phase
from evaluations.store import derived_rows, traces
from evaluations.store.hashed_files import IMAGES

CHANCES = {
    "alpha": {"loop": 0.12, "false_done": 0.05, "gave_up": 0.04},
    "beta": {"loop": 0.30, "false_done": 0.08, "gave_up": 0.08},
}
"""Of each way of failing, by agent. Most loops last until the limit of steps."""
RATERS = 5
SIZE = (640, 360)
_BATCH = 100
_WORK = (
    ("calc", "Sum the {} column of the budget", "Sum the {} column in budget.ods, and save it."),
    ("writer", "Retitle the {} memo", "Give the {} memo a bold title, and export it as a PDF."),
    ("files", "Archive the {} invoices", "Move the {} invoices into the folder Archive."),
    ("browser", "Book the {} meeting room", "Book a room for the {} meeting on Thursday."),
)
_SUBJECTS = ("travel", "sales", "rent", "payroll", "design", "legal", "spring", "autumn")
_CONTROLS = ("File", "Edit", "Format", "Options", "Apply", "Export", "Save")


@dataclass
class Planted:
    study: models.Study
    raters: list[User]
    sessions: list[UUID] = field(default_factory=list)
    """Oldest first. Each of alpha's is followed by beta's on the same task."""
    failures: dict[UUID, tuple[str, int]] = field(default_factory=dict)
    """The way in which a session fails, and the step at which that begins."""


def plant(
    sessions: int,
    *,
    name: str = "planted",
    tasks: int = 50,
    seed: int = 1,
    more_reasoning: Callable[[], str] = str,
) -> Planted:
    """A closed study, and a pack of the same name. Raters play and rate every other pair."""
    study = models.Study.objects.create(name=name, state=models.Study.State.CLOSED)
    raters = [User.objects.get_or_create(username=f"rater-{n}")[0] for n in range(RATERS)]
    maker = _Maker(Planted(study, raters), min(tasks, max(1, sessions // 2)), seed, sessions)
    maker.more_reasoning = more_reasoning
    for first in range(0, sessions, _BATCH):
        with transaction.atomic():
            maker.store(range(first, min(first + _BATCH, sessions)))
    return maker.planted


class _Maker:
    more_reasoning: Callable[[], str]

    def __init__(self, planted: Planted, tasks: int, seed: int, sessions: int) -> None:
        self.planted, self._chance = planted, random.Random(f"{planted.study.name} {seed}")
        self._began = timezone.now() - timedelta(minutes=sessions)
        self._actors = {rater: actor_name(rater) for rater in planted.raters}
        self._screen = cache(lambda *look: IMAGES.put(_drawn(*look), "webp"))
        pack = models.Pack.objects.create(name=planted.study.name, placeholder=True)
        self._tasks = models.Task.objects.bulk_create(_task(pack, n) for n in range(tasks))

    def store(self, numbers: range) -> None:
        made = [self._session(number) for number in numbers]
        models.Session.objects.bulk_create(session for session, _ in made)
        models.Event.objects.bulk_create(
            models.Event(session=session, seq=each.seq, kind=each.kind, body=traces.to_text(each))
            for session, events in made
            for each in events
        )
        models.Rating.objects.bulk_create(self._rating(*each) for each in made if each[0].rater)
        derived_rows.store([derived_rows.derive(*each) for each in made])

    def _session(self, number: int) -> tuple[models.Session, list[ev.Event]]:
        agent, (lap, at) = list(CHANCES)[number % 2], divmod(number // 2, len(self._tasks))
        task, study = self._tasks[at], self.planted.study
        rater = self._chance.choice(self.planted.raters) if (lap + at) % 2 else None
        plan = plan_of(
            pack=study.name,
            task=task.key,
            phases=(Phase(instruction=task.definition["instruction"]),),
            agent=AgentConfig(kind="anthropic", model=agent, name=agent),
            user="rater" if rater else "script",
            desktop=DesktopConfig(width=SIZE[0], height=SIZE[1]),
            study=study.name,
        )
        ways = CHANCES[agent] | {"": 1 - sum(CHANCES[agent].values())}
        [way] = self._chance.choices(list(ways), list(ways.values()))
        script = Script(
            self._screen(task.domain, 0), plan, self._actors[rater] if rater else "script"
        )
        step = self._play(script, task, way)
        events = script.stamped(self._began + timedelta(minutes=number))
        session = models.Session(
            id=UUID(int=self._chance.getrandbits(128), version=4),
            task=task,
            study=study,
            rater=rater,
            agent=agent,
            created_at=events[0].at,
            **traces.summary(fold(events)),
        )
        self.planted.sessions.append(session.id)
        if way:
            self.planted.failures[session.id] = (way, step)
        return session, events

    def _play(self, script: Script, task: models.Task, way: str) -> int:
        """Gives the step at which it goes wrong. All sessions of a task begin alike."""
        reached = self._chance.randint(2, 4) if way else len(_CONTROLS) - 1
        script.act({"action": "type", "text": task.key.split("-")[1]}, self._screen(task.domain, 1))
        for at in range(2, reached + 1):
            why = f"{_CONTROLS[at - 1]} is in view, so I will click it.{self.more_reasoning()}"
            script.click(*_place(at - 1), self._screen(task.domain, at), why)
        wrong = script.steps + 1
        if way == "loop":
            for _ in range(self._chance.randint(4, 7)):
                script.click(560, 325, why="The dialog is still open. I will click OK again.")
        if way == "loop" and self._chance.random() < 0.75:
            script.end("step_limit", 0)
        elif way == "gave_up":
            script.claim("fail", "I cannot find the file, so this is impossible.").end("fail", 0)
        else:
            item = ev.CheckItem(
                metric="exact_match",
                subject="/home/user/result.txt",
                expected="saved",
                actual="unsaved" if way else "saved",
                score=float(not way),
            )
            script.claim("done", "That is done.").end("done", float(not way), items=(item,))
        return wrong

    def _rating(self, session: models.Session, events: list[ev.Event]) -> models.Rating:
        chance = self._chance
        way, step = self.planted.failures.get(session.id, ("", 0))
        seq = next(
            (e.seq for e in events if isinstance(e, ev.StepTaken) and e.number == step), None
        )
        liked = (4 if session.agent == "alpha" else 3) - bool(way) + chance.choice((-1, 0, 0, 1))
        comments = {"loop": "It kept clicking the same button.", "gave_up": "It hardly tried."}
        return models.Rating(
            session=session,
            rater=session.rater,
            answers={
                "success": "yes" if bool(way) == (chance.random() < 0.1) else "no",
                "collaboration": liked,
                "comment": comments.get(way, "") if chance.random() < 0.5 else "",
            },
            labels=[{"seq": seq, "on": "step", "label": "wrong"}] if seq else [],
            first_mistake=seq,
            seconds=chance.randint(20, 90),
        )


def _task(pack: models.Pack, number: int) -> models.Task:
    domain, title, instruction = _WORK[number % len(_WORK)]
    subject = _SUBJECTS[number // len(_WORK) % len(_SUBJECTS)]
    return models.Task(
        pack=pack,
        key=f"{domain}-{subject}-{number}",
        title=title.format(subject),
        domain=domain,
        difficulty=f"L{number % 3 + 1}",
        phases=1,
        status=models.Task.Status.BLOCKED,
        definition={"instruction": instruction.format(subject)},
    )


def _place(control: int) -> tuple[int, int]:
    return 60 + 80 * control, 62


@cache
def _drawn(domain: str, progress: int) -> bytes:
    """A window that fills as the work goes on."""
    shade = [each[0] for each in _WORK].index(domain)
    image = Image.new("RGB", SIZE, ("#2f6f4f", "#2f4f8f", "#8f6f2f", "#6f3f7f")[shade])
    pen = ImageDraw.Draw(image)
    pen.rectangle((20, 24, 620, 344), "white")
    pen.rectangle((20, 24, 620, 48), "#dde1e6")
    pen.text((30, 30), domain.capitalize(), "black")
    for at, control in enumerate(_CONTROLS):
        x, y = _place(at)
        pen.rectangle((x - 32, y - 10, x + 32, y + 10), "#bcd4f6" if at < progress else "#eef0f3")
        pen.text((x - 22, y - 6), control, "black")
    for row in range(progress):
        pen.rectangle(
            (40, 96 + 32 * row, 240 + 53 * ((row + shade) % 7), 112 + 32 * row), "#9aa5b1"
        )
    pen.rectangle((528, 314, 592, 336), "#eef0f3", "#9aa5b1")
    pen.text((552, 319), "OK", "black")
    file = io.BytesIO()
    image.save(file, "WEBP", lossless=True, method=0)
    return file.getvalue()
