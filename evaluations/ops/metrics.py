"""The installation's state for Prometheus. It is in the database, so any process can tell."""

from collections.abc import Iterable, Iterator, Sequence

from django.db.models import Count, Min, Sum
from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily, Metric

from evaluations.fleet import health, hosts
from evaluations.models import Command, Host, Session
from evaluations.sessions import parking

Rows = Iterable[Sequence[str | float | None]]


def gauge(name: str, meaning: str, rows: Rows, *labels: str) -> Metric:
    """Each row is its labels and then its value. None is a counter: sessions can be deleted."""
    family = GaugeMetricFamily(f"deskcraft_{name}", meaning, labels=labels)
    for *values, number in rows:
        family.add_metric([str(each) for each in values], float(number or 0))
    return family


def of_sessions() -> Iterator[Metric]:
    own = Session.objects.filter(imported_from="").order_by()
    live = own.exclude(stage="ended")
    queued = live.filter(stage="preparing", lease_expires_at=None)
    standings = {
        "queued": queued,
        "held": live.filter(lease_expires_at__gte=timezone.now()),
        "worker_lost": live.filter(lease_expires_at__lt=timezone.now()),
        "parked": parking.parked(),
    }
    counts = [(name, rows.count()) for name, rows in standings.items()]
    yield gauge("sessions_live", "Sessions that have not ended.", counts, "standing")
    ends = own.filter(stage="ended").values_list("outcome", "end_reason").annotate(Count("id"))
    yield gauge("sessions_ended", "Stored sessions that ran here.", ends, "outcome", "end_reason")
    oldest = queued.aggregate(at=Min("created_at"))["at"] or timezone.now()
    waited = (timezone.now() - oldest).total_seconds()
    yield gauge("queue_oldest_seconds", "The longest present wait for a desktop.", [[waited]])
    pending = Command.objects.filter(session__in=live, status=Command.Status.PENDING).count()
    yield gauge("commands_pending", "Acknowledged commands that no worker has read.", [[pending]])
    totals = own.aggregate(Sum("takeovers"), Sum("tokens"), Sum("cost"))
    yield gauge("takeovers", "How often a session changed workers.", [[totals["takeovers__sum"]]])
    yield gauge("tokens", "The tokens of all stored sessions.", [[totals["tokens__sum"]]])
    yield gauge("cost_dollars", "Their cost, where prices are known.", [[totals["cost__sum"]]])


def of_hosts() -> Iterator[Metric]:
    yield gauge("healthy", "1 if /healthz answers 200.", [[not health.problems()]])
    known, alive = list(Host.objects.all()), set(hosts.live_hosts())
    used = dict(hosts.holding_slots().order_by().values_list("desktop_host").annotate(Count("id")))
    yield gauge("host_up", "1 unless it is silent.", [(h.name, h in alive) for h in known], "host")
    yield gauge("host_slots", "Sessions at once.", [(h.name, h.slots) for h in known], "host")
    taken = [(host.name, used.get(host.name)) for host in known]
    yield gauge("host_slots_used", "Its sessions that hold a slot.", taken, "host")
    free = [(h.name, each.name, each.free_bytes) for h in known for each in hosts.reports(h)]
    yield gauge("host_free_bytes", "Free disk for desktops.", free, "host", "backend")
