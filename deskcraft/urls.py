from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from frontend.views.home import home

admin.autodiscover()
_guard = admin.site.admin_view

urlpatterns = [
    # In place of the admin's lists of its models.
    path("admin/", _guard(home)),
    path("admin/evaluations/", _guard(RedirectView.as_view(pattern_name="home"))),
    path("admin/auth/", _guard(RedirectView.as_view(pattern_name="admin:auth_user_changelist"))),
    path("admin/", admin.site.urls),
    path("", include("frontend.urls")),
]
