import json
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import URLPattern
from ninja import NinjaAPI, Router, Swagger

from frontend.api import compare, exports, findings, packs, results, scanners, sessions, studies
from frontend.api.common import TokenAuth, refuse_unknown_parameters


class _OwnSwagger(Swagger):
    """Ninja's takes its scripts from another site, unless ninja is an installed app."""

    def render_page(self, request: HttpRequest, api: NinjaAPI, **named: Any) -> HttpResponse:
        options = json.dumps(self.settings | {"url": self.get_openapi_url(api, named)})
        return render(request, self.template, {"swagger_settings": options, "api": api})


api = NinjaAPI(
    title="Deskcraft",
    version="1",
    description="Send `Authorization: Bearer TOKEN`. A token is made under API, on the site.",
    urls_namespace="api",
    auth=TokenAuth(),
    # Swagger's default would send this installation's address to an outside validator.
    docs=_OwnSwagger(settings={"validatorUrl": None}),
)
for router in (
    packs.router,
    studies.router,
    sessions.router,
    results.router,
    compare.router,
    findings.router,
    exports.router,
    scanners.router,
):
    refuse_unknown_parameters(router)
    api.add_router("", router)
api.add_router("", _rest := Router(auth=None))


@_rest.api_operation(
    ["GET", "POST", "PUT", "PATCH", "DELETE"], "/{path:rest}", include_in_schema=False
)
def _nowhere(request: HttpRequest, rest: str) -> HttpResponse:
    """A script would otherwise get the site's own page."""
    detail = "There is no such route. /api/v1/docs lists them."
    return api.create_response(request, {"detail": detail}, status=404)


@api.exception_handler(PermissionDenied)
def _forbidden(request: HttpRequest, _: object) -> HttpResponse:
    return api.create_response(request, {"detail": "You may not do that."}, status=403)


def _refusing_in_json(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Ninja refuses a method in plain text, and offers no hook for it."""

    @wraps(view)
    def answer(request: HttpRequest, **named: Any) -> HttpResponse:
        response = view(request, **named)
        if response.status_code != 405:
            return response
        detail = f"This route takes {response['Allow']}."
        refusal = api.create_response(request, {"detail": detail}, status=405)
        refusal["Allow"] = response["Allow"]
        return refusal

    return answer


routes = api.urls
for route in routes[0]:
    assert isinstance(route, URLPattern)
    route.callback = _refusing_in_json(route.callback)
