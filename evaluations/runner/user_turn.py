"""Hearing from the user: a rater, the script or a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from threading import Event
from typing import TYPE_CHECKING, Literal

from evaluations.agents.base import AgentConfigError, AgentError, CutShortError
from evaluations.protocol import events as ev
from evaluations.protocol.calls import Usage
from evaluations.protocol.commands import apply_command
from evaluations.sessions.trace_writer import TraceWriter
from evaluations.store.hashed_files import IMAGES
from evaluations.users.base import Cue, User
from evaluations.users.rater import RaterUser
from evaluations.users.script import ScriptUser

if TYPE_CHECKING:
    from evaluations.users.model import ModelUser


class UserTurn:
    def __init__(self, trace: TraceWriter, cancel: Event) -> None:
        self._trace = trace
        self._cancel = cancel

    def prepare(self) -> None:
        """Fail now, before a desktop starts, if the model cannot be had."""
        if self._trace.state.plan.user_model:
            with self._failures("reply"):
                _ = self._model

    def await_reply(self) -> None:
        with self._failures("reply"):
            if reply := self._user().respond(self._cue(), self._cancel):
                if reply.exchange:
                    self._trace.append(reply.exchange)
                events = apply_command(self._trace.state, reply.command)
                self._trace.append_unless_commanded(*events)

    def judge(self) -> None:
        with self._failures("judge"):
            self._trace.append(self._model.judge(self._cue(), self._cancel))

    @cached_property
    def _model(self) -> "ModelUser":
        from evaluations.users.model import ModelUser

        config = self._trace.state.plan.user_model
        assert config, "the protocol asks only a model that the plan has"
        return ModelUser(config, IMAGES)

    def _user(self) -> User:
        match self._trace.state.user:
            case "rater":
                return RaterUser()
            case "script":
                return ScriptUser()
            case "model":
                return self._model

    def _cue(self) -> Cue:
        return Cue.of(self._trace.state, self._trace.dialogue)

    @contextmanager
    def _failures(self, purpose: Literal["reply", "judge"]) -> Iterator[None]:
        try:
            yield
        except CutShortError as cut:
            self._spent(purpose, cut.usage)
        except AgentError as error:
            self._spent(purpose, error.usage)
            # Whatever the user's model does, it is no miss of the agent's.
            self._fail("infrastructure" if error.blame == "infrastructure" else "provider", error)
        except AgentConfigError as error:
            self._fail("infrastructure", error)

    def _spent(self, purpose: Literal["reply", "judge"], usage: Usage) -> None:
        config = self._trace.state.plan.user_model
        assert config
        actor = f"model:{config.label}"
        self._trace.append(ev.UserModelCalled(actor=actor, purpose=purpose, usage=usage))

    def _fail(self, blame: ev.Blame, error: Exception) -> None:
        self._trace.abort(ev.failure("user_error", blame, f"The simulated user failed: {error}"))
