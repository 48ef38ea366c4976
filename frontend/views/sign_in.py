from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from frontend import sign_in_links


class SignInView(LoginView):
    template_name = "frontend/sign_in.html"
    redirect_authenticated_user = True


def locked_out(request: HttpRequest, *_: object) -> HttpResponse:
    """After too many wrong passwords, here or in the admin."""
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    context = {"locked_minutes": seconds // 60, "next": request.POST.get("next", "")}
    response = render(request, SignInView.template_name, context, status=429)
    response["Retry-After"] = str(seconds)
    return response


@require_GET
@never_cache
def follow_link(request: HttpRequest, token: str) -> HttpResponse:
    if user := sign_in_links.redeem(token):
        login(request, user, backend=settings.AUTHENTICATION_BACKENDS[-1])
    if request.user.is_authenticated:
        return redirect("home")
    return redirect(reverse("sign-in", query={"link": "spent"}))
