"""Stored sessions with made-up traces, for pages that only read them."""

import io
from datetime import timedelta
from functools import cache, partial

from django.utils import timezone
from PIL import Image

from evaluations.agents.registry import parse_spec
from evaluations.catalog import library
from evaluations.models import Session
from evaluations.protocol import events as ev
from evaluations.protocol.calls import Ask, Call, EndTurn
from evaluations.protocol.fold import fold
from evaluations.protocol.plan import Milestone
from evaluations.protocol.policy import Target
from evaluations.sessions import control, deliverables, rechecks
from evaluations.store import traces
from evaluations.store.hashed_files import EVIDENCE, IMAGES
from evaluations.store.screen_packets import Packet, Tile
from vmcontrol.actions import parse_action
from vmcontrol.interfaces import Patch

COLOURS = [(200, 40, 40), (40, 160, 60), (40, 80, 200)]
"""The screen that step N was taken on is `COLOURS[(N - 1) % 3]` all over."""
MOTION_COLOUR = (250, 220, 0)
ACTIONS = [
    {"action": "left_click", "coordinate": [960, 270]},
    {"action": "left_click_drag", "start_coordinate": [300, 300], "coordinate": [900, 700]},
    {"action": "scroll", "scroll_direction": "down", "scroll_amount": 3},
    {"action": "type", "text": "hello"},
]
STEPS_BETWEEN_MARKERS = 10
MILESTONES = (Milestone(name="secret-goal"), Milestone(name="saved", after=("secret-goal",)))


def record(rater, events=(), task=None, **pinned):
    """A session of the first starter task, which no worker will pick up."""
    task = task or library.ensure_starter().tasks.first()
    plan = control.plan_session(task, parse_spec("noop"), with_rater=rater is not None)
    plan = plan.model_copy(update=pinned)
    if any(isinstance(event, ev.MilestonesChecked) for event in events):
        plan = plan.model_copy(update={"milestones": MILESTONES})
    drafts = [ev.SessionStarted(plan=plan), *events]
    began = timezone.now() - timedelta(seconds=len(drafts))
    stamped = [
        event.model_copy(update={"seq": seq, "at": began + timedelta(seconds=seq)})
        for seq, event in enumerate(drafts, 1)
    ]
    session = Session.objects.create(
        task=task,
        rater=rater,
        agent=plan.agent.label,
        fence=1,
        lease_expires_at=timezone.now() + timedelta(days=1),
        **traces.summary(fold(stamped)),
    )
    traces.insert(session.id, stamped)
    return session


def working(steps=1, text="Some words."):
    """Every tenth step is followed by an interruption, a question or feedback, in turn."""
    screens = [_store_screen(colour) for colour in COLOURS]
    tile = Tile.encode(Patch(x=0, y=0, image=Image.new("RGB", (400, 300), MOTION_COLOUR)))
    clip = IMAGES.put(Packet(0, (tile,), milliseconds=200).to_bytes(), "clip")
    events = [ev.DesktopReady(), _said("instruction", text), ev.ScreenObserved(image=screens[0])]
    for number in range(1, steps + 1):
        action = parse_action(ACTIONS[(number - 1) % len(ACTIONS)])
        rest = [
            ev.ActionStarted(step=number, index=0),
            ev.ActionFinished(step=number, index=0, status="ok"),
        ]
        match number % (3 * STEPS_BETWEEN_MARKERS):
            case 10:
                rest.append(_said("interruption", text))
            case 20:
                action, rest = Ask(text=text), [ev.QuestionAsked(text=text), _said("answer", text)]
            case 0:
                action = EndTurn(action="done", text=text)
                rest = [ev.TurnEnded(claim="done", text=text), _said("feedback", text)]
        calls = (Call(id=str(number), action=action),)
        step = ev.StepTaken(number=number, message=f"Move {number}.", reasoning=text, calls=calls)
        events += [step, *rest, ev.ScreenObserved(image=screens[number % 3], motion=clip)]
    return events


def asking(text="Which one?"):
    calls = (Call(id="ask", action=Ask(text=text)),)
    return [*working(0), ev.StepTaken(number=1, calls=calls), ev.QuestionAsked(text=text)]


def approved_click():
    """Two steps, of which the first waited for approval."""
    events = working(2)
    place = {"step": 1, "index": 0}
    asked = ev.ActionScreened(**place, verdict="ask", target=Target(label="Pay"))
    events[4:4] = [asked, ev.ApprovalAnswered(**place, approved=True)]
    return events


def cut_short():
    """An interruption with a message, and then one without."""
    wait = Call(id="1", action=parse_action({"action": "wait", "duration": 60}))
    typing = Call(id="2", action=parse_action(ACTIONS[3]))
    cut = partial(ev.ActionFinished, index=0, status="cut_short")
    return [
        *working(0),
        ev.StepTaken(number=1, calls=(wait,)),
        ev.ActionStarted(step=1, index=0),
        cut(step=1, text="Cut short."),
        ev.Interrupted(),
        _said("interruption", "Not that."),
        ev.StepTaken(number=2, calls=(typing,)),
        ev.ActionStarted(step=2, index=0),
        cut(step=2, text="Cut short after 2 of 5 characters.", typed=2),
        ev.StepAbandoned(),
        ev.Interrupted(),
    ]


def milestones(*reached):
    return ev.MilestonesChecked(step=1, actions=1, reached=reached)


def failed_check(expected="the secret answer", actual="something else"):
    kept = ev.KeptFile(path="/home/user/secret.txt", size=3, sha256=EVIDENCE.put(b"abc"))
    item = ev.CheckItem(
        metric="exact_match", subject="a", expected=expected, actual=actual, score=0
    )
    return [
        ev.WorkEnded(reason="accepted"),
        ev.CheckFinished(score=0, items=(item,), files=(kept, ev.KeptFile(path="/gone.txt"))),
        ev.SessionEnded(outcome="failed", score=0, end_reason="accepted"),
    ]


def passed_check():
    return [
        ev.WorkEnded(reason="accepted"),
        ev.CheckFinished(score=1),
        ev.SessionEnded(outcome="passed", score=1, end_reason="accepted"),
    ]


def taken_over():
    gesture = ev.RaterActed(action=parse_action(ACTIONS[0]))
    return [ev.ControlTaken(), gesture, ev.ControlReturned()]


def check_again(session, score):
    """A later check. One with no score broke by the task's fault."""
    item = ev.CheckItem(metric="exact_match", subject="a", expected="b", actual="b", score=score)
    verdict = ev.CheckFinished(score=score, items=(item,), blame="task" if score is None else None)
    session.rechecks.create(
        task=session.task,
        outcome={1: "passed", 0: "failed", None: "error"}[score],
        score=score,
        body=traces.to_text(traces.stamp([verdict], after=session.last_seq)[0]),
    )
    rechecks.adopt(session.id)
    session.refresh_from_db()
    return session


def delivered(contents):
    """The agent's files, by path. One whose content is None was too large to keep."""
    files = [
        ev.Deliverable(path=path, size=2**30, new=True, problem="It is larger than 100 MiB.")
        if content is None
        else deliverables.store(path, content, new=True)
        for path, content in contents.items()
    ]
    return ev.FilesCollected(files=tuple(files))


def _said(purpose, text):
    return ev.UserSpoke(actor="rater:someone", purpose=purpose, text=text, phase=1)


def _store_screen(colour):
    return IMAGES.put(_encoded(colour), "webp")


@cache
def _encoded(colour):
    file = io.BytesIO()
    Image.new("RGB", (1920, 1080), colour).save(file, "WEBP", lossless=True, method=0)
    return file.getvalue()
