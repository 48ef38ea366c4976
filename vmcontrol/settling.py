"""Deciding when a desktop has finished reacting."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from threading import Event

from vmcontrol import motion
from vmcontrol.guest.client import Activity, GuestClient
from vmcontrol.rfb.connection import Connection

_REACTION_SECONDS = 0.01


class Cause(Enum):
    """What the desktop is reacting to."""

    BUTTON = auto()
    """Programs answer a click or a drag at once, unless they set a timer."""
    WHEEL = auto()
    """So they do here, but what is learnt from clicks says nothing about these timers."""
    KEYS = auto()
    """They also start commands, whose answers may come by no timer. So calm or a watch follows."""
    LOOK = auto()
    """A wait or a screenshot, which has no result to miss."""
    OTHER = auto()
    """A hover, after which a timer opens a submenu, or something that we do not know of."""


@dataclass(frozen=True)
class SettleRule:
    rest: float = 0.018
    """How long the screen must be still and the guest idle, if no program is about to wake."""
    quiet: float = 0.06
    """How long, if one may be: this spans the pause between two frames of a repaint."""
    calm: float = 0.35
    """How long nothing at all may stir, where a program's timer is likely to bring more."""
    long_calm: float = 0.6
    """The same, for a program that repaints for longer than `calm` and still sets timers."""
    soon: float = 0.32
    """A program that sleeps no longer than this has more to do. Longer is a tooltip or a caret."""
    linger: float = 1.0
    """After so long idle, what still stirs is an animation, such as a selection's dashes."""
    watch: float = 1.5
    """For so long after a provisional look, a change may still be a result of the action."""
    idle_share: float = 0.1
    """The share of one core under which the guest counts as idle."""
    stir: float = 0.001
    """CPU seconds between two looks that count as stirring. Looking itself costs the guest less."""
    proofs: int = 5
    """After so many clicks on which a program's timers drew nothing, they are not waited for."""
    look_every: float = 0.01
    cap: float = 8.0
    follow: float = 0.5
    """The most that programs get to follow one step of a drag."""

    @property
    def chain(self) -> float:
        """A timer that is set this soon after a stir belongs to it, and is seen to its end."""
        return self.calm / 2

    @property
    def reach(self) -> float:
        """By then the timers that a look passed over have fired."""
        return self.chain + self.soon


class IdleWatch:
    """Judges a series of looks at the guest's activity."""

    def __init__(self, idle_share: float, stir: float = SettleRule.stir) -> None:
        self._idle_share = idle_share
        self._stir = stir
        self._looks: deque[tuple[float, Activity]] = deque(maxlen=256)
        self.stirred_at = 0.0
        """When a program last did anything to speak of."""
        self.timers_end_at = 0.0
        """When those that were followed will all have fired."""
        self._timers: dict[str, float] = {}

    def add(self, now: float, activity: Activity) -> None:
        before = self._looks[-1][1].cpu_seconds if self._looks else -math.inf
        if activity.cpu_seconds - before > self._stir:
            self.stirred_at = now
        self._looks.append((now, activity))

    def follow_timers(self, soon: float) -> None:
        now, activity = self._looks[-1]
        if activity.timers is not None:
            # A sleep shows its whole length until it ends, so only a change is a new one.
            new = dict(activity.timers.items() - self._timers.items()).values()
            self.timers_end_at = max([self.timers_end_at, *(now + s for s in new if s <= soon)])
            self._timers = activity.timers

    def is_resting(self) -> bool:
        """Nothing ran at the last two looks. One could miss work passing between programs."""
        last = list(self._looks)[-2:]
        return len(last) == 2 and not any(activity.working_threads for _, activity in last)

    def was_idle_for(self, seconds: float) -> bool:
        now, latest = self._looks[-1]
        for then, earlier in reversed(self._looks):
            if now - then >= seconds:
                used = latest.cpu_seconds - earlier.cpu_seconds
                return self.is_resting() and used <= self._idle_share * (now - then)
        return False


@dataclass(frozen=True)
class _Lull:
    """A moment at which only these programs' timers could bring more."""

    at: float
    programs: frozenset[str]
    repaints: int
    """The late ones so far. Calc may repaint once after a click, but then it has finished."""

    @property
    def timers(self) -> set[tuple[str, int]]:
        return {(program, self.repaints) for program in self.programs}


