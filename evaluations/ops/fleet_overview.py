"""The whole fleet at one moment, for its page."""

from dataclasses import dataclass

from django.db.models import Max, Q, QuerySet

from evaluations.fleet import hosts
from evaluations.fleet.backends import KINDS, Kind, label
from evaluations.fleet.offers import BackendReport
from evaluations.models import Host, Session
from evaluations.sessions.lease import expired
from evaluations.sessions.queueing import waiting

QUEUE_SHOWN = 50


@dataclass(frozen=True)
class HostView:
    host: Host
    alive: bool
    used: int
    backends: list[tuple[Kind, BackendReport]]

    @property
    def free(self) -> int:
        return max(0, self.host.slots - self.used) if self.alive else 0


@dataclass(frozen=True)
class Row:
    session: Session
    note: str
    is_troubled: bool = False

    @property
    def desktop(self) -> str:
        return label(self.session.desktop_backend, self.session.desktop_image)


@dataclass(frozen=True)
class Overview:
    hosts: list[HostView]
    desktops: list[Row]
    """Each session has `screen_seq`, its last observation's."""
    queue: list[Row]
    queue_length: int

    @property
    def live_hosts(self) -> int:
        return sum(view.alive for view in self.hosts)

    @property
    def free_slots(self) -> int:
        return sum(view.free for view in self.hosts)


def with_desktops() -> QuerySet[Session]:
    live = Session.objects.exclude(stage="ended").exclude(desktop_host="")
    return live.select_related("task", "rater").defer("task__definition")


def overview() -> Overview:
    last_screen = Max("events__seq", filter=Q(events__kind="screen_observed"))
    running = list(with_desktops().annotate(screen_seq=last_screen).order_by("created_at"))
    silent = set(with_desktops().filter(expired()).values_list("id", flat=True))
    alive = set(hosts.live_hosts())
    views = [
        HostView(
            host,
            alive=host in alive,
            used=sum(each.desktop_host == host.name and not each.is_parked for each in running),
            backends=[
                (KINDS[report.name], report)
                for report in hosts.reports(host)
                if report.name in KINDS
            ],
        )
        for host in Host.objects.all()
    ]
    queue = waiting().select_related("rater")
    return Overview(
        hosts=sorted(views, key=lambda view: not view.alive),
        desktops=[_running(each, silent=each.id in silent) for each in running],
        queue=[Row(each, _awaited(each, views)) for each in queue[:QUEUE_SHOWN]],
        queue_length=queue.count(),
    )


def _running(session: Session, *, silent: bool) -> Row:
    if silent:
        return Row(session, "Worker silent", is_troubled=True)
    if session.is_parked:
        return Row(session, "Parked on disk")
    if session.waiting_for_user and session.rater_id:
        return Row(session, "Rater’s move")
    return Row(session, session.stage.capitalize())


def _awaited(session: Session, views: list[HostView]) -> str:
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
