"""Sessions played through the real protocol, with real pictures, and then stored."""

import csv
import io
import json

import pyarrow.parquet as pq
from django.contrib.auth.models import User
from PIL import Image

from evaluations.accounts.people import actor_name
from evaluations.models import Pack, Session, Task
from evaluations.protocol import events as ev
from evaluations.protocol.branching import inherit
from evaluations.protocol.calls import Usage
from evaluations.protocol.commands import Command, apply_command
from evaluations.protocol.fold import fold
from evaluations.protocol.plan import AgentConfig, Origin
from evaluations.protocol.policy import ApprovalRules, Policy
from evaluations.sessions import rechecks
from evaluations.store import traces
from evaluations.store.hashed_files import IMAGES
from tests.support.sessions.protocol import DONE, Table, make_plan
from vmcontrol.actions import Click, gives_input

SIZE = (160, 90)
TASK_IN = {"train": "memo", "validation": "photo", "test": "chart"}
GUARDED = Policy(approval="matching", rules=ApprovalRules(actions=("right_click",)))
RATER = "Rosa Realname"
USAGE = Usage(input_tokens=100, cache_read_tokens=50, output_tokens=10)


def click(x, kind="left_click"):
    return Click(action=kind, coordinate=(x, 5))


def screen(shade, specks=0):
    image = Image.new("RGB", SIZE, (shade, 0, 0))
    for speck in range(specks):
        image.putpixel(divmod(speck, SIZE[0])[::-1], (shade, 0, 1))
    file = io.BytesIO()
    image.save(file, "WEBP", lossless=True, method=0)
    return IMAGES.put(file.getvalue(), "webp")


def shade_of(image):
    picture = Image.open(io.BytesIO(image)) if isinstance(image, bytes) else image
    return picture.convert("RGB").getpixel((0, 50))[0]


def person(name=RATER):
    return User.objects.get_or_create(username=name)[0]


class Stage(Table):
    """Each input that reaches the desktop makes the screen one shade redder, unless it `misses`."""

    def __init__(self, *triggers, task="memo", agent="alpha", study=None, version=1, **plan):
        pack, _ = Pack.objects.get_or_create(name="office", version=version)
        about = {
            "domain": "writer",
            "difficulty": "L1",
            "title": "A memo",
            "content_hash": str(version - 1),
        }
        self.task, _ = Task.objects.get_or_create(pack=pack, key=task, defaults=about)
        config = AgentConfig(kind="anthropic", model=agent) if isinstance(agent, str) else agent
        names = {"pack": "office", "task": task, "agent": config, "study": str(study or "")}
        super().__init__(make_plan(*triggers, **plan).model_copy(update=names))
        self.study, self.parent, self.misses = study, None, False
        self.rater = person() if self.state.plan.user == "rater" else None
        self.show(0)
        self.append(ev.DesktopReady(size=SIZE))

    def show(self, shade, specks=0):
        self.shade, self.frozen_screen = shade, screen(shade, specks)

    def append(self, *events):
        self.wait(1)
        super().append(*events)

    def finish_action(self, status):
        if gives_input(self.state.pending_calls[0].action) and not self.misses:
            self.show(self.shade + 1)
        super().finish_action(status)

    def step(self, *actions, misses=False, usage=USAGE, **fields):
        self.misses = misses
        return super().step(*actions, usage=usage, **fields)

    def command(self, kind, text="", **fields):
        command = Command(kind=kind, actor=actor_name(self.rater), text=text, **fields)
        self.append(*apply_command(self.state, command))
        return self

    def gesture(self, action, path=()):
        self.append(ev.ScreenObserved(image=self.frozen_screen))
        self.append(ev.RaterActed(actor=actor_name(self.rater), action=action, path=path))
        self.show(self.shade + 1)
        self.append(ev.ScreenObserved(image=self.frozen_screen))
        return self

    def drive(self, *actions, path=()):
        self.settle().command("take_control")
        for action in actions:
            self.gesture(action, path)
        return self.command("hand_back").settle()

    def rewind(self, step, *, shade, specks=0, correcting=False):
        """A branch of this stored session, whose desktop comes back showing `shade`."""
        branch = Stage(task=self.task.key, study=self.study)
        origin = Origin(session=str(self.row.id), step=step)
        actor = actor_name(branch.rater)
        *branch.events, branched = inherit(self.events, origin, actor, correcting=correcting)
        branch.state, branch.parent, branch.now = fold(branch.events), self.row, self.now
        branch.show(shade, specks)
        branch.append(branched, ev.DesktopReady(size=SIZE))
        branch.append(ev.ScreenObserved(image=branch.frozen_screen))
        branch.append(ev.Rewound(method="setup", reapplied=step - 1))
        return branch

    def end(self, score=1):
        self.step(DONE)
        if self.rater:
            self.command("accept")
        else:
            self.append(ev.WorkEnded(reason="done"))
        return self.check(score)

    def check(self, score):
        self.append(ev.CheckStarted(), ev.CheckFinished(score=score))
        return self.settle().store()

    def store(self):
        origin = self.state.plan.origin
        self.row = Session.objects.create(
            task=self.task,
            study=self.study,
            rater=self.rater,
            parent=self.parent,
            branch_step=origin.step if origin else None,
            agent=self.state.plan.agent.label,
            **traces.summary(self.state),
        )
        traces.insert(self.row.id, self.events)
        return self

    def recheck(self, score):
        self.row.rechecks.create(
            task=self.task,
            outcome="passed" if score == 1 else "failed",
            score=score,
            body=ev.CheckFinished(score=score).model_dump_json(),
        )
        rechecks.adopt(self.row.id)
        return self

    def rate(self, labels=None, by=RATER, first_mistake=None, **answers):
        """`labels` and `first_mistake` go by the steps' numbers."""
        seqs = {each.number: each.seq for each in self.of_kind("step")}
        self.row.ratings.create(
            rater=person(by),
            answers=answers or {"success": "yes", "collaboration": 4, "comment": ""},
            labels=[
                {"seq": seqs[step], "on": "step", "label": label}
                for step, label in (labels or {}).items()
            ],
            first_mistake=seqs.get(first_mistake),
        )
        return self


def rows_of(folder):
    """Of a Parquet export, each with its `split`."""
    return [
        row | {"split": path.name.partition("-")[0]}
        for path in sorted(folder.glob("data/*.parquet"))
        for row in pq.read_table(path).to_pylist()
    ]


def table(folder, name):
    with (folder / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def lines_of(folder):
    return [json.loads(line) for line in (folder / "sessions.jsonl").read_text().splitlines()]


def actions_in(messages):
    [message] = messages
    return json.loads(message["content"][0]["text"])


def words_in(messages):
    return "\n".join(part["text"] or "" for each in messages for part in each["content"])
