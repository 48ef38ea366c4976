"""supervisord, without the second that it sleeps before it starts or stops each program."""

from typing import Any

from supervisor import poller, supervisord
from supervisor.states import SupervisorStates

_RUNNING_SECONDS = 0.05
_STOPPING_SECONDS = 0.005


class _BriskPoller(poller.Poller):  # type: ignore[misc]
    def poll(self, timeout: float) -> Any:
        is_stopping = self.options.mood < SupervisorStates.RUNNING
        return super().poll(_STOPPING_SECONDS if is_stopping else _RUNNING_SECONDS)


if __name__ == "__main__":
    # It has no setting for this.
    poller.Poller = _BriskPoller
    supervisord.main()
