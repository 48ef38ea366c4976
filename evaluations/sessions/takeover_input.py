"""A rater's input, on its way from their socket to the worker. Like pixels, it is not stored.

Each input says how many came before it, so that the worker can tell the rater of any that is lost.
"""

from collections.abc import Sequence
from typing import Annotated, cast
from uuid import UUID

import redis
from django.contrib.auth.models import User
from pydantic import Field, ValidationError

from evaluations.models import Session
from evaluations.protocol.input_grouping import begins_gesture
from evaluations.protocol.value import Value
from evaluations.store import pubsub
from vmcontrol.actions import Action, describe_problems, gives_input, parse_action
from vmcontrol.errors import InvalidActionError

_NO_GESTURES = ("hold_key", "key_", "set_clipboard", "middle_mouse_", "right_mouse_")
MOST_WAITING = 20_000
MOST_BEFORE_A_HOVER = 20
# Only to clear away what an ended session leaves. Input can wait long behind a paste.
_KEPT_SECONDS = 86_400
TOO_LATE = "Some keys or clicks came just as the take-over ended, and did not reach the desktop."


class InputRefusedError(ValueError):
    pass


class Input(Value):
    action: Annotated[Action, Field(discriminator="action")] | None = None
    """None only reports `after`."""
    sender: str = Field(default="", max_length=64)
    """Names one page's part in one take-over."""
    after: int = Field(default=0, ge=0)
    """How many inputs that can begin a gesture the sender had sent before."""
    hover: bool = False
    """The pointer moves with no button down."""

    @property
    def total(self) -> int:
        return self.after + (self.action is not None and begins_gesture(self.action))


def send_input(
    session: Session, user: User, inputs: Sequence[object], place: object = None
) -> None:
    """`place` holds the first input's `sender`, `after` and `hover`."""
    if session.rater_id != user.pk:
        raise InputRefusedError("Only this session's rater can drive its desktop.")
    queued = _read(inputs, place)
    is_hover = all(each.hover for each in queued)
    if not session.driving_since:
        if is_hover or not inputs:
            return
        raise InputRefusedError("Take over before you drive the desktop.")
    key = _key(session.id, session.driving_since)
    try:
        waiting = pubsub.client().llen(key)
        # Hovers would fill the queue behind a long paste, and keep keys out.
        if is_hover and waiting > MOST_BEFORE_A_HOVER:
            return
        if waiting + len(queued) > MOST_WAITING:
            raise InputRefusedError("The desktop has fallen behind, so that input was dropped.")
        with pubsub.client().pipeline() as pipeline:
            pipeline.rpush(key, *(each.model_dump_json() for each in queued))
            pipeline.expire(key, _KEPT_SECONDS)
            pipeline.execute()
        # The worker looks for late input once, and may have looked before this was queued.
        goes_on = Session.objects.filter(id=session.id, driving_since=session.driving_since)
        if not (is_hover or goes_on.exists()) and clear_late(session.id, session.driving_since):
            raise InputRefusedError(TOO_LATE)
    except redis.RedisError:
        raise InputRefusedError("Your input is not reaching the desktop. Try again.") from None


def next_input(session_id: UUID, driving_since: int, seconds: float) -> Input | None:
    """Raises `redis.RedisError`."""
    found = pubsub.client().blpop([_key(session_id, driving_since)], seconds)
    return Input.model_validate_json(found[1]) if found else None


def clear_late(session_id: UUID, driving_since: int) -> bool:
    """Whether a take-over that is over has left keys or clicks. Raises `redis.RedisError`."""
    left = pubsub.client().lpop(_key(session_id, driving_since), MOST_WAITING)
    found = (Input.model_validate_json(each).action for each in cast("list[bytes]", left or []))
    return any(action and begins_gesture(action) for action in found)


def _read(inputs: Sequence[object], place: object) -> list[Input]:
    try:
        actions = [parse_action(each) for each in inputs]
        first = Input.model_validate(place or {}).model_copy(update={"action": None})
    except InvalidActionError as error:
        raise InputRefusedError(f"That input was dropped: {error}") from None
    except ValidationError as error:
        raise InputRefusedError(f"That input was dropped: {describe_problems(error)}") from None
    if any(not gives_input(action) or action.action.startswith(_NO_GESTURES) for action in actions):
        raise InputRefusedError("Input is of the mouse or the keyboard, and holds no key down.")
    queued = [first]
    for action in actions:
        hover = first.hover and action.action == "mouse_move"
        fields = {"action": action, "after": queued[-1].total, "hover": hover}
        queued.append(first.model_copy(update=fields))
    return queued[1:] or queued


def _key(session_id: UUID, driving_since: int) -> str:
    """Each take-over has its own, so that late input cannot reach the next."""
    return f"deskcraft:inputs:{session_id}:{driving_since}"
