"""Stored agents: models, whose connections can be tested, and pools."""

from typing import Any

from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html

from evaluations.admin.agent_form import PRICES, PoolForm, StoredAgentForm
from evaluations.admin.base import section
from evaluations.admin.pool_pages import PAGE, PoolPages
from evaluations.agents import registry
from evaluations.agents.base import AgentConfigError, AgentError
from evaluations.catalog import pools, stored_agents
from evaluations.models import StoredAgent
from evaluations.sessions import pool_servers
from evaluations.studies import pooled_agents

# Together they decide which of the server's keys goes where.
ROUTING_FIELDS = ("endpoint", "key_variable")
_PRICES = section(
    "Prices", *PRICES, note="US dollars for a million tokens. Without them, no cost is shown."
)


@admin.register(StoredAgent)
class StoredAgentAdmin(PoolPages):
    form = StoredAgentForm
    list_display = ["name", "kind", "what", "endpoint", "effort", "input_price", "output_price"]
    search_fields = ["name", "model"]
    fieldsets = [
        section(None, "name", "kind", "model"),
        section(
            "Connection",
            *ROUTING_FIELDS,
            note="The key is sent to the endpoint, so only superusers set these.",
        ),
        section("Behaviour", "prompt", "effort", "options"),
        _PRICES,
    ]

    @admin.display(description="model or pool", ordering="model")
    def what(self, agent: StoredAgent) -> str:
        if not agent.is_pool:
            return agent.model
        page = reverse(PAGE, args=[agent.pk])
        return format_html('<a href="{}">{}</a>', page, pools.in_words(agent))

    def get_fieldsets(self, request: HttpRequest, obj: StoredAgent | None = None) -> Any:
        return [section(None, "name"), _PRICES] if _is_pool(request, obj) else self.fieldsets

    def get_form(
        self,
        request: HttpRequest,
        obj: StoredAgent | None = None,
        change: bool = False,
        **more: Any,
    ) -> Any:
        form = PoolForm if _is_pool(request, obj) else self.form
        return super().get_form(request, obj, change, **more | {"form": form})

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if _is_pool(request, context["original"]):
            context |= {
                "is_pool": True,
                "title": "Change pool" if context["original"] else "Add pool",
            }
        response: HttpResponse = super().render_change_form(request, context, *args, **kwargs)
        return response

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        *found, protected = super().get_deleted_objects(objs, request)
        in_use = (
            cause for each in objs if each.is_pool for cause in pooled_agents.dependants(each)
        )
        return *found, [*protected, *in_use]

    def delete_model(self, request: HttpRequest, obj: StoredAgent) -> None:
        super().delete_model(request, obj)
        pool_servers.dismiss_all(obj.name)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[StoredAgent]) -> None:
        for each in queryset:
            self.delete_model(request, each)

    def get_readonly_fields(
        self, request: HttpRequest, obj: StoredAgent | None = None
    ) -> tuple[str, ...]:
        if obj and obj.is_pool:
            # Its servers and its studies know it by its name.
            return ("name",)
        if getattr(request.user, "is_superuser", False):
            return ()
        # Another kind has another usual key, and another usual endpoint.
        is_routed = obj and (obj.endpoint or obj.key_variable)
        return (*ROUTING_FIELDS, "kind") if is_routed else ROUTING_FIELDS

    def save_model(self, request: HttpRequest, obj: StoredAgent, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if "_test" in request.POST and not obj.is_pool:
            # Not within the transaction, which on SQLite stops every other writer.
            transaction.on_commit(lambda: _test_connection(request, obj))

    def response_add(
        self, request: HttpRequest, obj: StoredAgent, post_url_continue: str | None = None
    ) -> HttpResponse:
        if obj.is_pool and self.has_view_or_change_permission(request, obj):
            return redirect(PAGE, obj.pk)
        if "_test" not in request.POST:
            return super().response_add(request, obj, post_url_continue)
        if self.has_view_or_change_permission(request, obj):
            return redirect("admin:evaluations_storedagent_change", obj.pk)
        return self.response_post_save_add(request, obj)

    def response_change(self, request: HttpRequest, obj: StoredAgent) -> HttpResponse:
        if "_test" in request.POST:
            return redirect("admin:evaluations_storedagent_change", obj.pk)
        return super().response_change(request, obj)


def _is_pool(request: HttpRequest, agent: StoredAgent | None) -> bool:
    return agent.is_pool if agent else request.GET.get("kind") == "pool"


def _test_connection(request: HttpRequest, agent: StoredAgent) -> None:
    try:
        said = registry.try_connection(stored_agents.own_config_of(agent))
    except (AgentConfigError, AgentError) as error:
        messages.error(request, f"Saved, but the connection failed. {error}")
    else:
        messages.success(request, f"Saved, and the connection works. {said}")