class Settler:
    """Waits for programs' timers until they have shown, on several clicks, that they draw nothing.

    What it learns lasts as long as one connection, so no session depends on another.
    """

    def __init__(self, screen: Connection, guest: GuestClient, on_lull: Callable[[], None]) -> None:
        """`on_lull` is called whenever the present frame may well be the last."""
        self._screen = screen
        self._framebuffer = screen.framebuffer
        self._guest = guest
        self._on_lull = on_lull
        self._proofs: Counter[tuple[str, int]] = Counter()
        self._have_drawn: set[tuple[str, int]] = set()
        self._trusted: _Lull | None = None
        self._watched: tuple[float, Cause] | None = None

    def await_trusted(self, rule: SettleRule, cancel: Event) -> None:
        """Give the timers that the last wait passed over what is left of their time."""
        if self._trusted and (left := self._trusted.at + rule.reach - time.monotonic()) > 0:
            cancel.wait(left)
            let_guest_follow(self._screen, self._guest, rule, cancel)
            self._screen.sync()

    def was_too_soon(self, rule: SettleRule) -> bool:
        """Whether a result of the action has come since the last wait ended."""
        if not self._watched:
            return False
        since, cause = self._watched
        results = motion.without_animations(self._framebuffer.moves())
        late = [move for move in results if since < move.at <= since + rule.watch]
        late = [move for move in late if not move.may_be_panel_icon(self._framebuffer.size[1])]
        # Keys seldom bring a tooltip, and suggestions open under the field that was just clicked.
        if late and cause is not Cause.KEYS:
            pointer = self._guest.pointer()
            late = [move for move in late if not move.may_be_tooltip(pointer)]
        return bool(late) or self._trusted_have_drawn(rule)

    def review(self, rule: SettleRule) -> None:
        """Call it before any more input, whose effects would look like a timer's."""
        if self._trusted and self._trusted_have_drawn(rule):
            self._have_drawn |= self._trusted.timers
        self._trusted = self._watched = None

    def settle(self, rule: SettleRule, cancel: Event, cause: Cause, *, provisional: bool) -> bool:
        """Wait for a still screen and an idle guest. False at the cap, or when cancelled."""
        self.review(rule)
        self._framebuffer.forget_moves()
        patient = cause is Cause.OTHER or (cause is Cause.KEYS and not provisional)
        learns = provisional and cause is Cause.BUTTON
        settled_at = self._wait(rule, cancel, patient=patient, learns=learns)
        if settled_at and provisional and cause not in (Cause.LOOK, Cause.OTHER):
            self._watched = settled_at, cause
        return settled_at is not None

    def _wait(
        self, rule: SettleRule, cancel: Event, *, patient: bool, learns: bool
    ) -> float | None:
        framebuffer = self._framebuffer
        watch = IdleWatch(rule.idle_share, rule.stir)
        started = busy_since = time.monotonic()
        lull: _Lull | None = None
        repaints, was_resting = 0, False
        while (looked_at := time.monotonic()) - started < rule.cap:
            chains = looked_at - max(framebuffer.moved_at, watch.stirred_at) < rule.chain
            activity = self._guest.activity(with_timers=was_resting and (chains or not patient))
            watch.add(time.monotonic(), activity)
            if chains:
                watch.follow_timers(rule.soon)
            if was_resting := not activity.working_threads:
                self._screen.sync()
                now = time.monotonic()
                if lull and framebuffer.moved_at > lull.at:
                    self._have_drawn |= lull.timers if learns else set()
                    lull, repaints = None, repaints + 1
                # A long reaction, such as a program starting, has long gaps inside it.
                patient |= now - busy_since >= rule.calm
                patient |= framebuffer.upheaved_at >= started - rule.quiet
                sleepers = None if patient else self._sleepers(rule, watch, activity, now)
                if sleepers is not None:
                    busy_since = now
                    lull = _Lull(now, sleepers | (lull.programs if lull else sleepers), repaints)
                    if sleepers and learns and self._trust(rule, lull):
                        return now
                # On a loaded host the look may be old by now, and it proves nothing about since.
                if sleepers == frozenset() or self._is_calm(rule, watch, started, looked_at):
                    self._proofs.update(lull.timers if lull and learns else ())
                    return now
                if now - started > _REACTION_SECONDS:
                    self._on_lull()
            framebuffer.check_alive()
            # However long a look takes, the guest gets time to itself.
            left = looked_at + rule.look_every - time.monotonic()
            if cancel.wait(max(left, rule.look_every / 4) if was_resting else rule.look_every):
                break
        return None

    def _trust(self, rule: SettleRule, lull: _Lull) -> bool:
        """If the timers have earned it, watch them from now on instead of waiting for them."""
        timers = lull.timers
        if timers & self._have_drawn or any(self._proofs[each] < rule.proofs for each in timers):
            return False
        self._trusted = lull
        return True

    def _trusted_have_drawn(self, rule: SettleRule) -> bool:
        lull, moves = self._trusted, self._framebuffer.moves()
        return lull is not None and any(0 < move.at - lull.at <= rule.reach for move in moves)

    def _sleepers(
        self, rule: SettleRule, watch: IdleWatch, activity: Activity, now: float
    ) -> frozenset[str] | None:
        """The programs that will soon wake, if nothing else is going on."""
        if activity.timers is None:
            return None
        is_between_frames = min(activity.timers.values(), default=math.inf) <= rule.quiet
        if not self._is_quiet(watch, now, rule.quiet if is_between_frames else rule.rest):
            return None
        return frozenset(name for name, seconds in activity.timers.items() if seconds <= rule.soon)

    def _is_quiet(self, watch: IdleWatch, now: float, seconds: float) -> bool:
        return now - self._framebuffer.moved_at >= seconds and watch.was_idle_for(seconds)

    def _is_calm(self, rule: SettleRule, watch: IdleWatch, started: float, now: float) -> bool:
        framebuffer = self._framebuffer
        calm_at = max(framebuffer.moved_at, watch.stirred_at) + rule.calm
        # Impress brings its sidebar and its status bar up to date in stages, half a second apart.
        if started + rule.calm <= framebuffer.moved_at < watch.timers_end_at:
            calm_at = max(calm_at, framebuffer.moved_at + rule.long_calm)
        return self._is_quiet(watch, now, rule.quiet) and (
            now >= max(calm_at, watch.timers_end_at)
            or (now - framebuffer.upheaved_at >= rule.linger and watch.was_idle_for(rule.linger))
        )


def let_guest_follow(
    screen: Connection, guest: GuestClient, rule: SettleRule, cancel: Event
) -> None:
    """Wait briefly, until programs have handled the input sent so far."""
    screen.sync()
    deadline = time.monotonic() + rule.follow
    while not cancel.wait(rule.look_every) and time.monotonic() < deadline:
        if not guest.activity().working_threads:
            return
