"""The runner's end of a remote agent's row."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from uuid import UUID

from django.db import transaction

from evaluations.agents.base import CutShortError
from evaluations.agents.remote.wire import Observation, Step
from evaluations.models import RemoteTurn, Session
from evaluations.sessions.lease import with_database
from evaluations.store import pubsub

# Redis wakes the runner early. It also polls the database, in case a message is lost.
POLL_SECONDS = 0.25


class RowMailbox:
    def __init__(self, session_id: UUID) -> None:
        self._session_id = session_id
        self._fence = Session.objects.values_list("fence", flat=True).get(id=session_id)
        # A worker that has lost its lease must not close what its successor has published.
        self._own = RemoteTurn.objects.filter(session_id=session_id, fence=self._fence)

    def publish(self, observation: Observation) -> None:
        with_database(lambda: self._publish(observation))
        pubsub.publish(pubsub.changes_channel(self._session_id))

    @contextmanager
    def listening(self) -> Iterator[Callable[[float], bool]]:
        with closing(pubsub.Listener(pubsub.reply_channel(self._session_id), POLL_SECONDS)) as ear:
            yield ear.is_due

    def is_joined(self) -> bool:
        turns = RemoteTurn.objects.filter(session_id=self._session_id, was_joined=True)
        return with_database(turns.exists)

    def wanted(self) -> list[str]:
        names = with_database(self._own.values_list("wanted", flat=True).first)
        return names.split(",") if names else []

    def supply(self, readings: dict[str, str | None]) -> None:
        before = with_database(self._own.values_list("readings", flat=True).first)
        after = json.dumps(json.loads(before or "{}") | readings)
        with_database(lambda: self._own.update(readings=after, wanted=""))
        pubsub.publish(pubsub.changes_channel(self._session_id))

    def collect(self) -> Step | None:
        return self._reply()

    def _reply(self) -> Step | None:
        reply = with_database(self._own.values_list("reply", flat=True).first)
        return Step.model_validate_json(reply) if reply else None

    def close(self) -> Step | None:
        was_open = with_database(lambda: self._own.filter(is_open=True).update(is_open=False))
        return None if was_open else self._reply()

    def _publish(self, observation: Observation) -> None:
        with transaction.atomic():
            held = Session.objects.filter(id=self._session_id, fence=self._fence)
            if not held.update(fence=self._fence):
                raise CutShortError
            turns = RemoteTurn.objects.filter(session_id=self._session_id)
            last = turns.select_for_update().first()
            if last and _still_stands(last, observation):
                turns.update(fence=self._fence)
            else:
                self._replace(last, observation)

    def _replace(self, last: RemoteTurn | None, observation: Observation) -> None:
        if last:
            before = Observation.model_validate_json(last.observation)
            dropped = before.step == observation.step and bool(last.reply or before.step_dropped)
            observation = observation.model_copy(update={"step_dropped": dropped})
        RemoteTurn(
            session_id=self._session_id,
            number=last.number + 1 if last else 1,
            fence=self._fence,
            was_joined=bool(last and last.was_joined),
            observation=observation.model_dump_json(),
        ).save()


def _still_stands(turn: RemoteTurn, observation: Observation) -> bool:
    """A lost worker left it, and the agent may be working on it or have replied already."""
    before = Observation.model_validate_json(turn.observation)
    return (turn.is_open or bool(turn.reply)) and before.asks_the_same_as(observation)
