"""One session, one fault, and what must hold afterwards."""

import random
import threading
import time
from contextlib import suppress
from itertools import pairwise

from django.db import connection
from django.utils import timezone

from evaluations.fleet import backends, health
from evaluations.models import Session
from evaluations.ops.backup.verification import verify
from evaluations.store import traces
from evaluations.store.hashed_files import DELIVERABLES
from tests.support.faults.kinds import ERRORS, KINDS
from tests.support.faults.rater import Rater
from tests.support.faults.rig import EVENTS
from tests.support.installation import wait_for


def run_trial(rig, kind, seed):
    chance = random.Random(seed)
    # A model's fault needs a request that is still to come.
    moment = chance.randint(1, EVENTS - 12 * kind.startswith("model"))
    if chance.random() < 0.1:
        moment = 1  # The desktop's start is one event, and a good part of the time.
    wait_for(lambda: not health.problems(), "the services")
    session, link = rig.start_session()
    rater = Rater(link, session.id)
    attending = threading.Thread(target=rater.attend, args=[150])
    attending.start()
    row = Session.objects.filter(id=session.id)
    reached = row.exclude(desktop_name="").filter(last_seq__gte=moment) | row.filter(stage="ended")
    wait_for(reached.exists, "the moment")
    time.sleep(chance.uniform(0, 0.2))
    before, began = row.get(), timezone.now()
    KINDS[kind](rig, chance)
    connection.close()
    attending.join()
    events = list(traces.read_events(session.id))
    problems = list(_problems(rig, kind, row.get(), before, events, rater))
    progress = [each.at for each in events if each.at > began and each.kind != "agent_notice"]
    stalls = [(later - earlier).total_seconds() for earlier, later in pairwise([began, *progress])]
    return {
        "kind": kind,
        "stage": before.stage,
        "seq": before.last_seq,
        "end": row.get().end_reason,
        "stall": round(max(stalls, default=0), 1),
        "problems": problems,
    }


def _problems(rig, kind, session, before, events, rater):
    if session.stage != "ended":
        yield f"it never ended: {[each.kind for each in events[-3:]]}"
        return
    end = events[-1]
    words = ERRORS.get(kind, {}).get(end.end_reason)
    if end.outcome != "passed" and not (end.outcome == "error" and words and words in end.cause):
        yield f"it ended as {end.outcome}, {end.end_reason}: {end.cause}"
    if kind == "desktop" and end.outcome == "passed" and before.last_seq < EVENTS // 2:
        yield "the fault missed the desktop"
    whole = list(range(1, session.last_seq + 1))
    if not [each.seq for each in events] == rater.seqs == whole:
        yield "the stored trace, or the one that the rater saw, has a gap or a repeat"
    if before.stage != "preparing" and session.desktop_name != before.desktop_name:
        yield "it went on with another desktop"
    yield from _lost_words(session, events, rater)
    yield from _repeated_actions(events)
    with suppress(AssertionError):
        wait_for(lambda: not _orphans(rig), "the desktop to go", 30)
    if orphans := _orphans(rig):
        yield f"it left {orphans}"
    yield from (each for each in verify(lambda *_: None).problems if str(session.id) in each)


def _lost_words(session, events, rater):
    said = [each.command_id for each in events if each.kind == "user_message"]
    for command in rater.acknowledged:
        statuses = [each.status for each in session.commands.filter(client_id=command["id"])]
        is_heard = statuses == ["applied"] and said.count(command["id"]) == 1
        is_overtaken = statuses == ["refused"] and session.outcome == "error"
        crossed = session.commands.filter(client_id=command["id"], refusal__contains="you wrote")
        if command["kind"] == "message" and not (is_heard or is_overtaken or crossed.exists()):
            yield f"an acknowledged message is {statuses}, and {said.count(command['id'])} events"
    if session.ratings.count() != rater.has_rated or not (rater.has_rated or not session.steps):
        yield f"it has {session.ratings.count()} ratings, and one acknowledged: {rater.has_rated}"


def _repeated_actions(events):
    started = [(each.step, each.index) for each in events if each.kind == "action_started"]
    if len(started) != len(set(started)):
        yield "an action was started twice"
    if events[-1].outcome != "passed":
        return
    calls = {each.number: each.calls for each in events if each.kind == "step"}
    done = [each for each in events if each.kind == "action_finished" and each.status == "ok"]
    typed = [calls[each.step][each.index].action for each in done]
    kept = [each.files for each in events if each.kind == "files_collected"][-1]
    (note,) = (file for file in kept if file.path == "note.txt")
    with DELIVERABLES.open(note.stored) as file:
        text = file.read().decode()
    if any(text.count(action.text) != 1 for action in typed if action.action == "type"):
        yield f"the editor holds {text!r}"


def _orphans(rig):
    return backends.backend("sandbox").names() or rig.desktop_processes()
