from collections.abc import Iterator

from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from evaluations.accounts import tokens
from evaluations.accounts.people import is_researcher
from evaluations.fleet import health
from evaluations.ops import metrics
from frontend.live.consumer import open_sockets


@require_safe
@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    problems = health.problems()
    text = "\n".join(problems or ["ok"]) + "\n"
    return HttpResponse(text, "text/plain; charset=utf-8", status=503 if problems else 200)


class _Everything(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from metrics.of_sessions()
        yield from metrics.of_hosts()
        yield metrics.gauge("sockets", "Consoles open on this web process.", [[open_sockets()]])


@require_safe
@never_cache
def prometheus(request: HttpRequest) -> HttpResponse:
    user = tokens.bearer_of(request.headers.get("Authorization", ""))
    if user and is_researcher(user):
        return HttpResponse(generate_latest(_Everything()), CONTENT_TYPE_PLAIN_0_0_4)
    advice = "Send a researcher's token, as Authorization: Bearer TOKEN.\n"
    return HttpResponse(advice, "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
