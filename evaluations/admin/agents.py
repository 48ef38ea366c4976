"""Stored agents, and testing their connections."""

from typing import Any

from django.contrib import admin, messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from evaluations.admin.agent_form import PRICES, StoredAgentForm
from evaluations.admin.base import section
from evaluations.agents import registry
from evaluations.agents.base import AgentConfigError, AgentError
from evaluations.catalog import stored_agents
from evaluations.models import StoredAgent

# Together they decide which of the server's keys goes where.
ROUTING_FIELDS = ("endpoint", "key_variable")


@admin.register(StoredAgent)
class StoredAgentAdmin(admin.ModelAdmin[StoredAgent]):
    form = StoredAgentForm
    list_display = ["name", "kind", "model", "endpoint", "effort", "input_price", "output_price"]
    search_fields = ["name", "model"]
    fieldsets = [
        section(None, "name", "kind", "model"),
        section(
            "Connection",
            *ROUTING_FIELDS,
            note="The key is sent to the endpoint, so only superusers set these.",
        ),
        section("Behaviour", "prompt", "effort", "options"),
        section(
            "Prices",
            *PRICES,
            note="US dollars for a million tokens. Without them, no cost is shown.",
        ),
    ]

    def get_readonly_fields(
        self, request: HttpRequest, obj: StoredAgent | None = None
    ) -> tuple[str, ...]:
        if getattr(request.user, "is_superuser", False):
            return ()
        # Another kind has another usual key, and another usual endpoint.
        is_routed = obj and (obj.endpoint or obj.key_variable)
        return (*ROUTING_FIELDS, "kind") if is_routed else ROUTING_FIELDS

    def save_model(self, request: HttpRequest, obj: StoredAgent, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if "_test" in request.POST:
            # Not within the transaction, which on SQLite stops every other writer.
            transaction.on_commit(lambda: _test_connection(request, obj))

    def response_add(
        self, request: HttpRequest, obj: StoredAgent, post_url_continue: str | None = None
    ) -> HttpResponse:
        if "_test" not in request.POST:
            return super().response_add(request, obj, post_url_continue)
        if self.has_view_or_change_permission(request, obj):
            return redirect("admin:evaluations_storedagent_change", obj.pk)
        return self.response_post_save_add(request, obj)

    def response_change(self, request: HttpRequest, obj: StoredAgent) -> HttpResponse:
        if "_test" in request.POST:
            return redirect("admin:evaluations_storedagent_change", obj.pk)
        return super().response_change(request, obj)


def _test_connection(request: HttpRequest, agent: StoredAgent) -> None:
    try:
        said = registry.try_connection(stored_agents.own_config_of(agent))
    except (AgentConfigError, AgentError) as error:
        messages.error(request, f"Saved, but the connection failed. {error}")
    else:
        messages.success(request, f"Saved, and the connection works. {said}")
