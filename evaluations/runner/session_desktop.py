"""One session's desktop, from its registration to its end."""

import ctypes
import logging
from collections import Counter
from collections.abc import Callable
from threading import Event

from django.conf import settings

from evaluations.fleet import backends
from evaluations.models import Session
from evaluations.protocol.events import Checkpointed, Destination, NetworkUsed, ScreenObserved
from evaluations.protocol.plan import Plan
from evaluations.protocol.state import State
from evaluations.runner.desktop_start import start_unless_cancelled
from evaluations.runner.lease_keeper import LeaseKeeper
from evaluations.runner.screen_stream import ScreenStream
from evaluations.sessions.lease import Lease, with_database
from evaluations.sessions.remote import png_cache
from evaluations.store.hashed_files import IMAGES
from vmcontrol.errors import DesktopError, NoRoomError
from vmcontrol.interfaces import (
    Checkpointing,
    Desktop,
    DesktopSpec,
    Ending,
    NetworkRules,
    Parking,
    Proxying,
)

log = logging.getLogger(__name__)

# Frames of several MiB leave holes in the heap, which glibc keeps unless it is asked to trim.
_trim_heap = getattr(ctypes.CDLL(None), "malloc_trim", None)
_OBSERVATIONS_BETWEEN_TRIMS = 25


class SessionDesktop:
    def __init__(self, lease: Lease, plan: Plan, keeper: LeaseKeeper) -> None:
        self._lease = lease
        self._config = plan.desktop
        self._policy = plan.policy
        self._has_remote_agent = plan.agent.is_remote
        self._keeper = keeper
        self._backend = backends.backend(plan.desktop.backend)
        self._name = Session.objects.get(id=lease.session_id).desktop_name
        self._connection: tuple[Desktop, ScreenStream] | None = None
        self._observations = 0

    @property
    def connected(self) -> Desktop:
        return self._connected()[0]

    @property
    def stream(self) -> ScreenStream:
        return self._connected()[1]

    def start(self) -> bool:
        """False if it was cut short. Raises `NoRoomError` when the backend is full."""
        mode = self._policy.network
        spec = DesktopSpec(
            width=self._config.width,
            height=self._config.height,
            image=self._config.image,
            network=None if mode == "default" else NetworkRules(mode, self._policy.domains),
        )
        return self._begin(lambda: self._backend.start(self._name, spec))

    def restore(self, checkpoint: str) -> bool:
        """False also if the checkpoint has been collected, or is on another host."""
        backend = self._backend
        if not isinstance(backend, Checkpointing) or self._keeper.cancel.is_set():
            return False
        try:
            return self._begin(lambda: backend.branch(checkpoint, self._name))
        except NoRoomError:
            raise
        except DesktopError as error:
            log.info("Session %s passes over a checkpoint: %s", self._lease.session_id, error)
            return False

    def checkpoint(self) -> Checkpointed | None:
        """None where the desktop cannot. One that fails is no reason to end the session."""
        backend = self._backend
        if not isinstance(backend, Checkpointing):
            return None
        if "checkpoints" not in self._backend.capabilities(self._config.image):
            return None
        try:
            return Checkpointed(checkpoint=backend.checkpoint(self._name))
        except DesktopError as error:
            log.warning("Session %s: %s", self._lease.session_id, error)
            return Checkpointed()

    def can_park(self) -> bool:
        capabilities = self._backend.capabilities(self._config.image)
        return isinstance(self._backend, Parking) and "checkpoints" in capabilities

    def park(self) -> bool:
        """False if it could not be saved, and so goes on running."""
        assert isinstance(self._backend, Parking)
        self.disconnect()
        try:
            self._backend.park(self._name)
        except DesktopError as error:
            log.warning("Session %s: %s", self._lease.session_id, error)
            self.attach()
            return False
        return True

    def observe(
        self, cancel: Event | None = None, *, pause: float | None, provisional: bool = False
    ) -> ScreenObserved:
        seen = self.connected.observe(cancel, pause=pause, provisional=provisional)
        self._observations += 1
        if _trim_heap and self._observations % _OBSERVATIONS_BETWEEN_TRIMS == 0:
            _trim_heap(0)
        clip = self.stream.finish_clip()
        image = IMAGES.put(seen.webp, "webp")
        if self._has_remote_agent:
            png_cache.get_ahead(self._lease.session_id, image, seen.image)
        return ScreenObserved(
            image=image,
            settled=seen.settled,
            waited=round(seen.waited, 3),
            timed=False,
            motion=IMAGES.put(clip, "clip") if clip else None,
        )

    def describe(self) -> dict[str, str]:
        return self._backend.describe(self._name)

    def network_use(self, state: State) -> NetworkUsed | None:
        """What the proxy has decided since the trace last said."""
        if not isinstance(self._backend, Proxying):
            return None
        requests, cursor = self._backend.requests(self._name, state.network_cursor)
        counts = Counter((each.host, each.port, each.allowed, each.reason) for each in requests)
        destinations = tuple(
            Destination(host=host, port=port, allowed=allowed, reason=reason, count=count)
            for (host, port, allowed, reason), count in counts.items()
        )
        return NetworkUsed(destinations=destinations, cursor=cursor) if destinations else None

    def explain(self, error: DesktopError, ending: Ending = "unknown") -> str:
        """The error, with what the backend knows of its cause."""
        known = self._backend.explain(self._name)
        if ending == "capped":
            return known
        return str(error) if known in str(error) else f"{error}; {known}"

    def ending(self) -> Ending:
        return self._backend.ending(self._name)

    def attach(self) -> None:
        self._connected()

    def disconnect(self) -> None:
        if self._connection:
            (desktop, stream), self._connection = self._connection, None
            self._keeper.desktop = None
            stream.close()
            desktop.close()

    def destroy(self) -> None:
        self.disconnect()
        if self._name:
            self._backend.destroy(self._name)

    def _begin(self, begin: Callable[[], Desktop]) -> bool:
        # A desktop that an earlier holder left half set up is of no use.
        self.destroy()
        # With the fence in the name, a holder that has lost its lease cannot end this desktop.
        self._name = f"{self._lease.session_id.hex[:16]}-{self._lease.fence}"
        place = {"desktop_host": settings.DESKCRAFT_HOST, "desktop_name": self._name}
        with_database(lambda: self._lease.renew(**place))
        desktop = start_unless_cancelled(self._backend, self._name, begin, self._keeper.cancel)
        if desktop:
            self._follow(desktop)
        return desktop is not None

    def _connected(self) -> tuple[Desktop, ScreenStream]:
        return self._connection or self._follow(self._backend.attach(self._name))

    def _follow(self, desktop: Desktop) -> tuple[Desktop, ScreenStream]:
        stream = ScreenStream(self._lease.session_id, desktop)
        self._keeper.desktop = desktop
        self._keeper.on_keyframe_wanted = stream.send_keyframe
        self._connection = desktop, stream
        return self._connection
