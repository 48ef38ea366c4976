"""A person's own tokens for the API."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from evaluations.accounts import tokens
from evaluations.text import storable
from frontend.views.lookup import person, signed_in_form


@signed_in_form
def page(request: HttpRequest) -> HttpResponse:
    user, created, error = person(request), "", ""
    if "revoke" in request.POST:
        tokens.revoke_token(user, storable(request.POST["revoke"]))
        return redirect("tokens")
    if request.method == "POST":
        try:
            created = tokens.create_token(user, request.POST.get("name", ""))
        except tokens.TokenRefusedError as refusal:
            error = str(refusal)
    context = {"tokens": user.api_tokens.all(), "created": created, "error": error}
    return render(request, "frontend/tokens.html", context, status=400 if error else 200)
