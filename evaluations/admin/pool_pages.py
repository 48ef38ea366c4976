"""A pool's page: who serves it, who depends on it, and its token."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_safe

from evaluations.admin.base import PagesAdmin, Routes, get_or_post, require
from evaluations.catalog import pools
from evaluations.models import PoolServer, StoredAgent
from evaluations.sessions import pool_tokens
from evaluations.studies import pooled_agents
from evaluations.text import counted

PAGE = "admin:evaluations_storedagent_pool"


class PoolPages(PagesAdmin[StoredAgent]):
    def routes(self) -> Routes:
        return {
            "pool": ("<int:pk>/pool/", require_safe(self.pool)),
            "token": ("<int:pk>/pool/token/", get_or_post(self.token)),
            "revoke": ("<int:pk>/pool/revoke/", get_or_post(self.revoke)),
        }

    def pool(self, request: HttpRequest, pk: int) -> HttpResponse:
        pool = self._pool(request, pk)
        version, capacity = pools.summary(pool)
        pinned = [
            (study, its, pools.why_absent(pools.Need(pool.name, its)))
            for study, its in pooled_agents.studies_of(pool)
        ]
        return self._page(
            request,
            pool,
            "pool",
            version=version,
            capacity=capacity,
            servers=pools.with_use(PoolServer.objects.filter(pool=pool.name)).order_by("joined_at"),
            present=set(pools.present().filter(pool=pool.name)),
            waiting=pools.awaiting_slots().filter(pool=pool.name).count(),
            pinned=pinned,
        )

    def token(self, request: HttpRequest, pk: int) -> HttpResponse:
        pool = self._pool(request, pk, to_change=True)
        if request.method == "POST":
            try:
                token = pool_tokens.create_token(pool)
            except pool_tokens.PoolRefusedError as refusal:
                messages.error(request, str(refusal))
            else:
                site = request.build_absolute_uri("/").rstrip("/")
                return self._page(request, pool, "token", token=token, site_address=site)
        return redirect(PAGE, pk)

    def revoke(self, request: HttpRequest, pk: int) -> HttpResponse:
        pool = self._pool(request, pk, to_change=True)
        if request.method != "POST":
            return self._page(request, pool, "revoke", live=pools.live_sessions(pool.name).count())
        ended = counted(pool_tokens.revoke(pool), "live session")
        messages.success(request, f"The pool’s servers are cut off, and {ended} ended.")
        return redirect(PAGE, pk)

    def _pool(self, request: HttpRequest, pk: int, *, to_change: bool = False) -> StoredAgent:
        may = self.has_change_permission if to_change else self.has_view_or_change_permission
        require(may(request))
        return get_object_or_404(StoredAgent, pk=pk, kind="pool")

    def _page(
        self, request: HttpRequest, pool: StoredAgent, name: str, **more: Any
    ) -> HttpResponse:
        may_change = self.has_change_permission(request)
        shared = {"pool": pool, "title": pool.name, "may_change": may_change}
        return self.page(request, f"storedagent/{name}", **shared | more)
