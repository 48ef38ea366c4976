"""The row through which a remote agent is asked to write actions as its model would have.

It is apart from the observations, because a rater may act and then end the session, and no
observation would follow.
"""

import json
from collections.abc import Sequence
from uuid import UUID, uuid5

from evaluations.agents.remote.wire import Spelling, Spellings
from evaluations.models import RemoteSpelling, Session
from evaluations.protocol.calls import AgentAction
from evaluations.sessions.remote.exchange import Standing
from evaluations.store import pubsub


def topic(session_id: UUID) -> UUID:
    """Not the session's own, whose every event would wake the request for nothing."""
    return uuid5(session_id, "spelling")


def wanted(session_id: UUID) -> Standing:
    """To look is to offer: from now on the worker waits a little for spellings."""
    stage = Session.objects.filter(id=session_id).values_list("stage", flat=True).first()
    if stage not in ("preparing", "working"):
        return Standing("ended")
    row, _ = RemoteSpelling.objects.get_or_create(session_id=session_id)
    return Standing("ready", optional=json.loads(row.asked)) if row.asked else Standing("working")


def submit(session_id: UUID, given: Spellings) -> None:
    RemoteSpelling.objects.filter(pk=session_id).update(asked="", reply=given.model_dump_json())


def is_offered(session_id: UUID) -> bool:
    return RemoteSpelling.objects.filter(pk=session_id).exists()


def ask(session_id: UUID, lists: Sequence[Sequence[AgentAction]], size: tuple[int, int]) -> None:
    asked = {
        "screen": {"width": size[0], "height": size[1]},
        "wanted": [[a.model_dump(mode="json", exclude_none=True) for a in each] for each in lists],
    }
    RemoteSpelling.objects.filter(pk=session_id).update(asked=json.dumps(asked))
    pubsub.publish(pubsub.changes_channel(topic(session_id)))


def collect(session_id: UUID) -> Sequence[Spelling]:
    rows = RemoteSpelling.objects.filter(pk=session_id)
    if not (reply := rows.values_list("reply", flat=True).first()):
        return ()
    rows.filter(reply=reply).update(reply="")
    return Spellings.model_validate_json(reply).spellings
