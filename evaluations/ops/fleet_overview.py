"""The whole fleet at one moment, for its page."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Max, Q, QuerySet

from evaluations.fleet import hosts
from evaluations.fleet.backends import KINDS, label
from evaluations.models import Host, Session
from evaluations.sessions import pool_slots
from evaluations.sessions.lease import expired
from evaluations.sessions.queueing import waiting

QUEUE_SHOWN = 50


class HostView:
    def __init__(self, host: Host, alive: bool, running: Sequence[Session]) -> None:
        self.host, self.alive = host, alive
        self.used = sum(each.desktop_host == host.name and not each.is_parked for each in running)
        self.free = max(0, host.slots - self.used) if alive else 0
        self.backends = [(KINDS[r.name], r) for r in hosts.reports(host) if r.name in KINDS]


@dataclass(frozen=True)
class Row:
    session: Session
    note: str
    is_troubled: bool = False

    @property
    def desktop(self) -> str:
        return label(self.session.desktop_backend, self.session.desktop_image)


def with_desktops() -> QuerySet[Session]:
    live = Session.objects.exclude(stage="ended").exclude(desktop_host="")
    return live.select_related("task", "rater").defer("task__definition")


class Overview:
    def __init__(self) -> None:
        last_screen = Max("events__seq", filter=Q(events__kind="screen_observed"))
        running = list(with_desktops().annotate(screen_seq=last_screen).order_by("created_at"))
        silent = set(with_desktops().filter(expired()).values_list("id", flat=True))
        self.desktops = [_running(each, silent=each.id in silent) for each in running]

        alive = set(hosts.live_hosts())
        views = [HostView(host, host in alive, running) for host in Host.objects.all()]
        self.hosts = sorted(views, key=lambda view: not view.alive)
        self.live_hosts = sum(view.alive for view in views)
        self.free_slots = sum(view.free for view in views)

        queue = waiting().select_related("rater")
        self.queue = [Row(each, _awaited(each, views)) for each in queue[:QUEUE_SHOWN]]
        self.queue_length = queue.count()


def _running(session: Session, *, silent: bool) -> Row:
    if silent:
        return Row(session, "Worker silent", is_troubled=True)
    if session.is_parked:
        return Row(session, "Parked on disk")
    if session.waiting_for_user and session.rater_id:
        return Row(session, "Rater’s move")
    return Row(session, session.stage.capitalize())


def _awaited(session: Session, views: list[HostView]) -> str:
    if cause := pool_slots.why_waiting(session):
        return f"Its agent. {cause}"
    able = [
        (view, offer)
        for view in views
        for _, report in view.backends
        if view.alive and report.name == session.desktop_backend
        if (offer := report.offer(session.desktop_image))
        if not offer.problem_with(session.desktop_network)
        if not offer.lacks(session.task.needs, session.desktop_network)
    ]
    if not able:
        return "A live host that has this desktop"
    if all(offer.room == 0 for _, offer in able):
        return "Room for this desktop"
    return "Its turn" if any(view.free for view, _ in able) else "A free slot"
